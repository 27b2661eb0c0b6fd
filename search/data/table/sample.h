// The first rows of a table, and what they tell about how it was saved.
#pragma once

#include "base/memory.h"
#include "search/data/io/rows.h"
#include "search/data/io/value.h"
#include "search/data/reader/options.h"

enum { SAMPLE_ROWS = 256, SAMPLE_BYTES = 1 << 20 };

typedef struct {
    char **fields;
    int count;
    int numbers, words; // how many fields are of each kind
    long line;
    char **names; // of the fields, if the file has pairs; else NULL
} SampleRow;

// A zeroed Sample can be released.
typedef struct {
    Delimiter delimiter;
    Dialect dialect;
    bool has_wrappers; // marks_unwrap changes its lines
    char mark;         // the decimal mark
    SampleRow rows[SAMPLE_ROWS];
    int count;
    bool is_whole; // the file has no more rows
    Pool pool;

    // From sample_find_header.
    int width;         // the fields in a row of data
    int first;         // the first row of data
    SampleRow *header; // NULL for none
    int extent;        // the number of columns up to the last that the last rows fill
    int most_fields;   // the width, and the columns of remarks that most rows lack
    int *numeric;      // for each column, numbers minus words in the last rows
    int first_numeric; // the first column for which that is above 0
} Sample;

// Finds the delimiter and the decimal mark, unless the options give them.
bool sample_read(Sample *sample, Stream *stream, const ReadOptions *options, Error *error);

// Tells titles, a header and the data apart.
bool sample_find_header(Sample *sample, const ReadOptions *options, Error *error);

// Like value_parse, but also counts -1,234.5 or (12.5) as a number, so that its row is read as data
// and gets a clear error.
ValueKind sample_kind(const char *text, char mark);

// Returns a field, or "" beyond the row's end or for a NULL row.
const char *sample_field(const SampleRow *row, int column);

bool sample_has_fractions(const Sample *sample, int column);

void sample_free(Sample *sample);
