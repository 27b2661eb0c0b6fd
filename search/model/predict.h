// Runs an exported model on files, a batch at a time, so that they may be of any size.
#pragma once

#include "search/model/model.h"

typedef struct {
    const char *path;
    long row;             // as in Case
    const char *id;       // or NULL
    int group;            // among the reader's, or NO_GROUP
    int recording;        // as in Case
    Truth truth;          // its label is a class of the model, or UNKNOWN_CLASS
    const float *outputs; // probabilities, or targets; NULL if there is no prediction
    bool has_label;       // or targets; only a row of a log may lack them, if labels are read
} Prediction;

// Gets the predictions in the order of the input.
typedef bool PredictionSink(void *state, const Reader *reader, const Prediction *prediction,
                            Error *error);

// Reads the request's files with the model's preprocessing, and passes each prediction to `sink`.
// If `request.smoothing` is not 0, the predictions are for the rows of logs, and each is the mean
// of that many windows. Release the reader even if this fails.
bool predict_files(Model *model, Reader *reader, Request request, PredictionSink *sink, void *state,
                   Error *error);
