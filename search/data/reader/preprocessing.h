// How files become a model's input. Training settles it, and the exported model carries it.
#pragma once

#include "base/json.h"
#include "base/memory.h"
#include "search/data/reader/case.h"
#include "search/data/reader/labels.h"

// A zeroed one can be released.
typedef struct {
    ReadOptions options;
    Shape shape;          // of one case
    bool any_length;      // the training signals had unequal lengths, so others may too
    float *channel_means; // for a channel without any value; NULL until the data is split
    Labels classes;       // ids are in output order
    Names targets;        // in place of those, for regression
    Pool pool;
} Preprocessing;

// Gives an arranged case the model's shape and no gaps, in `room` if it has to grow.
bool preprocessing_apply(const Preprocessing *preprocessing, Case *item, Floats *room,
                         Error *error);

static inline int preprocessing_outputs(const Preprocessing *preprocessing) {
    return preprocessing->targets.count + preprocessing->classes.count;
}

// Of a log's channels, in the order of the input. Other data has none.
Names preprocessing_channel_names(const Preprocessing *preprocessing);

// Of the classes, or the targets.
Names preprocessing_output_names(const Preprocessing *preprocessing);

// The same as JSON, and their key: "classes" or "targets".
cJSON *preprocessing_outputs_to_json(const Preprocessing *preprocessing);
const char *preprocessing_outputs_key(const Preprocessing *preprocessing);

// Everything else.
cJSON *preprocessing_to_json(const Preprocessing *preprocessing);

// One of `classes` and `targets` is NULL. Release the result also after a failure.
bool preprocessing_from_json(Preprocessing *preprocessing, const cJSON *json, const cJSON *classes,
                             const cJSON *targets, Error *error);

void preprocessing_free(Preprocessing *preprocessing);
