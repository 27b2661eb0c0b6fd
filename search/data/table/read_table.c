// Delimited text with a row for each case, or for each time step of a log.
#include "search/data/table/names.h"
#include "search/data/table/table.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_CHANNELS = 32 };

static void describe(const Table *table, Reader *reader) {
    static const char *const kinds[] = {[DELIMITER_TAB] = "tabs",
                                        [DELIMITER_SEMICOLON] = "semicolons",
                                        [DELIMITER_COMMA] = "commas",
                                        [DELIMITER_BAR] = "bars",
                                        [DELIMITER_SPACE] = "spaces"};
    const Sample *sample = &table->sample;
    reader_note(reader, "table with %s%s, %s", kinds[sample->delimiter],
                sample->mark == ',' ? " and decimal commas" : "",
                sample->header ? "a header" : "no header");
    if (table->label_count == 1)
        reader_note(reader, "%s in %s", reader->task->label_noun,
                    column_phrase(table, table->label).text);
    if (table->label_count > 1)
        reader_note(reader, "targets in %s and %d more", column_phrase(table, table->label).text,
                    table->label_count - 1);
    if (table->time != NO_COLUMN)
        reader_note(reader, "time in %s", column_phrase(table, table->time).text);
    if (table->left_out.text[0])
        reader_note(reader, "without %.80s", table->left_out.text);
    reader->repairs.title_lines += sample->first - (sample->header != NULL);
    if (table->label != NO_COLUMN)
        reader->label_hint = phrase_format("if the label is not in %s, set data.label",
                                           column_phrase(table, table->label).text);
}

static bool has_unique_names(const Table *table) {
    Labels names = {0};
    for (int i = 0; i < table->sample.width && names.count == i && i <= MAX_CLASSES; i++)
        labels_intern(&names, column_name(table, i));
    bool are_unique = names.count == table->sample.width;
    labels_free(&names);
    for (int i = 0; i < table->value_count; i++)
        are_unique &= text_is_utf8(column_name(table, table->values[i])) &&
                      column_name(table, table->values[i])[0];
    return are_unique;
}

// Loggers change the order of their columns, so later files and new cases are read by name.
static void learn_columns(const Table *table, Reader *reader) {
    ReadOptions *options = &reader->request.options;
    if (reader->request.model || reader->file != reader->files.items)
        return;
    if (table->label_count == 1 && name_kind(column_name(table, table->label)) == NAME_LABEL &&
        !columns_name_other_label(table, table->label))
        reader->learnt.label = (Names){0};
    if (!options_cut_logs(options) || options->channels.count || !has_unique_names(table))
        return;
    Names *channels = &options->channels;
    channels->items = POOL_NEW(&reader->pool, const char *, table->value_count);
    for (; channels->count < table->value_count; channels->count++)
        channels->items[channels->count] = pool_adopt(
            &reader->pool, text_format("%s", column_name(table, table->values[channels->count])));
    reader->learnt.channels = *channels;
}

static bool check_not_log(const Table *table, const Request *request, Error *error) {
    const ReadOptions *options = &request->options;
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
    if (!table_read_values(table, values, error) || !annotate(table, reader, &item, error))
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
    for (long number = 1; ok && (ok = table_next(table, error)) && table->rows.count; number++)
        ok = read_case(table, reader, floats.values, number, name_column, error);
    free(floats.values);
    return ok;
}

static bool prepare(Table *table, Reader *reader, Stream *stream, Error *error) {
    if (!table_open(table, reader, stream, error) ||
        !check_not_log(table, &reader->request, error) ||
        !survey_find_label(table, reader, stream, error))
        return false;
    columns_finish(table);
    if (table->value_count == 0)
        return FAIL(error, "no column is left for the values; separate the fields with tabs, "
                           "semicolons, commas or spaces");
    describe(table, reader);
    learn_columns(table, reader);
    return expect_targets(table, reader, error);
}

bool read_table(Reader *reader, Stream *stream, Error *error) {
    Table table;
    bool ok = prepare(&table, reader, stream, error) &&
              (options_cut_logs(&reader->request.options) ? read_log(&table, reader, stream, error)
                                                          : read_cases(&table, reader, error));
    table_free(&table);
    return ok;
}
