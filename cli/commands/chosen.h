// The network that a command takes from a run folder: the best, the best so far, or that of
// --graph.
#pragma once

#include "cli/commands/command.h"

typedef struct {
    const Folder *folder;
    const Arguments *arguments;
    Bytes json, onnx;            // as best.json and best.onnx would have it
    Store weights[MAX_ENSEMBLE]; // from before folding; empty if checkpoints hold them
    cJSON *valid;                // of an unfinished run; NULL before retraining has begun
} Chosen;

// What is read: `json` alone, or with `onnx` and `weights`, or with `valid`.
typedef enum { NEED_NETWORK, NEED_MODEL, NEED_SCORE } Need;

// Reads the run's data again, unless the run has finished and its best network is wanted. Clear it
// also after a failure.
bool chosen_read(Chosen *chosen, Need need, Error *error);

// Releases what was read.
void chosen_clear(Chosen *chosen);
