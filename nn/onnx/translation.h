// The result of translating a Program: a Graph, and which of its nodes stand for what.
#pragma once

#include "nn/graph.h"

// See translator_mask.
typedef struct {
    NodeId node;
    size_t count;
    float rate, kept;
} RandomMask;

typedef struct {
    Graph graph;
    NodeId *nodes; // by symbol; NO_NODE where it is not needed
    // The wiring's outputs, each a node of its own. Then come checks: one bool each, which is true
    // if the data were at fault, as by an index out of range.
    NodeId *outputs;
    const char **check_messages; // by check
    int output_count, check_count;
    RandomMask *masks; // none in MODE_EVALUATE
    int mask_count;
    bool *decides_shape; // by input: its values, not only its shape, went into the graph
    bool lacks_values;   // it failed since such an input came without data
} Translation;

void translation_free(Translation *translation);
