// A text table: how it was saved, and what each column is for.
#pragma once

#include "search/data/reader/emit.h"
#include "search/data/table/sample.h"

enum { NO_COLUMN = -1 };

typedef enum {
    USE_FREE,   // a value, unless it turns out to be the label
    USE_SPARE,  // left out, unless it turns out to be the label
    USE_CHOSEN, // by data.channels
    USE_BLANK,  // it has no name, and has to stay empty
    USE_OTHER   // the label, time, group or id, or left out
} Use;

typedef struct {
    Sample sample;
    Rows rows;
    Use *uses;                  // by column
    int label, time, group, id; // or NO_COLUMN
    int *labels, label_count;   // all of data.label's that are there; `label` is the first
    int *values, value_count;   // the columns that hold a case's values, or a log's channels
    int *blanks, blank_count;
    int least_fields; // in a row, which may lack the blank columns at its end
    Phrase left_out;
} Table;

// Settles the columns, but for a label that has no name, and goes to the first row of data. Release
// the table also after a failure.
bool table_open(Table *table, const Reader *reader, Stream *stream, Error *error);

bool table_rewind(Table *table, Stream *stream, Error *error);

// Reads a row and checks its length. `rows.count` is 0 at the end.
bool table_next(Table *table, Error *error);

// Of the current row.
bool table_read_values(const Table *table, float *values, Error *error);

// Likewise, with NaN for those that are missing.
bool table_read_targets(const Table *table, float *targets, Error *error);

void table_free(Table *table);

// The name in the header, or "".
const char *column_name(const Table *table, int column);

// As in "column 3" or "column 'speed'".
Phrase column_phrase(const Table *table, int column);

bool columns_assign(Table *table, const Reader *reader, Error *error);

// The first or last column that could hold the label, and how many could.
int columns_open_end(const Table *table, bool last);
int columns_count(const Table *table, Use use);

// True if a column other than this one is named as a label is.
bool columns_name_other_label(const Table *table, int label);

// Lists the values and the blanks, once the label is known.
void columns_finish(Table *table);

// Looks for a label without a name at both ends of the rows, and rewinds.
bool survey_find_label(Table *table, Reader *reader, Stream *stream, Error *error);

// Emits the cases of a file of delimited text, which may be a log.
bool read_table(Reader *reader, Stream *stream, Error *error);

// Cuts the rows into cases.
bool read_log(Table *table, Reader *reader, Error *error);
