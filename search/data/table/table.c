#include "search/data/table/table.h"

#include "search/data/io/value.h"
#include "search/data/reader/matching.h"

bool table_rewind(Table *table, Stream *stream, Error *error) {
    table->strays = (Strays){0};
    bool ok = rows_begin(&table->rows, stream, table->sample.dialect, error);
    for (int i = 0; ok && i < table->sample.first; i++)
        ok = rows_next(&table->rows, error);
    return ok;
}

bool table_open(Table *table, Reader *reader, Stream *stream, Error *error) {
    const ReadOptions *options = &reader->request.options;
    Sample *sample = &table->sample;
    *table = (Table){.is_log = options_cut_logs(options),
                     .has_first_rules = options->has_first_rules,
                     .label = NO_COLUMN,
                     .time = NO_COLUMN,
                     .group = NO_COLUMN,
                     .id = NO_COLUMN,
                     .track = NO_COLUMN};
    if (!sample_read(sample, stream, options, error) || !sample_find_header(sample, options, error))
        return false;
    if (!table->has_first_rules)
        strays_leave_sample(sample, table->is_log);
    for (int i = 0; sample->header && sample->width <= MAX_NAMES && i < sample->width; i++)
        matching_add(&table->names, column_name(table, i));
    return columns_assign(table, reader, error) && table_rewind(table, stream, error);
}

bool table_next_unchecked(Table *table, Error *error) {
    Rows *rows = &table->rows;
    const Sample *sample = &table->sample;
    for (bool is_stray = true; is_stray;) {
        is_stray = false;
        if (!rows_next(rows, error))
            return false;
        if (!rows->count)
            return strays_check_share(&table->strays, error);
        if (!table->has_first_rules &&
            !strays_judge(&table->strays, sample, rows, table->is_log, &is_stray, error))
            return false;
    }
    while (rows->count > sample->width &&
           (!rows->fields[rows->count - 1][0] || rows->count <= sample->most_fields))
        rows->count--;
    return true;
}

bool table_check_row(const Table *table, Error *error) {
    const Rows *rows = &table->rows;
    if (rows->count && (rows->count < table->least_fields || rows->count > table->sample.width))
        return FAIL(error, "line %ld has %d field%s, but other lines have %d%s", rows->line,
                    rows->count, rows->count == 1 ? "" : "s", table->sample.width,
                    rows->count < table->sample.width ? "; is the file truncated?" : "");
    for (int i = 0; i < table->blank_count && table->blanks[i] < rows->count; i++)
        if (rows->fields[table->blanks[i]][0])
            return FAIL(error,
                        "line %ld has '%.40s' in column %d, which is empty in the first rows; if "
                        "those are gaps, write them as NaN",
                        rows->line, rows->fields[table->blanks[i]], table->blanks[i] + 1);
    return true;
}

bool table_next(Table *table, Error *error) {
    return table_next_unchecked(table, error) && table_check_row(table, error);
}

static bool starts_with_text(const Table *table, int column) {
    const Sample *sample = &table->sample;
    float value;
    const char *text = sample_field(&sample->rows[sample->count - 1], column);
    return table->rows.line == sample->rows[sample->first].line &&
           value_parse(text, sample->mark, &value) == VALUE_WORD;
}

bool table_read_values(const Table *table, float *values, Error *error) {
    int done = values_read(table->rows.fields, table->values, table->value_count,
                           table->sample.mark, values, error);
    if (done == table->value_count)
        return true;
    int column = table->values[done];
    Error cause = *error;
    return FAIL(error, "line %ld, %s: %s%s", table->rows.line, column_phrase(table, column).text,
                cause.message,
                starts_with_text(table, column)
                    ? "; to leave a column out, list the others in data.channels"
                    : "");
}

bool table_read_time(const Table *table, Calendar *calendar, const char *text, double *time,
                     Error *error) {
    return time_parse(calendar, text, table->sample.mark, time) ||
           FAIL(error,
                "'%.40s' in %s is not a time; write a number, 12:30:05.25 or 2024-01-31 "
                "12:30:05.25, or set data.time: none",
                text, column_phrase(table, table->time).text);
}

bool table_read_targets(const Table *table, float *targets, Error *error) {
    int done = values_read(table->rows.fields, table->labels, table->label_count,
                           table->sample.mark, targets, error);
    return done == table->label_count || FAIL_IN(error, "line %ld, %s", table->rows.line,
                                                 column_phrase(table, table->labels[done]).text);
}

void table_free(Table *table) {
    sample_free(&table->sample);
    rows_free(&table->rows);
    labels_free(&table->names);
    warnings_free(&table->left_out);
    warnings_free(&table->decisions);
}
