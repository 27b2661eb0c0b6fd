// Rows of a table that sum up the others, as spreadsheets put them below the data.
#pragma once

#include "base/text.h"
#include "base/warnings.h"

// A zeroed one has seen no row.
typedef struct {
    long rows, count; // all rows, and those with a word such as "Total"
    Phrase first;     // the place and the word of the first such row
} Totals;

// Looks at the first field of a row that is neither a value nor a label.
void totals_note_row(Totals *totals, const char *field, const char *path, long line);

void totals_warn(const Totals *totals, Warnings *warnings);
