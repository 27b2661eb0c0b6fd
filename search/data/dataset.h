// The cases of a run, as they were read. A Partition says which of them train, validate and test.
#pragma once

#include "base/warnings.h"
#include "search/data/cases.h"
#include "search/data/formats/formats.h"

enum { AUTO = -1 }; // a setting that follows from the others, or from the data

// Where a part's cases come from: files, groups of the training data, or a fraction of the training
// data. The fraction is 0 for none, or AUTO.
typedef struct {
    Names paths, label_paths;
    Names groups; // the words as written, until the data shows if they are groups or paths
    double fraction;
} Source;

enum { MAX_FOLDS = 32 };

typedef enum { BUILTIN_NONE, BUILTIN_DIGITS } Builtin;

typedef struct {
    Source sources[PART_COUNT];
    Builtin builtin;
    Synthetic synthetic;
    int seed;
    unsigned task; // an index into task_names
    ReadOptions options;
    double ram; // budget.ram, which may shorten clips of sound
    int folds;  // of cross-validation: 1 for a single validation split, or AUTO
    // A run that the first release began must get the same cases, shape and scaling as it did then,
    // or its data_hash would no longer match.
    bool follows_first_release;
    // If set, the training source is new data for this model. It is read as the model reads it, and
    // any further classes follow the model's own.
    const Preprocessing *model;
} DataSettings;

// It holds pointers into itself, so it must not be moved.
typedef struct {
    const Task *task;
    Phrase task_reason;        // why that is the task, if it was inferred and is not the default
    Shape shape;               // of one case
    Names outputs;             // the classes, or the targets
    Cases sources[PART_COUNT]; // empty for a part that is taken from the training source
    Preprocessing preprocessing;
    Labels withheld;   // the full names of the groups that data.test lists
    Warnings warnings; // about what was mended
    Pool pool;
} Dataset;

// True if the part lists groups of the training files, and has a source of its own with their
// cases. The training source is then just as if the files lacked them.
static inline bool dataset_withholds(const Dataset *dataset, Part part) {
    return part == PART_TEST && dataset->withheld.count;
}

// Reads the training source. In the settings, it resolves the task and the sources that are AUTO,
// except those that the training archive brings, and leaves each source with either paths or
// groups, which last as long as the dataset. Its gaps stay open until settle_training_source.
// Release the dataset also after a failure.
bool dataset_read_training(Dataset *dataset, DataSettings *settings, Error *error);

// Reads a training source of images or clips again, at another shape. The cases keep their places.
bool dataset_read_at_shape(Dataset *dataset, const DataSettings *settings, Shape shape,
                           Error *error);

// Call this after settle_training_source. It reads the validation and test cases that have files of
// their own, just as the finished model will read new cases. `channel_means` fills the channels
// that have no value in a case.
bool dataset_read_held_out(Dataset *dataset, const DataSettings *settings,
                           const float *channel_means, Error *error);

// The first file of a part, for messages.
const char *dataset_source_name(const DataSettings *settings, Part part);

void dataset_free(Dataset *dataset);
