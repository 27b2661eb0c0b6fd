// Tells the user how a table was understood, and keeps its names for later files.
#include "search/data/reader/matching.h"
#include "search/data/recording/recording.h"
#include "search/data/table/names.h"
#include "search/data/table/table.h"

#include <stdlib.h>
#include <string.h>

static void describe_dialect(const Sample *sample, Reader *reader) {
    static const char *const kinds[] = {[DELIMITER_TAB] = "tabs",
                                        [DELIMITER_SEMICOLON] = "semicolons",
                                        [DELIMITER_COMMA] = "commas",
                                        [DELIMITER_BAR] = "bars",
                                        [DELIMITER_SPACE] = "spaces"};
    reader_note(reader, "table with %s%s, %s",
                sample->width == 1 ? "one column" : kinds[sample->delimiter],
                sample->mark == ',' ? " and decimal commas" : "",
                sample->dialect.has_pairs ? "a name before each value"
                : sample->header          ? "a header"
                                          : "no header");
    if (sample->has_wrappers && sample->delimiter != DELIMITER_SEMICOLON)
        reader_decide(reader, "without the marks or time stamps around each line");
}

// Empty lines count only if they lie between other lines above the header.
static long count_title_lines(const Sample *sample) {
    if (sample->dialect.has_pairs)
        return sample->dialect.skipped_lines;
    int titles = sample->header ? (int)(sample->header - sample->rows) : sample->first;
    long last_title = titles ? sample->rows[titles - 1].line : sample->dialect.skipped_lines;
    return last_title + sample->first - titles - (sample->header != NULL);
}

void table_describe(const Table *table, Reader *reader) {
    describe_dialect(&table->sample, reader);
    if (table->label_count == 1)
        reader_note(reader, "%s in %s", reader->task->label_noun,
                    column_phrase(table, table->label).text);
    if (table->label_count > 1)
        reader_note(reader, "targets in %s and %d more", column_phrase(table, table->label).text,
                    table->label_count - 1);
    if (table->time != NO_COLUMN)
        reader_decide(reader, "time in %s", column_phrase(table, table->time).text);
    char *left_out =
        text_join((const char *const *)table->left_out.items, table->left_out.count, ", ");
    if (left_out[0])
        reader_decide(reader, "without %s", left_out);
    free(left_out);
    for (int i = 0; i < table->decisions.count; i++)
        reader_decide(reader, "%s", table->decisions.items[i]);
    reader->repairs.title_lines += count_title_lines(&table->sample);
    if (table->label != NO_COLUMN)
        reader->label_hint = phrase_format(
            "if the label is not in %s, set data.label%s", column_phrase(table, table->label).text,
            reader->files.count > 1 ? ", which may be folder or file" : "");
}

// Lists the names of the values, or returns NULL if one has none. Release the list with free().
static const char **value_names(const Table *table) {
    const char **names = NEW(const char *, table->value_count);
    bool are_named = table->names.count > 0;
    for (int i = 0; are_named && i < table->value_count; i++) {
        names[i] = table->names.names[table->values[i]];
        are_named = column_name(table, table->values[i])[0];
    }
    if (are_named)
        return names;
    free(names);
    return NULL;
}

// The first release matched only names that were all different, and needed no escapes.
static bool has_plain_names(const Table *table) {
    for (int i = 0; i < table->names.count; i++)
        if (!text_equal(table->names.names[i], column_name(table, i)) &&
            (text_is_utf8(column_name(table, i)) || table->uses[i] == USE_FREE))
            return false;
    return true;
}

// A file that is joined with others lends its name to its channels, as in gyro.x.
static void name_gathered(const Table *table, const char *const *names, Reader *reader) {
    Phrase stem = file_sensor(reader->file, reader->labelling != LABELS_INSIDE);
    for (int i = 0; i < table->value_count; i++)
        matching_add(&reader->gathered->names,
                     table->value_count == 1 ? stem.text
                     : names                 ? phrase_format("%s.%s", stem.text, names[i]).text
                                             : phrase_format("%s.%d", stem.text, i + 1).text);
}

static void learn_roles(const Table *table, Reader *reader) {
    char *roles = memset(POOL_NEW(&reader->pool, char, table->sample.width + 1), ROLE_NONE,
                         table->sample.width);
    for (int i = 0; i < table->value_count; i++)
        roles[table->values[i]] = ROLE_VALUE;
    if (table->time != NO_COLUMN)
        roles[table->time] = ROLE_TIME;
    if (table->label != NO_COLUMN)
        roles[table->label] = ROLE_LABEL;
    reader->request.options.roles = reader->learnt.roles = roles;
}

// Programs change the order of their columns, so later files and new cases are read by name.
static void learn_names(const Table *table, const char *const *names, Reader *reader) {
    const ReadOptions *options = &reader->request.options;
    if (table->label_count == 1 && name_kind(column_name(table, table->label)) == NAME_LABEL &&
        !columns_name_other_label(table, table->label))
        reader->learnt.label = (Names){0};
    if (table->is_log && !table->has_first_rules && !table->sample.header &&
        table->label_count <= 1 && (table->decisions.count || table->time != NO_COLUMN))
        learn_roles(table, reader);
    if (!names || options->channels.count || options->arrangement == FILES_ARE_CHANNELS)
        return;
    if (table->is_log && (!table->has_first_rules || has_plain_names(table)))
        matching_learn_channels(reader, names, table->value_count);
    else if (!table->has_first_rules)
        matching_learn_columns(reader, names, table->value_count);
}

void table_name_values(const Table *table, Reader *reader) {
    const char **names = value_names(table);
    if (reader->gathered)
        name_gathered(table, names, reader);
    else if (!reader->request.model && !reader->is_described)
        learn_names(table, names, reader);
    if (table->is_log && names && !reader->gathered)
        matching_describe(reader, names, table->value_count);
    if (table->is_log && !names && !reader->gathered && !reader->is_described) {
        Warnings numbers = {0};
        for (int i = 0; i < table->value_count; i++)
            warnings_add(&numbers, "%d", table->values[i] + 1);
        char *list = text_join((const char *const *)numbers.items, numbers.count, ", ");
        reader_decide(reader, "channels in column%s %s", numbers.count == 1 ? "" : "s", list);
        free(list);
        warnings_free(&numbers);
    }
    free(names);
}
