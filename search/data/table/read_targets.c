#include "search/data/table/read_targets.h"

#include "search/data/table/names.h"
#include "search/data/table/sample.h"

#include <strings.h>

typedef struct {
    bool has_index;
    int *columns; // the column of each target
    const char **names;
    int count;
} Roles;

// Samples the file. Of the table options only data.decimal applies, since the others describe the
// file of cases.
static bool take_sample(Sample *sample, const Reader *reader, Stream *stream, Error *error) {
    ReadOptions options = {.decimal = reader->request.options.decimal, .has_first_rules = true};
    bool ok = sample_read(sample, stream, &options, error);
    if (!ok || options.decimal != DECIMAL_COMMA || sample->delimiter != DELIMITER_COMMA)
        return ok;
    sample_free(sample);
    options.delimiter = DELIMITER_SEMICOLON;
    return sample_read(sample, stream, &options, error);
}

static bool has_kind(const Sample *sample, int column, ValueKind kind) {
    for (int r = sample->first; r < sample->count; r++)
        if (sample_kind(sample_field(&sample->rows[r], column), sample->mark) == kind)
            return true;
    return false;
}

static bool open_sample(Sample *sample, const Reader *reader, Stream *stream, Error *error) {
    if (!take_sample(sample, reader, stream, error) ||
        !sample_find_header(sample, &(ReadOptions){.has_first_rules = true}, error))
        return false;
    SampleRow *top = &sample->rows[sample->first];
    if (!sample->header && top->count > 1 && !top->fields[0][0]) // as pandas writes ",0,1"
        sample->header = &sample->rows[sample->first++];
    return true;
}

// Space-separated rows with words are ignored, since a class such as "size 1.5" would split into a
// word and a fraction.
bool infer_target_table(Reader *reader, Stream *stream, Error *error) {
    Sample sample;
    Error ignored;
    bool found = false;
    if (open_sample(&sample, reader, stream, &ignored) &&
        !(sample.delimiter == DELIMITER_SPACE && sample.rows[sample.count - 1].words))
        for (int i = 0; !found && i < sample.width; i++)
            found = sample_has_fractions(&sample, i);
    sample_free(&sample);
    return (!found || reader_infer_targets(reader, "the labels have fractions", error)) &&
           stream_rewind(stream, error);
}

// True if the first column is an index and not a target. check_index then makes sure that it counts
// the rows.
static bool begins_with_index(const Sample *sample) {
    const char *name = sample_field(sample->header, 0);
    if (sample->width == 1 || sample_has_fractions(sample, 0))
        return false;
    return !name[0] || name_kind(name) == NAME_KEY || !has_kind(sample, 0, VALUE_NUMBER);
}

// Lists the target columns, leaving out text and empty columns without a name.
static void list_columns(Roles *roles, Sample *sample) {
    *roles = (Roles){begins_with_index(sample), POOL_NEW(&sample->pool, int, sample->width),
                     POOL_NEW(&sample->pool, const char *, sample->width)};
    for (int i = roles->has_index; i < sample->width; i++) {
        const char *name = sample_field(sample->header, i);
        if (has_kind(sample, i, VALUE_NUMBER) || (name[0] && !has_kind(sample, i, VALUE_WORD))) {
            roles->names[roles->count] = name;
            roles->columns[roles->count++] = i;
        }
    }
}

// A column with the name of an earlier file's target moves to that target's place.
static void follow_names(Roles *roles, Names targets) {
    double number; // a target without a name has a number instead
    for (int k = 0; k < roles->count; k++)
        for (int i = 0; !text_to_number(targets.items[k], &number) && i < roles->count; i++)
            if (i != k && strcasecmp(roles->names[i], targets.items[k]) == 0 &&
                strcasecmp(roles->names[i], targets.items[i]) != 0) {
                int column = roles->columns[i];
                roles->columns[i] = roles->columns[k];
                roles->names[i] = roles->names[k];
                roles->columns[k] = column;
                roles->names[k] = targets.items[k];
                break;
            }
}

static bool check_index(const Rows *rows, long number, long *start, Error *error) {
    double index = -1;
    if (text_to_number(rows->fields[0], &index) && number == 0)
        *start = index == 1;
    return index == (double)(number + *start) ||
           FAIL(error,
                "the first column does not count the rows; give the targets in the order of the "
                "cases. If that column is a target, name it in a header; if these are decimal "
                "commas, set data.decimal: comma");
}

static bool read_row(Reader *reader, const Sample *sample, const Roles *roles, const Rows *rows,
                     Error *error) {
    if (rows->count != sample->width)
        return FAIL(error, "it has %d field%s, but other lines have %d", rows->count,
                    rows->count == 1 ? "" : "s", sample->width);
    for (int k = 0; k < roles->count; k++)
        if (!target_read(rows->fields[roles->columns[k]], sample->mark, &reader->case_targets[k],
                         error))
            return false;
    reader_list_targets(reader);
    return true;
}

static bool read_rows(Reader *reader, Sample *sample, Rows *rows, Error *error) {
    Roles roles;
    list_columns(&roles, sample);
    if (roles.count == 0)
        return FAIL(error, "no column holds numbers, as targets are");
    if (!reader_expect_targets(reader, roles.count, roles.names, error))
        return false;
    follow_names(&roles, reader->targets);
    bool ok = true;
    for (int i = 0; ok && i < sample->first; i++)
        ok = rows_next(rows, error);
    for (long number = 0, start = 0; ok && (ok = rows_next(rows, error)) && rows->count; number++)
        ok = ((!roles.has_index || check_index(rows, number, &start, error)) &&
              read_row(reader, sample, &roles, rows, error)) ||
             FAIL_IN(error, "line %ld", rows->line);
    return ok;
}

bool read_target_table(Reader *reader, Stream *stream, Error *error) {
    Sample sample;
    Rows rows = {0};
    bool ok = open_sample(&sample, reader, stream, error) &&
              rows_begin(&rows, stream, sample.dialect, error) &&
              read_rows(reader, &sample, &rows, error);
    rows_free(&rows);
    sample_free(&sample);
    return ok;
}
