#include "search/data/table/strays.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

enum { FREE_FAULTS = 3, ROWS_PER_FAULT = 20, MIN_NUMBERED_HEADER = 8, MAX_COMPARED_NAMES = 256 };

typedef enum { LINE_DATA, LINE_HEADER, LINE_TEXT, LINE_DAMAGED } LineKind;

static bool has_width(const Sample *sample, const SampleRow *row) {
    int count = row->count;
    while (count > sample->width && (!row->fields[count - 1][0] || count <= sample->most_fields))
        count--;
    return count >= sample->extent && count <= sample->width;
}

static bool has_names(const Sample *sample, const SampleRow *row) {
    for (int i = 0; row->names && sample->header && i < MIN(row->count, sample->width); i++)
        if (!text_equal(row->names[i], sample->header->fields[i]))
            return false;
    return true;
}

// A short header of numbers could also be a row of data.
static bool repeats_header(const Sample *sample, const SampleRow *row) {
    const SampleRow *header = sample->header;
    if (!header || (!header->words && header->count < MIN_NUMBERED_HEADER))
        return false;
    // A file that was joined on may have begun with a byte-order mark, or a commented header.
    for (int i = MIN(header->count, sample->width) - 1; i > 0; i--)
        if (!text_equal(sample_field(row, i), header->fields[i]))
            return false;
    size_t length = strlen(row->fields[0]), wanted = strlen(header->fields[0]);
    return length >= wanted && text_equal(row->fields[0] + length - wanted, header->fields[0]);
}

// Most rows need only this look at one field.
static bool starts_like_data(const Sample *sample, const SampleRow *row) {
    const char *text = sample_field(row, sample->first_numeric);
    const char *name = sample_field(sample->header, sample->first_numeric);
    return isdigit((unsigned char)text[*text == '-']) &&
           (*text != *name || !text_equal(text, name));
}

// An edge is the first row, a row after a stray line, or a last one without a line end. A word in
// place of a number shows there that the line was cut, and elsewhere it is the reader's to refuse.
static LineKind kind_of(const Sample *sample, const SampleRow *row, bool is_log, bool is_edge) {
    bool fits = has_width(sample, row) && has_names(sample, row);
    if (fits && !is_edge && starts_like_data(sample, row))
        return LINE_DATA;
    if (repeats_header(sample, row))
        return LINE_HEADER;
    int numbers = 0, words = 0;
    for (int i = 0; i < row->count; i++)
        if (!fits || (i < sample->width && sample->numeric[i] > 0)) {
            ValueKind kind = sample_kind(row->fields[i], sample->mark);
            numbers += kind == VALUE_NUMBER;
            words += kind == VALUE_WORD;
        }
    // A table of cases loses none of them in silence.
    if (!is_log)
        return !fits && !numbers ? LINE_TEXT : LINE_DATA;
    if (fits)
        return words && (is_edge || !numbers) ? LINE_TEXT : LINE_DATA;
    return numbers > words || row->count >= sample->width ? LINE_DAMAGED : LINE_TEXT;
}

void strays_leave_sample(Sample *sample, bool is_log) {
    SampleRow *rows = sample->rows;
    int kept = sample->first;
    for (int r = sample->first; r < sample->count; r++) {
        bool is_edge = r == sample->first || r + 1 == sample->count ||
                       rows[r - 1].line != rows[MAX(kept - 1, 0)].line;
        if (kind_of(sample, &rows[r], is_log, is_edge) == LINE_DATA)
            rows[kept++] = rows[r];
    }
    if (kept > sample->first)
        sample->count = kept;
}

// True if the row moves some of the header's names, or keeps some and replaces others.
static bool is_other_header(const Sample *sample, const SampleRow *row) {
    const SampleRow *header = sample->header;
    int kept = 0, moved = 0;
    for (int i = 0; header && i < MIN(row->count, MAX_COMPARED_NAMES); i++)
        for (int k = 0; row->fields[i][0] && k < MIN(header->count, MAX_COMPARED_NAMES); k++)
            if (text_equal(row->fields[i], header->fields[k]))
                ++*(text_equal(row->fields[i], sample_field(header, i)) ? &kept : &moved);
    return moved >= 2 || (kept >= 2 && row->count == header->count);
}

static Phrase cause_of(const Sample *sample, const SampleRow *row) {
    if (!has_width(sample, row))
        return phrase_format("has %d field%s, but other lines have %d", row->count,
                             row->count == 1 ? "" : "s", sample->width);
    return has_names(sample, row) ? (Phrase){"has words where other lines have numbers"}
                                  : (Phrase){"has other names than other lines"};
}

bool strays_judge(Strays *strays, const Sample *sample, const Rows *rows, bool is_log,
                  bool *is_stray, Error *error) {
    SampleRow row = {rows->fields, rows->count,
                     .names = rows->dialect.has_pairs ? rows->names : NULL};
    bool follows_stray = strays->piece && strays->last_row == strays->rows;
    bool is_edge = !strays->rows || follows_stray || rows->lines.is_unended;
    LineKind kind = kind_of(sample, &row, is_log, is_edge);
    if (!is_log && kind == LINE_TEXT && rows->lines.is_unended)
        kind = LINE_DATA; // it may be the label of a case that was cut
    *is_stray = kind != LINE_DATA;
    strays->rows += !*is_stray;
    if (!*is_stray)
        return has_names(sample, &row) ||
               FAIL(error, "line %ld %s", rows->line, cause_of(sample, &row).text);
    if (kind == LINE_TEXT && is_other_header(sample, &row))
        return FAIL(
            error,
            "line %ld is a header with other columns, or another order of them; save the rows from "
            "there on as a file of their own",
            rows->line);
    strays->piece += !follows_stray;
    strays->last_row = strays->rows;
    strays->headers += kind == LINE_HEADER;
    strays->faults += kind == LINE_DAMAGED || (kind == LINE_TEXT && !follows_stray);
    if (kind != LINE_HEADER && strays->lines++ == 0) {
        strays->first_line = rows->line;
        strays->first_cause = cause_of(sample, &row);
    }
    return true;
}

bool strays_check_share(const Strays *strays, Error *error) {
    return strays->faults <= FREE_FAULTS + strays->rows / ROWS_PER_FAULT ||
           FAIL(error,
                "line %ld %s, and %ld of the %ld lines are stray, which is too many to leave out; "
                "if "
                "they lie above the data, set data.skip_rows",
                strays->first_line, strays->first_cause.text, strays->lines,
                strays->lines + strays->rows);
}
