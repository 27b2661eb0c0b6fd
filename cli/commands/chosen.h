// The network that a command takes from a run folder: the best, the best so far, or that of
// --graph.
#pragma once

#include "cli/commands/command.h"

typedef struct {
    const Folder *folder;
    const Arguments *arguments;
    Bytes json, onnx;            // the contents of best.json and best.onnx for this network
    Store weights[MAX_ENSEMBLE]; // before norms are folded; empty if checkpoints hold them
    cJSON *valid;                // an unfinished run's score; NULL before retraining has begun
} Chosen;

// What chosen_read fills: only `json`; `json`, `onnx` and `weights`; or `json` and `valid`.
typedef enum { NEED_NETWORK, NEED_MODEL, NEED_SCORE } Need;

// Loads the network. This reads the run's data again, unless the run has finished and its best
// network is wanted. Call chosen_clear even if it fails.
bool chosen_read(Chosen *chosen, Need need, Error *error);

// Loads a model for a command whose --set is about other data than the run's. `graph` may be NULL.
bool chosen_read_model(Chosen *chosen, const Folder *folder, const char *graph, Error *error);

// Releases what was read.
void chosen_clear(Chosen *chosen);
