// What `nas predict` and `nas eval` share: a model, and the files to run it on.
#pragma once

#include "cli/commands/command.h"
#include "search/model/predict.h"

#define SCORING_OPTIONS (TAKES(OPTION_SET) | TAKES(OPTION_THREADS) | TAKES(OPTION_QUIET))

// It must not be moved.
typedef struct {
    Config config; // the model's data keys, with the user's changes
    Model model;
    Request request;
    Reader reader;
} Scoring;

// Release it also after a failure.
bool scoring_open(Scoring *scoring, const Arguments *arguments, Error *error);

// Ends with a line on how the files were read, unless --quiet.
bool scoring_run(Scoring *scoring, const Arguments *arguments, PredictionSink *sink, void *state,
                 Error *error);

void scoring_free(Scoring *scoring);
