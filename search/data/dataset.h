// A run's data: read, split, and measured for scaling. Nothing about the test cases shapes the
// rest.
#pragma once

#include "search/data/cases.h"
#include "search/data/formats/formats.h"
#include "search/data/scaling.h"
#include "search/data/split.h"

#include <stdint.h>

enum { AUTO = -1 }; // a setting that follows from the others, or from the data

// Files, or groups of the training data, or else a fraction of that: 0 for none, or AUTO.
typedef struct {
    Names paths, label_paths;
    Names groups; // the paths as they were written, until the data shows which of the two they are
    double fraction;
} Source;

typedef enum { BUILTIN_NONE, BUILTIN_DIGITS } Builtin;

typedef struct {
    Source sources[PART_COUNT];
    Builtin builtin;
    Synthetic synthetic;
    int seed;
    Task task;
    ReadOptions options;
} DataSettings;

typedef struct {
    Shape shape;      // of one case
    int target_count; // 0 unless the task is regression, where all cases have the class 0
    int class_count;  // 0 for regression
    const char **class_names;
    Phrase sign; // of regression, if the task was inferred from one
    Split splits[PART_COUNT];
    int overlaps; // windows that are left out, since they share rows with another part's
    Scaling scaling;
    Preprocessing preprocessing;
    Cases files[PART_COUNT]; // what the splits point into; empty for a part that train gives
    Pool pool;
} Dataset;

// Resolves the task, and the sources that are AUTO, but for those that the training archive brings,
// and leaves each with paths or groups, which then last as long as the data set. Release that also
// after a failure.
bool dataset_load(Dataset *dataset, DataSettings *settings, Error *error);

// The classes, or the targets.
static inline int dataset_outputs(const Dataset *dataset) {
    return dataset->target_count ? dataset->target_count : dataset->class_count;
}

// The cases that a part's split points into, and the place of its nth among them.
const Cases *dataset_origin(const Dataset *dataset, Part part);
int dataset_place(const Dataset *dataset, Part part, int n);
const float *dataset_targets(const Dataset *dataset, Part part, int n);

// Sets the parts aside that have no files of their own.
bool dataset_divide(Dataset *dataset, const DataSettings *settings, Error *error);

// Changes with any value, label or split.
uint64_t dataset_hash(const Dataset *dataset);

void dataset_free(Dataset *dataset);
