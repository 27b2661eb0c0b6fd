// Lines among a table's rows that hold no data: banners, repeated headers, and in a log the lines
// that were cut or run together.
#pragma once

#include "search/data/table/sample.h"

// A zeroed one is ready for the first row of data.
typedef struct {
    long rows; // of data, so far
    long lines, headers;
    long faults;   // the stray lines, with each run of lines of text counted once
    long last_row; // the rows of data before the last stray line
    int piece;     // the number of runs of stray lines and headers
    long first_line;
    Phrase first_cause;
} Strays;

// Removes the stray lines from the sample's rows of data, so that they have no say in the columns.
void strays_leave_sample(Sample *sample, bool is_log);

// Says whether the current row is stray, and counts it. It fails if the row is a header with the
// names in another order.
bool strays_judge(Strays *strays, const Sample *sample, const Rows *rows, bool is_log,
                  bool *is_stray, Error *error);

// Call this at the end of the file. It fails if more than a small share of the lines were stray.
bool strays_check_share(const Strays *strays, Error *error);
