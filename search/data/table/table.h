// A text table: how it was saved, and what each column is for.
#pragma once

#include "search/data/reader/emit.h"
#include "search/data/table/strays.h"
#include "search/data/table/times.h"

enum { NO_COLUMN = -1, FEW_CHANNELS = 32 }; // a wider table is unlikely to be a log

typedef enum {
    USE_FREE,   // a value, unless it turns out to be the label
    USE_SPARE,  // left out, unless it turns out to be the label
    USE_CHOSEN, // listed in data.channels
    USE_BLANK,  // it has no name, and has to stay empty
    USE_OTHER   // the label, time, group or id, or left out
} Use;

typedef struct {
    Sample sample;
    Rows rows;
    Strays strays;
    bool is_log, has_first_rules, follows_roles;
    Labels names;               // of the columns, made unique; none if there are too many
    int track;                  // the column by which a log's rows alternate, or NO_COLUMN
    Use *uses;                  // one for each column
    int label, time, group, id; // column indices, or NO_COLUMN
    int *labels, label_count;   // the label columns that are present; `label` is the first
    int *values, value_count;   // the columns that hold a case's values, or a log's channels
    int *blanks, blank_count;
    int least_fields;   // the fewest in a row, which may omit trailing blank columns
    Warnings left_out;  // the columns that are left out for their names, or for holding text
    Warnings decisions; // about other columns
} Table;

// Decides each column's use, except for an unnamed label, and moves to the first row of data.
// Release the table even if this fails.
bool table_open(Table *table, Reader *reader, Stream *stream, Error *error);

bool table_rewind(Table *table, Stream *stream, Error *error);

// Reads a row, past any stray lines, and checks its length. `rows.count` is 0 at the end.
bool table_next(Table *table, Error *error);

// Reads the current row's input values.
bool table_read_values(const Table *table, float *values, Error *error);

// Reads a field of the column of times.
bool table_read_time(const Table *table, Calendar *calendar, const char *text, double *time,
                     Error *error);

// Reads the current row's targets, with NaN for those that are missing.
bool table_read_targets(const Table *table, float *targets, Error *error);

// Like table_next, without the check of the row's length, which this second function makes.
bool table_next_unchecked(Table *table, Error *error);
bool table_check_row(const Table *table, Error *error);

void table_free(Table *table);

// The name in the header, or "".
const char *column_name(const Table *table, int column);

// As in "column 3" or "column 'speed'".
Phrase column_phrase(const Table *table, int column);

bool columns_assign(Table *table, Reader *reader, Error *error);

// Returns the first or last column that could hold the label, or NO_COLUMN.
int columns_open_end(const Table *table, bool last);
int columns_count(const Table *table, Use use);

// True if a column other than `label` has a name like a label's.
bool columns_name_other_label(const Table *table, int label);

// Lists the values and the blanks, once the label is known.
void columns_finish(Table *table, Reader *reader);

// What the columns of a log without a header were for, with a letter for each.
enum { ROLE_VALUE = 'v', ROLE_LABEL = 'l', ROLE_TIME = 't', ROLE_NONE = 'x' };

// Leaves out the same columns as in the first file, if the table is as wide or lacks only the
// label. Returns whether it did. `roles` may be NULL.
bool bookkeeping_follow_roles(Table *table, const char *roles);

// Each finds columns by their values: the time, other clocks and counters; a column by which the
// rows of a log alternate; and, once the label is known, the ids. The last may read on, and
// rewinds.
void bookkeeping_find_clocks(Table *table, const Reader *reader);
void bookkeeping_find_tracks(Table *table, Reader *reader);
bool bookkeeping_find_ids(Table *table, const Reader *reader, Stream *stream, Error *error);

// The first adds to the reader's account. The second does so with the names of the values, and
// keeps those of the first file.
void table_describe(const Table *table, Reader *reader);
void table_name_values(const Table *table, Reader *reader);

Glimpse table_peek(const Reader *reader, Stream *stream);

// Looks for a label without a name at both ends of the rows, and rewinds.
bool survey_find_label(Table *table, Reader *reader, Stream *stream, Error *error);

// Emits the cases of a file of delimited text, which may be a log.
bool read_table(Reader *reader, Stream *stream, Error *error);

// Cuts the rows into cases.
bool read_log(Table *table, Reader *reader, Error *error);
