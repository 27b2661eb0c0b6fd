// Where an exported graph's values lie while it runs on one case, node after node. The C export
// follows this plan, and budget.ram counts it.
#pragma once

#include "nn/graph.h"

typedef struct {
    NodeId home;    // the node whose values this one overwrites in place, or itself
    size_t offset;  // where a home's values start in the workspace, in floats
    size_t scratch; // where an LSTM's cell state starts in the workspace
} Place;

// The input is only read, and the last node's home is the caller's output.
typedef struct {
    Place *places;    // by node; release with free()
    size_t workspace; // its size in floats
} Placement;

Placement placement_of(const Graph *graph);
