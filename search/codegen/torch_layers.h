// Turns one node of a graph into a layer of torch.nn, with its tensors named and shaped as that
// layer keeps them.
#pragma once

#include "nn/store.h"

enum { TORCH_MAX_TENSORS = 8 }; // a recurrent layer has four for each direction

typedef struct {
    const char *key; // within the layer's state_dict, as in "running_mean"
    Shape shape;
    const float *values;
} TorchTensor;

typedef struct {
    const char *code; // the Python expression that constructs it
    TorchTensor tensors[TORCH_MAX_TENSORS];
    int tensor_count;
} TorchLayer;

// True for a parameter, and for a transpose of one. The export does such transposes itself.
bool torch_is_weight(const Graph *graph, NodeId id);

// Makes the layer that is applied to the node's first input. The other inputs must be weights,
// whose values come from the store. The layer's memory goes into the pool. Fails if no layer
// computes exactly what the node means.
bool torch_layer_make(TorchLayer *layer, const Graph *graph, NodeId id, const Store *store,
                      Pool *pool, Error *error);

// Sets the error for a node that PyTorch cannot be given, and returns false.
bool torch_refuse(const Node *node, const char *reason, Error *error);
