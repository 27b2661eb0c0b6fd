// The result of translating a Program: a Graph, and which of its nodes stand for what.
#pragma once

#include "nn/graph.h"

// An input that each run fills with a random mask, as for dropout. See translator_mask.
typedef struct {
    NodeId node;
    size_t count;
    float rate, kept;
} RandomMask;

typedef struct {
    Graph graph;
    NodeId *nodes; // by symbol; NO_NODE where it is not needed
    // The nodes of the wiring's outputs, followed by those of the run-time checks. A check is one
    // bool, which is true if the data are invalid, as when an index is out of range.
    NodeId *outputs;
    const char **check_messages; // by check
    int output_count, check_count;
    RandomMask *masks; // none in MODE_EVALUATE
    int mask_count;
    bool *decides_shape; // by input: its values, not only its shape, went into the graph
    bool lacks_values;   // translation failed because such an input had no data
} Translation;

void translation_free(Translation *translation);
