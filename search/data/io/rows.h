// The rows of delimited text, as fields without their quotes and surrounding spaces.
#pragma once

#include "search/data/io/lines.h"

#include <csv.h>

// How a file's lines are written.
typedef struct {
    char delimiter;    // a space stands for any run of spaces and tabs
    int skipped_lines; // at the top of the file
    bool unwraps;      // see marks_unwrap
    bool has_pairs;    // fields may have names, as in ax:0.5
} Dialect;

// A zeroed Rows can be released.
typedef struct {
    Lines lines;
    Dialect dialect;
    long line;     // the line on which the current row starts
    char **fields; // they may be changed, and last until the next row
    char **names;  // with pairs, the name of each field, or ""
    int count, capacity;

    // For rows with quotes.
    struct csv_parser parser;
    char *unquoted; // the fields, each ending in NUL
    size_t unquoted_size, unquoted_capacity;
    bool row_ended, too_long;
} Rows;

// Starts, or starts again, at the stream's first byte.
bool rows_begin(Rows *rows, Stream *stream, Dialect dialect, Error *error);

// Passes over rows whose fields are all empty. `count` is 0 at the end.
bool rows_next(Rows *rows, Error *error);

void rows_free(Rows *rows);
