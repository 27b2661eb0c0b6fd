// Turns a trained graph into the simplest one that evaluates alike, for export.
#pragma once

#include "nn/store.h"

// The result holds the store's values as its parameters' initial values, and ends in its output.
// Transposes of parameters are carried out, ConvTranspose becomes Conv, and a batch norm is folded
// into a convolution that only it reads. Without a store, only the shapes are folded, which
// is far quicker. Release the result also after a failure.
bool graph_fold(Graph *folded, const Graph *graph, NodeId output, const Store *store, Error *error);
