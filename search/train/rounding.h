// Quantisation in the loop: the last steps of an int8 model's training round its weights and its
// layers' inputs as the export will. The steps between the codes follow from the values at hand,
// so there is nothing to calibrate or to save. A weight has a scale for each output channel, and so
// is rounded alike before and after a norm is folded into it.
#pragma once

#include "nn/graph.h"

#define ROUNDED_SHARE 0.25 // of the steps

// Adds a copy of the computation of `loss` that rounds, and shares its inputs and parameters.
// Returns the copy of `loss`.
NodeId rounding_add(Graph *graph, NodeId loss);
