// Most rows have no quotes and are split in place, several times as fast as libcsv copies them.
#include "search/data/io/rows.h"

#include "base/numbers.h"
#include "search/data/io/limits.h"
#include "search/data/io/marks.h"

#include <stdlib.h>
#include <string.h>

bool rows_begin(Rows *rows, Stream *stream, Dialect dialect, Error *error) {
    rows_free(rows);
    *rows = (Rows){.lines = {stream}, .dialect = dialect};
    csv_init(&rows->parser, CSV_STRICT);
    csv_set_delim(&rows->parser, dialect.delimiter);
    csv_set_blk_size(&rows->parser, 1 << 16);
    return stream_rewind(stream, error) && lines_skip(&rows->lines, dialect.skipped_lines, error);
}

static bool grow(Rows *rows, Error *error) {
    if (rows->capacity == MAX_COLUMNS)
        return FAIL(error, "line %ld has more than %d fields", rows->line, MAX_COLUMNS);
    int capacity = clamp(2 * rows->capacity, 64, MAX_COLUMNS);
    char **fields = reallocarray(rows->fields, capacity, sizeof(char *));
    rows->fields = fields ?: rows->fields;
    char **names = reallocarray(rows->names, capacity, sizeof(char *));
    rows->names = names ?: rows->names;
    if (!fields || !names)
        return FAIL(error, "not enough memory for line %ld", rows->line);
    rows->capacity = capacity;
    return true;
}

static inline bool add_field(Rows *rows, char *field, Error *error) {
    if (rows->count == rows->capacity && !grow(rows, error))
        return false;
    rows->fields[rows->count++] = field;
    return true;
}

static bool split_at_spaces(Rows *rows, char *at, Error *error) {
    for (;;) {
        while (*at == ' ' || *at == '\t')
            *at++ = '\0';
        if (!*at)
            return true;
        if (!add_field(rows, at, error))
            return false;
        while (*at && *at != ' ' && *at != '\t')
            at++;
    }
}

// Splits a line without branching on its bytes, since uneven fields defeat the branch predictor.
static bool split_at_delimiter(Rows *rows, char *line, Error *error) {
    char delimiter = rows->dialect.delimiter;
    size_t length = strlen(line);
    int cuts = 0;
    for (size_t i = 0; i < length; i++)
        cuts += line[i] == delimiter;
    while (rows->capacity < cuts + 2)
        if (!grow(rows, error))
            return false;
    bool has_spaces = strchr(line, ' ') || (delimiter != '\t' && strchr(line, '\t'));
    char **next = rows->fields;
    *next++ = line;
    for (size_t i = 0; i < length; i++) {
        *next = line + i + 1;
        next += line[i] == delimiter;
    }
    for (size_t i = 0; i < length; i++)
        line[i] = line[i] == delimiter ? '\0' : line[i];
    rows->count = cuts + 1;
    for (int i = 0; has_spaces && i < rows->count; i++)
        rows->fields[i] = line_trim(rows->fields[i]);
    return true;
}

static void on_field(void *text, size_t size, void *state) {
    Rows *rows = state;
    size_t needed = rows->unquoted_size + size + 1;
    if (size == 0 && rows->dialect.delimiter == ' ')
        return;
    if (needed > rows->unquoted_capacity) {
        char *larger = realloc(rows->unquoted, 2 * needed + LINE_SLACK);
        rows->too_long |= !larger;
        if (!larger)
            return;
        rows->unquoted = larger;
        rows->unquoted_capacity = 2 * needed;
    }
    if (size)
        memcpy(rows->unquoted + rows->unquoted_size, text, size);
    rows->unquoted[needed - 1] = '\0';
    rows->unquoted_size = needed;
}

static void on_row_end(int ending, void *state) {
    ((Rows *)state)->row_ended = true;
}

static bool feed(Rows *rows, const char *text, Error *error) {
    size_t size = strlen(text);
    return csv_parse(&rows->parser, text, size, on_field, on_row_end, rows) == size ||
           FAIL(error, "line %ld: a quotation mark is out of place, or not closed", rows->line);
}

// A quoted field may span lines.
static bool split_quoted(Rows *rows, char *line, Error *error) {
    rows->unquoted_size = 0;
    rows->row_ended = false;
    for (size_t size = 0; !rows->row_ended;) {
        if (!line || (size += strlen(line) + 1) > MAX_LINE_BYTES)
            return FAIL(error, "line %ld: a quotation is not closed", rows->line);
        if (!feed(rows, line, error) || !feed(rows, "\n", error) ||
            (!rows->row_ended && !lines_next(&rows->lines, &line, error)))
            return false;
    }
    for (size_t at = 0; at < rows->unquoted_size;) {
        char *field = rows->unquoted + at;
        at += strlen(field) + 1;
        if (!add_field(rows, line_trim(field), error))
            return false;
    }
    return !rows->too_long || FAIL(error, "not enough memory for line %ld", rows->line);
}

// True if a field starts with a quote. A quote within a field, as in 5" disk, is plain text.
static bool has_quoted_field(const char *line, char delimiter) {
    for (const char *mark = strchr(line, '"'); mark; mark = strchr(mark + 1, '"')) {
        const char *start = mark;
        while (start > line && start[-1] == ' ' && delimiter != ' ')
            start--;
        if (start == line || start[-1] == delimiter)
            return true;
    }
    return false;
}

// Parts each field from its name. Between spaces, a name may be a field of its own, as in "ax:
// 0.5".
static void split_pairs(Rows *rows) {
    int count = 0;
    char *name = "";
    for (int i = 0; i < rows->count; i++) {
        char *field = rows->fields[i];
        size_t length = marks_name_length(field);
        if (length) {
            field[length] = '\0';
            name = line_trim(field);
            field = line_trim(field + length + 1);
        }
        if (length && !field[0] && rows->dialect.delimiter == ' ')
            continue;
        rows->names[count] = name;
        rows->fields[count++] = field;
        name = "";
    }
    rows->count = count;
}

static bool is_empty(const Rows *rows) {
    for (int i = 0; i < rows->count; i++)
        if (rows->fields[i][0])
            return false;
    return true;
}

bool rows_next(Rows *rows, Error *error) {
    do {
        char *line;
        rows->count = 0;
        if (!lines_next(&rows->lines, &line, error))
            return false;
        if (!line)
            return true;
        rows->line = rows->lines.number;
        if (rows->dialect.unwraps)
            line = marks_unwrap(line, rows->dialect.delimiter);
        bool ok = has_quoted_field(line, rows->dialect.delimiter) ? split_quoted(rows, line, error)
                  : rows->dialect.delimiter == ' ' ? split_at_spaces(rows, line, error)
                                                   : split_at_delimiter(rows, line, error);
        if (!ok)
            return false;
        if (rows->dialect.has_pairs)
            split_pairs(rows);
    } while (is_empty(rows));
    return true;
}

void rows_free(Rows *rows) {
    lines_free(&rows->lines);
    csv_free(&rows->parser);
    free(rows->fields);
    free(rows->names);
    free(rows->unquoted);
    *rows = (Rows){0};
}
