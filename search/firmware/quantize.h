// Turns a float32 graph into an int8 model: which nodes compute in integers, and at what scales.
#pragma once

#include "nn/coding.h"

// Decides each node's form, from the graph's structure alone. Layers with learned weights compute
// in integers, and so do the pools, sums, batch norms and activations between them. Views, instance
// norms and recurrent layers stay in float32. The result lies in the graph's pool, and has no
// scales yet.
Coding *quantize_plan(Graph *graph);

// Gives a plan its scales, from the ranges that the values take on some cases.
bool quantize_calibrate(Coding *codings, const Graph *graph, const float *const *cases, int count,
                        bool has_targets, Error *error);
