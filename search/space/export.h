// The graph that the ONNX and C exports write, and that a budget counts. It has only ONNX's ops,
// its batch norms are folded into the convolutions, and its parameter nodes hold their values.
#pragma once

#include "nn/store.h"
#include "search/space/arch.h"

// Builds the graph that averages the outputs of `count` derived Archs, each with the weights in its
// Store. `stores` may be NULL if only the structure matters, and there are then no values.
// The first node is the input, and the last is the output. Release the graph also after a failure.
bool export_graph(Graph *graph, const Arch *const *archs, const Store *stores, int count,
                  Error *error);
