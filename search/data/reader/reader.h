// The state of reading one source, which is any number of files in any of the formats. The formats
// fill it through emit.h, and it hands one case at a time to a sink.
#pragma once

#include "base/warnings.h"
#include "search/data/io/stream.h"
#include "search/data/reader/files.h"
#include "search/data/reader/preprocessing.h"
#include "search/data/reader/totals.h"

typedef struct Reader Reader;

// Gets each case as [channels, size...]; with a model, in its shape and without gaps.
typedef bool Sink(void *state, const Reader *reader, const Case *item, Error *error);

// Consecutive windows, by their numbers among the reader's cases, from 0.
typedef struct {
    long first, count;
} WindowRange;

// Gets each row of a log as a case without values, after all the windows of that log. It may lack a
// label. The range is empty if the row lies in a stretch that is shorter than a window.
typedef bool RowSink(void *state, const Reader *reader, const Case *row, WindowRange nearest,
                     Error *error);

typedef struct {
    Names paths, label_paths;
    Part part; // which arrays to take from an archive, and which keys to name in messages
    ReadOptions options;
    const Preprocessing *model; // NULL for the training data
    const char *label_end;      // first or last, if the training data had an unnamed label there
    bool skips_labels;          // labels are ignored, and need not be present
    bool keeps_cases;           // if set, a file too large for memory is refused at its header
    Sink *sink;
    RowSink *row_sink; // or NULL. With it, `sink` gets the windows without a label too
    int smoothing;     // the most windows for one row
    void *state;
    const Task *task; // NULL to infer it from the labels; a model overrides it
    // The names of the groups that data.test lists, or NULL. Their cases are passed over, unless
    // `takes_withheld` is set: then all the other cases are.
    const Labels *withheld;
    bool takes_withheld;
    // What images and clips of sound are brought to.
    Shape case_shape; // of rank 0 to leave it to the model, the options or the files
} Request;

// The shape that images or clips must take, or one of rank 0 if the files are to decide it.
Shape request_case_shape(const Request *request);

// Labels that are stored apart from their cases.
typedef struct {
    int *ids;
    float *targets; // [count][targets]; replaces the ids in regression
    size_t count, taken;
} LabelList;

// Counts of what was skipped or filled in, over all files.
typedef struct {
    long title_lines, rows_outside_windows, rows_without_answer, unlabelled_windows, time_gaps;
    long missing_values, short_cases, long_cases, resized_images;
    long resampled_files, remixed_files, cropped_clips;
    long wild_values, wild_cases, unusable_cases;
    long stray_lines, repeated_headers, reversed_logs, short_files;
    Phrase first_stray; // its file and line
} Repairs;

typedef struct {
    int height, width; // 0 for a damaged image
    bool is_colour;
} ImageSize;

typedef enum {
    CONTENT_CASES,
    CONTENT_IMAGE,
    CONTENT_TABLE, // whose rows may be cases or time steps
    CONTENT_ARRAY, // which may be one case, many, or a recording
    CONTENT_RECORDING
} Content;

// What a first look at a file shows.
typedef struct {
    Content kind;
    bool has_labels;         // or may have
    bool has_label_name;     // a column's name says that it is the label
    bool has_given_label;    // a column has the name that data.label gives
    bool is_named_for_class; // by the custom of its format
    bool is_one_row;
    int width; // a table's columns of values
} Glimpse;

// Where the labels come from, unless a file of their own has them in the order of the cases. A list
// of files puts each one's label in the place of its folder.
typedef enum { LABELS_INSIDE, LABELS_BY_FOLDER, LABELS_BY_FILE, LABELS_BY_LIST } Labelling;

struct Reader {
    Request request;
    Files files;
    const File *file; // the file being read
    const Stream *stream;

    long count; // cases so far
    Labels labels, groups;
    Labelling labelling;
    const Task *task; // the request's, or else the default one
    Names targets;    // the targets' column names, or else their numbers
    // Set when the labels turn out to be for another task, for which the source must be read again.
    const Task *inferred_task;
    Phrase task_reason;

    bool has_parts;       // the files are archives, which may serve for training and testing alike
    bool has_any_lengths; // cases may differ in length, unlike those of rows and arrays
    bool names_cases;     // predictions must name each case's file and row
    bool has_stretches;   // windows are to be set aside in stretches, even if they do not overlap
    bool is_reordered;    // a case's values need not come from consecutive rows
    bool is_described;    // the first file has been read, so there are no more notes or decisions
    bool mutes_notes;     // the current file is joined to one that has been described
    Phrase notes;         // the first file's format, and where its labels are
    Warnings decisions;   // the rest of how it was understood, a line for each thing
    Phrase label_hint;    // what to try if the labels look wrong
    ReadOptions learnt;   // the options to store in a model, with some inferred ones
    Repairs repairs;
    Totals totals;
    Warnings warnings;
    Phrase likely_groups; // the name of an array that looks like groups, if data.group is not set

    // What the formats keep from file to file.
    LabelList listed;
    const char *label_end; // first or last, once the survey has found the label there
    int *listed_groups;    // by case of the current file, if an array names them; else NULL
    long file_start;       // the number of cases before that file
    int last_group;
    Shape case_shape;
    ImageSize *image_sizes; // for each file, if they decided that shape; else NULL
    double sound_rate;      // in Hz, once a sound file has been read
    double *clip_seconds;   // for each file, if they decided the shape; else NULL
    long log_rows;
    int log_channels;           // the number in the first log
    struct Recording *gathered; // if set, a file's time steps go here, and not into cases
    Error first_unusable;       // why the first case was skipped
    bool has_sink_failed, has_warned_of_names, has_warned_of_encoding, has_warned_of_level;
    int recordings; // those that have been cut into windows
    Floats arranged, fitted;
    float *case_targets; // the current case's targets
    Pool pool;
};

// Readies a reader for its first file. Release it also after a failure.
void reader_begin(Reader *reader, const Request *request);

// True if the request passes over the cases of the group with that full name.
bool reader_passes_over(const Reader *reader, const char *group);

// Says how many files there are, their format, and where their labels are.
Phrase reader_headline(const Reader *reader);

// Lists what else was inferred, and then what was skipped and filled in.
Warnings reader_account(const Reader *reader);

// Returns the headline and the account in one line. Release it with free().
char *reader_describe(const Reader *reader);

// Adds `label_hint` to the message, and returns false.
bool reader_fail_with_hint(const Reader *reader, Error *error);

void reader_free(Reader *reader);
