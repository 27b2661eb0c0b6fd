// Delimited text with a row for each case, or for each time step of a log.
#include "search/data/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_not_log(const Table *table, const Request *request, Error *error) {
    const ReadOptions *options = &request->options;
    if (options->rate > 0 && !table->is_log && !request->model)
        return FAIL(
            error,
            "data.rate applies to logs; cut this one into cases with data.window or data.id");
    return table->time == NO_COLUMN || options_cut_logs(options) || request->model ||
           options->shape.rank || columns_count(table, USE_FREE) > FEW_CHANNELS ||
           table->value_count > FEW_CHANNELS ||
           FAIL(error,
                "it looks like a log, with a row for each time step (the time is in %s); cut it "
                "into cases with data.window and data.stride, as in window: 128, or with data.id. "
                "data.channels selects columns, and data.group keeps subjects apart. If each row "
                "is a case, set data.time: none",
                column_phrase(table, table->time).text);
}

static bool expect_targets(const Table *table, Reader *reader, Error *error) {
    if (!reader->task->has_targets || !reader_needs_labels(reader) || table->label == NO_COLUMN)
        return true;
    const char **names = NEW(const char *, table->label_count);
    for (int k = 0; k < table->label_count; k++)
        names[k] = column_name(table, table->labels[k]);
    bool ok = reader_expect_targets(reader, table->label_count, names, error);
    free(names);
    return ok;
}

static bool annotate(const Table *table, Reader *reader, Case *item, Error *error) {
    if (table->label == NO_COLUMN || !reader_needs_labels(reader))
        return true;
    if (!reader->task->has_targets) {
        const char *text = label_with_point(table->rows.fields[table->label], table->sample.mark);
        return reader_annotate(reader, item, text, error) || reader_fail_with_hint(reader, error) ||
               FAIL_IN(error, "line %ld", table->rows.line);
    }
    item->targets = reader->case_targets;
    if (!table_read_targets(table, reader->case_targets, error))
        return false;
    for (int k = 0; k < table->label_count; k++)
        if (isnan(item->targets[k]))
            return FAIL(error, "line %ld, %s: the target is missing", table->rows.line,
                        column_phrase(table, table->labels[k]).text);
    return true;
}

// Returns the first column that holds neither values nor labels, where a row would have its name.
static int find_name_column(const Table *table) {
    bool *is_read = NEW(bool, table->sample.width + 1);
    for (int i = 0; i < table->value_count; i++)
        is_read[table->values[i]] = true;
    for (int k = 0; k < table->label_count; k++)
        is_read[table->labels[k]] = true;
    int column = 0;
    while (is_read[column])
        column++;
    free(is_read);
    return column < table->sample.width ? column : NO_COLUMN;
}

static bool read_case(const Table *table, Reader *reader, float *values, long number,
                      int name_column, Error *error) {
    char **fields = table->rows.fields;
    Case item = case_of(values, SHAPE(table->value_count), AXES_AUTO, number);
    if (!table_check_row(table, error) || !table_read_values(table, values, error) ||
        !annotate(table, reader, &item, error))
        return false;
    if (name_column != NO_COLUMN && name_column < table->rows.count)
        totals_note_row(&reader->totals, fields[name_column], reader->file->path, table->rows.line);
    return ((table->group == NO_COLUMN ||
             reader_group(reader, fields[table->group], &item.group, error)) &&
            reader_emit(reader, item, error)) ||
           FAIL_IN(error, "line %ld", table->rows.line);
}

static bool read_cases(Table *table, Reader *reader, Error *error) {
    Floats floats = {0};
    int name_column = find_name_column(table);
    bool ok = floats_reserve(&floats, table->value_count, error);
    for (long number = 1; ok && (ok = table_next_unchecked(table, error)) && table->rows.count;
         number++)
        ok = read_case(table, reader, floats.values, number, name_column, error) ||
             reader_skip_case(reader, number, NULL, error);
    free(floats.values);
    return ok;
}

// A wrong column of times is the cause to name, even if it also hides the label.
static bool check_time(const Table *table, Error *error) {
    const SampleRow *row = &table->sample.rows[table->sample.first];
    double time;
    return !table->is_log || table->time == NO_COLUMN ||
           table_read_time(table, &(Calendar){0}, sample_field(row, table->time), &time, error) ||
           FAIL_IN(error, "line %ld", row->line);
}

// Opens a table, decides the use of all its columns, and describes it.
static bool table_prepare(Table *table, Reader *reader, Stream *stream, Error *error) {
    if (!table_open(table, reader, stream, error) ||
        !check_not_log(table, &reader->request, error) || !check_time(table, error) ||
        !survey_find_label(table, reader, stream, error) ||
        (table->is_log && !table->has_first_rules && !table->follows_roles &&
         !bookkeeping_find_ids(table, reader, stream, error)))
        return false;
    columns_finish(table, reader);
    if (table->value_count == 0)
        return FAIL(error, "no column is left for the values; separate the fields with tabs, "
                           "semicolons, commas or spaces");
    table_describe(table, reader);
    table_name_values(table, reader);
    return expect_targets(table, reader, error);
}

static void count_strays(const Strays *strays, Reader *reader) {
    Repairs *repairs = &reader->repairs;
    if (strays->lines && !repairs->stray_lines) {
        repairs->first_stray =
            phrase_format("line %ld of %s", strays->first_line, basename(reader->file->path));
        warnings_add(&reader->warnings,
                     "%s: line %ld %s, so it is left out, as are any others like it",
                     reader->file->path, strays->first_line, strays->first_cause.text);
    }
    repairs->stray_lines += strays->lines;
    repairs->repeated_headers += strays->headers;
}

bool read_table(Reader *reader, Stream *stream, Error *error) {
    Table table;
    bool ok = table_prepare(&table, reader, stream, error) &&
              (table.is_log ? read_log : read_cases)(&table, reader, error);
    count_strays(&table.strays, reader);
    table_free(&table);
    return ok;
}
