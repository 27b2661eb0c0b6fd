// The state of reading one source, which is any number of files in any of the formats. The formats
// fill it through emit.h, and it hands one case at a time to a sink.
#pragma once

#include "search/data/io/stream.h"
#include "search/data/reader/files.h"
#include "search/data/reader/preprocessing.h"
#include "search/data/reader/totals.h"

typedef struct Reader Reader;

// Gets each case as [channels, size...]; with a model, in its shape and without gaps.
typedef bool Sink(void *state, const Reader *reader, const Case *item, Error *error);

typedef struct {
    Names paths, label_paths;
    Part part; // which arrays to take from an archive, and which keys to name in messages
    ReadOptions options;
    const Preprocessing *model; // NULL for the training data
    const char *label_end;      // first or last, if the training data had an unnamed label there
    bool skips_labels;          // labels are ignored, and need not be present
    bool keeps_cases;           // if set, a file too large for memory is refused at its header
    Sink *sink;
    void *state;
    const Task *task; // NULL to infer it from the labels; a model overrides it
    // The names of the groups that data.test lists, or NULL. Their cases are passed over, unless
    // `takes_withheld` is set: then all the other cases are.
    const Labels *withheld;
    bool takes_withheld;
    Shape image_shape; // of rank 0 to leave it to the model, the options or the images
} Request;

// Labels that are stored apart from their cases.
typedef struct {
    int *ids;
    float *targets; // [count][targets]; replaces the ids in regression
    size_t count, taken;
} LabelList;

// Counts of what was skipped or filled in, over all files.
typedef struct {
    long title_lines, rows_outside_windows, unlabelled_windows, time_gaps;
    long missing_values, short_cases, long_cases, resized_images;
    long wild_values, wild_cases;
} Repairs;

typedef struct {
    int height, width; // 0 for a damaged image
    bool is_colour;
} ImageSize;

struct Reader {
    Request request;
    Files files;
    const File *file; // the file being read
    const Stream *stream;

    long count; // cases so far
    Labels labels, groups;
    const Task *task; // the request's, or else the default one
    Names targets;    // the targets' column names, or else their numbers
    // Set when the labels turn out to be for another task, for which the source must be read again.
    const Task *inferred_task;
    Phrase task_reason;

    bool has_parts;       // the files are archives, which may serve for training and testing alike
    bool has_any_lengths; // cases may differ in length, unlike those of rows and arrays
    bool names_cases;     // predictions must name each case's file and row
    Phrase notes;         // how the first file was understood
    Phrase label_hint;    // what to try if the labels look wrong
    ReadOptions learnt;   // the options to store in a model, with some inferred ones
    Repairs repairs;
    Totals totals;
    Warnings warnings;    // about the cases that predict_files has read
    Phrase likely_groups; // the name of an array that looks like groups, if data.group is not set

    // What the formats keep from file to file.
    LabelList listed;
    const char *label_end; // first or last, once the survey has found the label there
    int *listed_groups;    // by case of the current file, if an array names them; else NULL
    long file_start;       // the number of cases before that file
    int last_group;
    Shape image_shape;
    ImageSize *image_sizes; // for each file, if they decided that shape; else NULL
    long log_rows;
    int recordings; // those that have been cut into windows
    Floats arranged, fitted;
    float *case_targets; // the current case's targets
    Pool pool;
};

// Readies a reader for its first file. Release it also after a failure.
void reader_begin(Reader *reader, const Request *request);

// True if the request passes over the cases of the group with that full name.
bool reader_passes_over(const Reader *reader, const char *group);

// Describes in one line what was inferred, skipped and filled in.
Phrase reader_describe(const Reader *reader);

// Adds `label_hint` to the message, and returns false.
bool reader_fail_with_hint(const Reader *reader, Error *error);

void reader_free(Reader *reader);
