// How files become a model's input. Training settles it, and the exported model carries it.
#pragma once

#include "base/json.h"
#include "base/memory.h"
#include "search/data/reader/case.h"
#include "search/data/reader/labels.h"
#include "search/data/reader/range.h"
#include "search/task/tasks.h"

// A zeroed one can be released.
typedef struct {
    const Task *task;
    ReadOptions options;
    Shape shape;          // the shape of one case
    bool any_length;      // the training signals had unequal lengths, so others may too
    float *channel_means; // for a channel without any value; NULL until the data is split
    Labels classes;       // ids are in output order
    Names targets;        // replaces the classes in regression
    // What the training cases were like, to warn of new ones that are not. The first release noted
    // none of it, so the ranges may be NULL.
    const Range *channel_ranges, *target_ranges;
    Range time_steps; // from row to row of a log; 0 without a column of times
    Pool pool;
} Preprocessing;

// Gives an arranged case the model's shape and no gaps, in `room` if it has to grow.
bool preprocessing_apply(const Preprocessing *preprocessing, Case *item, Floats *room,
                         Error *error);

static inline int preprocessing_outputs(const Preprocessing *preprocessing) {
    return preprocessing->targets.count + preprocessing->classes.count;
}

// Returns the names of a log's channels, in the order of the input. Other data has none.
Names preprocessing_channel_names(const Preprocessing *preprocessing);

// Returns the names of the classes, or of the targets.
Names preprocessing_output_names(const Preprocessing *preprocessing);

// Returns the output names as a JSON list.
cJSON *preprocessing_outputs_to_json(const Preprocessing *preprocessing);

// Returns the shape, the rules for gaps and lengths, the channel means, the ranges and the options
// as JSON.
cJSON *preprocessing_to_json(const Preprocessing *preprocessing);

// Reads preprocessing_to_json's object back; `outputs` is the list of output names. Release the
// result even if this fails.
bool preprocessing_from_json(Preprocessing *preprocessing, const Task *task, const cJSON *json,
                             const cJSON *outputs, Error *error);

void preprocessing_free(Preprocessing *preprocessing);
