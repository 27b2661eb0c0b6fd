// What `nas predict` and `nas eval` share: a model, and the files to run it on.
#pragma once

#include "cli/commands/command.h"
#include "search/model/predict.h"

#define SCORING_OPTIONS                                                       \
    (TAKES(OPTION_GRAPH) | TAKES(OPTION_THRESHOLD) | TAKES(OPTION_PER_STEP) | \
     TAKES(OPTION_SMOOTH) | TAKES(OPTION_SET) | TAKES(OPTION_THREADS) | TAKES(OPTION_QUIET))

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Config config; // the model's data keys, with the user's changes
    Model model;
    float *thresholds; // as for Task.decide
    Request request;
    Reader reader;
} Scoring;

// Loads the model, and prepares to read the files. Call scoring_free even if it fails.
bool scoring_open(Scoring *scoring, const Arguments *arguments, Error *error);

// Passes each prediction to `sink`, and then prints how the files were read, unless --quiet.
bool scoring_run(Scoring *scoring, const Arguments *arguments, PredictionSink *sink, void *state,
                 Error *error);

void scoring_free(Scoring *scoring);
