// A model together with the networks that it was made from, for the exports that write source code.
#pragma once

#include "search/folder/folder.h"
#include "search/model/best.h"
#include "search/model/model.h"

// It must not be moved.
typedef struct {
    Model model; // ready to run on one case
    Best best;   // the networks that it averages
    Graph graph; // export_graph's, with the model's values
} Trained;

// From the contents of best.json and best.onnx. Release the result also after a failure.
bool trained_open(Trained *trained, Bytes json, Bytes onnx, Error *error);

// Each network's tensors as they were before folding, which only the run's checkpoints hold. Fails
// unless they are those of the model. Release the stores also after a failure.
bool trained_load_weights(const Trained *trained, const Folder *folder, Store *stores,
                          Error *error);

void trained_free(Trained *trained);
