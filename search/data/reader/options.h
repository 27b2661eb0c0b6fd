// What a user may say about how data is read. Zero and NULL leave a choice to inference.
#pragma once

#include "nn/shape.h"

typedef enum { PART_TRAIN, PART_VALID, PART_TEST, PART_COUNT } Part;
extern const char *const part_names[PART_COUNT];

typedef struct {
    const char **items;
    int count;
} Names;

// What the axes of a stored case mean.
typedef enum { AXES_AUTO, AXES_CHANNELS_FIRST, AXES_CHANNELS_LAST, AXES_NO_CHANNELS } Axes;

typedef enum {
    DELIMITER_AUTO,
    DELIMITER_TAB,
    DELIMITER_SEMICOLON,
    DELIMITER_COMMA,
    DELIMITER_BAR,
    DELIMITER_SPACE
} Delimiter;

typedef enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } Decimal;
typedef enum { HEADER_AUTO, HEADER_PRESENT, HEADER_ABSENT } Header;

// Each ends in NULL.
extern const char *const axes_names[], *const delimiter_names[], *const decimal_names[],
                                                                     *const header_names[];

// How a source's files make up its cases.
typedef enum {
    FILES_HOLD_CASES,     // each holds any number of cases, or a log
    FILES_ARE_RECORDINGS, // each is one case, unless it is cut into several
    FILES_ARE_SENSORS,    // those of one folder are one recording, side by side
    FILES_ARE_CHANNELS    // each has one channel of all the cases, with a row for each case
} Arrangement;
extern const char *const arrangement_names[];

// A column is given by its name, or by its number from 1.
typedef struct {
    Names label;       // one column, several targets, or first, last, none, folder or file
    const char *time;  // a column, or none
    const char *group; // a column, file or none
    const char *id;
    Names channels;
    int window, stride; // in rows
    double max_step;    // the longest time between two rows of one window
    double rate;        // in Hz, to which logs are resampled
    Shape shape;
    Axes axes;
    Delimiter delimiter;
    Decimal decimal;
    Header header;
    int skip_rows;
    const char *encoding;

    // No key sets these. They follow from the training data, and a model keeps them.
    bool is_sound; // the training files were sound, and `rate` is the one that they were brought to
    Arrangement arrangement;
    Names columns;     // the names of a case's values, by which other files are matched
    const char *roles; // of the columns of a log without a header; see table.h
    // Runs and models of the first release go on reading files as it did: they see no marks, stray
    // lines, bookkeeping, recordings in files or EXIF, and take a log's rows as they come.
    bool has_first_rules;
} ReadOptions;

// True if the option is set to that word.
static inline bool option_is(const char *option, const char *word) {
    return option && text_equal(option, word);
}

// True if data.label is just that word.
static inline bool label_is(const ReadOptions *options, const char *word) {
    return options->label.count == 1 && text_equal(options->label.items[0], word);
}

static inline bool label_is_at_end(const ReadOptions *options) {
    return label_is(options, "first") || label_is(options, "last");
}

// True if a table's rows are time steps, not cases.
static inline bool options_cut_logs(const ReadOptions *options) {
    return options->window || options->id || options->arrangement == FILES_ARE_RECORDINGS ||
           options->arrangement == FILES_ARE_SENSORS;
}

static inline bool options_join_files(const ReadOptions *options) {
    return options->arrangement == FILES_ARE_SENSORS || options->arrangement == FILES_ARE_CHANNELS;
}

static inline int options_stride(const ReadOptions *options) {
    return options->stride ?: options->window;
}
