// On the CPU, a large batch runs faster a few cases at a time. Its tensors then stay in the cache,
// and threads that take whole slices need not wait for each other after every node.
#pragma once

#include "nn/plan.h"

typedef struct {
    int size;     // the cases of one slice, or 0 if the batch is not sliced
    Plan **plans; // one for each thread
    int threads;
    NodeId input;
    Value *outputs; // of the whole batch, with room for a full last slice
    int output_count;
} Slices;

// For a forward pass of a graph with one input. The size is 0 if slices would not pay, or if a case
// of some output might depend on more than that case of the input. Release it also after a failure.
bool slices_create(Slices *slices, const Graph *graph, NodeId input, const Store *store,
                   PlanOptions options, Error *error);

// Fills the outputs.
void slices_run(const Slices *slices, Value input);

void slices_free(Slices *slices);
