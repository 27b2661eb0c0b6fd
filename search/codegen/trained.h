// A trained model together with the graphs that it was made from. The exports that write source
// code work from these graphs.
#pragma once

#include "search/folder/folder.h"
#include "search/model/best.h"
#include "search/model/model.h"
#include "search/space/lower.h"

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Model model;                    // ready to run on one case
    Best best;                      // the architectures of the networks that it averages
    Network networks[MAX_ENSEMBLE]; // each of those lowered, unfolded and without values
    Graph graph;                    // all of them folded by export_graph, with the model's values
} Trained;

// Opens a model from the contents of best.json and best.onnx. Release it also after a failure.
bool trained_open(Trained *trained, Bytes json, Bytes onnx, Error *error);

// Loads each network's tensors as they were before folding, which only the run's checkpoints hold.
// Fails unless folding them gives the model's weights. Release the stores also after a failure.
bool trained_load_weights(const Trained *trained, const Folder *folder, Store *stores,
                          Error *error);

void trained_free(Trained *trained);
