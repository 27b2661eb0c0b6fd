// How files become a model's input. Training settles it, and the exported model carries it.
#pragma once

#include "base/json.h"
#include "base/memory.h"
#include "search/data/reader/case.h"
#include "search/data/reader/labels.h"
#include "search/task/tasks.h"

// A zeroed one can be released.
typedef struct {
    const Task *task;
    ReadOptions options;
    Shape shape;          // of one case
    bool any_length;      // the training signals had unequal lengths, so others may too
    float *channel_means; // for a channel without any value; NULL until the data is split
    Labels classes;       // ids are in output order
    Names targets;        // in place of those, if the task has targets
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

// The same as a JSON list.
cJSON *preprocessing_outputs_to_json(const Preprocessing *preprocessing);

// Everything else.
cJSON *preprocessing_to_json(const Preprocessing *preprocessing);

// `outputs` is the list of their names. Release the result also after a failure.
bool preprocessing_from_json(Preprocessing *preprocessing, const Task *task, const cJSON *json,
                             const cJSON *outputs, Error *error);

void preprocessing_free(Preprocessing *preprocessing);
