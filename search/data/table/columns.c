// Decides what each column of a table is for: first from the config, then from the columns' names,
// and then from their first rows.
#include "base/numbers.h"
#include "search/data/io/marks.h"
#include "search/data/io/value.h"
#include "search/data/reader/matching.h"
#include "search/data/table/names.h"
#include "search/data/table/table.h"
#include "search/data/table/times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MIN_EVIDENCE = 8 }; // the fewest rows from which to infer a column's use

const char *column_name(const Table *table, int column) {
    return sample_field(table->sample.header, column);
}

static const char *shown_name(const Table *table, int column) {
    return table->names.count ? table->names.names[column] : column_name(table, column);
}

Phrase column_phrase(const Table *table, int column) {
    return column_name(table, column)[0]
               ? phrase_format("column '%.200s'", shown_name(table, column))
               : phrase_format("column %d", column + 1);
}

// Finds a column by its exact name, or else by its name in any case, or else by its number.
static int find_column(const Table *table, const char *wanted) {
    int found = matching_find(&table->names, wanted);
    for (int i = 0; table->sample.header && !table->names.count && i < table->sample.width; i++) {
        if (text_equal(column_name(table, i), wanted))
            return i;
        if (found == NO_COLUMN && strcasecmp(column_name(table, i), wanted) == 0)
            found = i;
    }
    double number;
    bool is_place = text_to_number(wanted, &number) && number >= 1 &&
                    number <= table->sample.width && number == floor(number);
    return found == NO_COLUMN && is_place ? (int)number - 1 : found;
}

static bool fail_unknown(const Table *table, const char *key, const char *wanted, Error *error) {
    if (!table->sample.header)
        return FAIL(error,
                    "data.%s names the column '%.60s', but there is no header; give a number from "
                    "1 to %d%s",
                    key, wanted, table->sample.width,
                    text_equal(key, "channels") ? " for each channel. Unless it is set, that key "
                                                  "has the names in the first training file"
                                                : "");
    Phrase names = {0};
    for (int i = 0; i < MIN(table->sample.width, 100); i++)
        phrase_list(&names, shown_name(table, i));
    return FAIL(error, "data.%s names the column '%.60s', but the columns are: %s", key, wanted,
                names.text);
}

// Reserves the column that data.KEY names; `wanted` may be NULL. Only the id and the group may
// share a column.
static bool claim(Table *table, const char *key, const char *wanted, bool may_lack, int *column,
                  Error *error) {
    *column = wanted ? find_column(table, wanted) : NO_COLUMN;
    if (*column == NO_COLUMN)
        return !wanted || may_lack || fail_unknown(table, key, wanted, error);
    if (table->uses[*column] != USE_FREE && !(column == &table->group && *column == table->id))
        return FAIL(error, "data.%s names %s, which has another use already", key,
                    column_phrase(table, *column).text);
    table->uses[*column] = USE_OTHER;
    return true;
}

static const char *unless_word(const char *option, const char *const *words) {
    return option && text_find(words, option) < 0 ? option : NULL;
}

// True if new cases come without their target columns. Unnamed columns can only be told by the
// number of fields.
static bool lacks_targets(const Table *table, const Request *request) {
    if (!request->model || !request->skips_labels || !request->task->has_targets)
        return false;
    Shape shape = request->model->shape;
    size_t values =
        options_cut_logs(&request->options) ? (size_t)shape.dims[0] : shape_count(shape);
    return (size_t)table->value_count + columns_count(table, USE_FREE) == values;
}

static bool claim_labels(Table *table, const Request *request, Error *error) {
    const ReadOptions *options = &request->options;
    Names names =
        label_is_at_end(options) || label_is(options, "none") ? (Names){0} : options->label;
    bool may_lack =
        request->model && (names.count == 1 || request->skips_labels || request->label_paths.count);
    bool skips_numbers = lacks_targets(table, request);
    table->labels = POOL_NEW(&table->sample.pool, int, names.count + 1);
    for (int i = 0, column; i < names.count; i++) {
        if (skips_numbers && !names.items[i][strspn(names.items[i], "0123456789")])
            continue;
        if (!claim(table, "label", names.items[i], may_lack, &column, error))
            return false;
        if (column != NO_COLUMN)
            table->labels[table->label_count++] = column;
    }
    table->label = table->label_count ? table->labels[0] : NO_COLUMN;
    return true;
}

// Reserves the columns that held the values of the training cases, if all their names are there.
static void claim_learnt(Table *table, Reader *reader) {
    int count = 0;
    for (int i = 0; i < table->names.count; i++)
        count += table->uses[i] == USE_FREE && name_kind(column_name(table, i)) == NAME_PLAIN &&
                 table->sample.numeric[i] >= 0 && column_name(table, i)[0];
    int *places = matching_place_columns(reader, &table->names, &count);
    bool fits = places != NULL;
    for (int i = 0; fits && i < count; i++)
        fits = table->uses[places[i]] == USE_FREE;
    for (int i = 0; fits && i < count; i++)
        table->uses[table->values[table->value_count++] = places[i]] = USE_CHOSEN;
    free(places);
}

// Reserves the columns that the config names. New cases may lack the group, time or label.
static bool claim_given(Table *table, const Request *request, Error *error) {
    const ReadOptions *options = &request->options;
    const char *time = unless_word(options->time, (const char *[]){"none", NULL});
    const char *group = unless_word(
        options->group, (const char *[]){"file", table->has_first_rules ? NULL : "none", NULL});
    bool is_new = request->model != NULL;
    table->values = POOL_NEW(&table->sample.pool, int, table->sample.width + 1);
    for (int i = 0; i < options->channels.count; i++) {
        int *column = &table->values[table->value_count++];
        if (!claim(table, "channels", options->channels.items[i], false, column, error))
            return false;
        table->uses[*column] = USE_CHOSEN;
    }
    return claim(table, "id", options->id, false, &table->id, error) &&
           claim(table, "group", group, is_new, &table->group, error) &&
           claim(table, "time", time, is_new, &table->time, error) &&
           claim_labels(table, request, error);
}

static void leave_out(Table *table, int column) {
    table->uses[column] = USE_OTHER;
    if (column_name(table, column)[0])
        warnings_add(&table->left_out, "'%s'", shown_name(table, column));
    else
        warnings_add(&table->left_out, "%s",
                     column || (!table->sample.header && table->sample.numeric[0] < 0)
                         ? column_phrase(table, column).text
                         : "an index");
}

static int find_kind(const Table *table, NameKind kind, int from) {
    for (int i = from; table->sample.header && i < table->sample.width; i++)
        if (table->uses[i] == USE_FREE && name_kind(column_name(table, i)) == kind)
            return i;
    return NO_COLUMN;
}

static void leave_out_kind(Table *table, NameKind kind) {
    for (int i = find_kind(table, kind, 0); i != NO_COLUMN; i = find_kind(table, kind, i))
        leave_out(table, i);
}

// Takes the first column of a kind, if none is known yet.
static void take_kind(Table *table, NameKind kind, int *column) {
    if (*column == NO_COLUMN && (*column = find_kind(table, kind, 0)) != NO_COLUMN)
        table->uses[*column] = USE_OTHER;
}

static bool is_text_column(const Sample *sample, int column) {
    bool has_words = false;
    for (int r = sample->first; r < sample->count; r++) {
        ValueKind kind = sample_kind(sample_field(&sample->rows[r], column), sample->mark);
        if (kind == VALUE_NUMBER)
            return false;
        has_words |= kind == VALUE_WORD;
    }
    return has_words;
}

static bool assign_by_name(Table *table, const Reader *reader, Error *error) {
    const Request *request = &reader->request;
    const ReadOptions *options = &request->options;
    if (!option_is(options->time, "none")) {
        take_kind(table, NAME_TIME, &table->time);
        take_kind(table, NAME_DATE, &table->time);
    }
    leave_out_kind(table, NAME_TIME);
    leave_out_kind(table, NAME_DATE);
    bool is_placed = label_is_at_end(options), is_given = options->label.count > 0;
    if (table->label == NO_COLUMN && (!is_given || (request->model && !is_placed))) {
        take_kind(table, NAME_LABEL, &table->label);
        int rival = find_kind(table, NAME_LABEL, 0);
        if (rival != NO_COLUMN && !is_given)
            return FAIL(error, "the label could be %s or %s; name it in data.label",
                        column_phrase(table, table->label).text, column_phrase(table, rival).text);
        if (!is_given)
            take_kind(table, NAME_LIKELY_LABEL, &table->label);
    }
    // The remaining columns with special names repeat the label or identify the subject, so they
    // are not inputs.
    for (int i = 0; table->sample.header && i < table->sample.width; i++) {
        NameKind kind = table->uses[i] == USE_FREE ? name_kind(column_name(table, i)) : NAME_PLAIN;
        if (kind == NAME_KEY)
            leave_out(table, i);
        else if (kind != NAME_PLAIN)
            table->uses[i] =
                is_placed || table->label != NO_COLUMN || reader->labelling != LABELS_INSIDE
                    ? USE_SPARE
                    : USE_FREE;
    }
    return true;
}

static bool is_empty_column(const Sample *sample, int column) {
    for (int r = sample->first; r < sample->count; r++)
        if (sample_field(&sample->rows[r], column)[0])
            return false;
    return true;
}

static bool is_empty_remark(const Table *table, int column) {
    return !table->has_first_rules && name_is_remark(column_name(table, column)) &&
           is_empty_column(&table->sample, column);
}

static bool is_full_column(const Sample *sample, int column) {
    for (int r = sample->first; r < sample->count; r++)
        if (!sample_field(&sample->rows[r], column)[0])
            return false;
    return true;
}

// Marks the empty, unnamed columns at either edge of the table. In a table without a header whose
// rows end unevenly, the last ones are kept, since they pad short cases.
static void find_blanks(Table *table) {
    const Sample *sample = &table->sample;
    int first = 0, end = sample->width;
    while (first < end && !column_name(table, first)[0] && is_empty_column(sample, first) &&
           table->uses[first] == USE_FREE)
        table->uses[first++] = USE_BLANK;
    while (end > first && !column_name(table, end - 1)[0] && is_empty_column(sample, end - 1) &&
           table->uses[end - 1] == USE_FREE)
        end--;
    if (!sample->header && end > first && !is_full_column(sample, end - 1))
        end = sample->width;
    table->least_fields = end;
    while (end < sample->width)
        table->uses[end++] = USE_BLANK;
}

// Returns the fraction of a column's row-to-row differences that are within 10% of the first one.
static double share_of_even_steps(const Sample *sample, int column, double *step) {
    Calendar calendar = {.has_first_rules = true};
    double before = 0, now;
    int even = 0;
    for (int r = sample->first; r < sample->count; r++) {
        if (!time_parse(&calendar, sample_field(&sample->rows[r], column), sample->mark, &now))
            return 0;
        if (r == sample->first + 1)
            *step = now - before;
        even += r > sample->first && *step > 0 && fabs(now - before - *step) <= *step / 10;
        before = now;
    }
    return (double)even / MAX(1, sample->count - sample->first - 1);
}

static bool counts_rows(const Table *table, const Request *request, int column) {
    const Sample *sample = &table->sample;
    int rows = sample->count - sample->first, open = columns_count(table, USE_FREE);
    double step = 0;
    if (share_of_even_steps(sample, column, &step) < 1 || step != 1 || open < 2)
        return false;
    if (request->model && !request->model->any_length && !options_cut_logs(&request->options))
        return (size_t)open > shape_count(request->model->shape) + !request->skips_labels;
    return rows >= (sample->is_whole ? MIN_EVIDENCE : SAMPLE_ROWS / 4);
}

static bool is_time(const Table *table, const ReadOptions *options, int column) {
    const Sample *sample = &table->sample;
    const char *text = sample_field(&sample->rows[sample->first], column);
    double time, step = 0;
    if (!time_parse(&(Calendar){.has_first_rules = true}, text, sample->mark, &time))
        return false;
    if (!value_parse_double(text, sample->mark, &time))
        return true;
    double share = share_of_even_steps(sample, column, &step);
    if (strcasecmp(column_name(table, column), "t") == 0) // "t" could also be a temperature
        return share >= 0.5;
    return sample->count - sample->first >= 4 * MIN_EVIDENCE &&
           share >= (options_cut_logs(options) ? 0.9 : 1);
}

// Leaves out an unnamed first column, such as pandas' index, unless its values repeat enough to be
// the labels.
static void assign_unnamed(Table *table, int column) {
    const Sample *sample = &table->sample;
    Labels seen = {0};
    for (int r = sample->first; r < sample->count; r++)
        labels_intern(&seen, sample_field(&sample->rows[r], column));
    if (table->label != NO_COLUMN || 2 * seen.count > sample->count - sample->first)
        leave_out(table, column);
    else
        table->uses[column] = USE_SPARE;
    labels_free(&seen);
}

static void assign_by_content(Table *table, const Request *request) {
    const ReadOptions *options = &request->options;
    for (int turn = 0; turn < 2; turn++) { // the table may start with an index and then a time
        int column = columns_open_end(table, false);
        if (column == NO_COLUMN || table->uses[column] != USE_FREE)
            return;
        bool is_label = label_is(options, "first") && !table->sample.header;
        bool seeks_time = table->time == NO_COLUMN && !options->time && !is_label;
        // In a log, a column that counts is the time or, if it has a name, a channel.
        bool has_use = options_cut_logs(options) && (seeks_time || column_name(table, column)[0]);
        if (turn == 0 && !is_label && !has_use && counts_rows(table, request, column)) {
            leave_out(table, column);
        } else if (seeks_time && is_time(table, options, column)) {
            table->uses[table->time = column] = USE_OTHER;
        } else if (turn == 0 && table->sample.header && !column_name(table, column)[0]) {
            assign_unnamed(table, column);
        }
    }
}

bool columns_assign(Table *table, Reader *reader, Error *error) {
    table->uses = POOL_NEW(&table->sample.pool, Use, table->sample.width);
    if (!claim_given(table, &reader->request, error))
        return false;
    if (table->names.count && !table->is_log && !table->value_count)
        claim_learnt(table, reader);
    if (!assign_by_name(table, reader, error))
        return false;
    find_blanks(table);
    table->follows_roles = bookkeeping_follow_roles(table, reader->request.options.roles);
    if (!table->has_first_rules && !table->follows_roles)
        bookkeeping_find_clocks(table, reader);
    if (!table->follows_roles)
        assign_by_content(table, &reader->request);
    int first = columns_open_end(table, false), last = columns_open_end(table, true);
    for (int i = 0; i < table->sample.width; i++) // set aside text, such as names or remarks
        if (table->uses[i] == USE_FREE && (column_name(table, i)[0] || i == first || i == last) &&
            (is_text_column(&table->sample, i) || is_empty_remark(table, i)))
            table->uses[i] = USE_SPARE;
    if (!table->has_first_rules)
        bookkeeping_find_tracks(table, reader);
    return true;
}

int columns_open_end(const Table *table, bool last) {
    for (int i = 0; i < table->sample.width; i++) {
        int column = last ? table->sample.width - 1 - i : i;
        if (table->uses[column] == USE_FREE || table->uses[column] == USE_SPARE)
            return column;
    }
    return NO_COLUMN;
}

int columns_count(const Table *table, Use use) {
    int count = 0;
    for (int i = 0; i < table->sample.width; i++)
        count += table->uses[i] == use;
    return count;
}

bool columns_name_other_label(const Table *table, int label) {
    for (int i = 0; table->sample.header && i < table->sample.width; i++) {
        NameKind kind = name_kind(column_name(table, i));
        if (i != label && (kind == NAME_LABEL || kind == NAME_LIKELY_LABEL))
            return true;
    }
    return false;
}

static void warn_of_hidden_numbers(const Table *table, int column, Reader *reader) {
    const Sample *sample = &table->sample;
    const char *text = "";
    for (int r = sample->count - 1; r >= sample->first; r--) {
        const char *field = sample_field(&sample->rows[r], column);
        if (field[0] &&
            (sample_kind(field, sample->mark) != VALUE_WORD || !marks_hide_number(field)))
            return;
        text = field[0] ? field : text;
    }
    if (text[0] && !reader->is_described)
        warnings_add(&reader->warnings,
                     "%s: %s is left out as text, though it holds numbers with a mark, as in "
                     "'%.40s'; if it is an input, remove the marks",
                     reader->file->path, column_phrase(table, column).text, text);
}

void columns_finish(Table *table, Reader *reader) {
    bool is_chosen = table->value_count > 0;
    if (table->label != NO_COLUMN && table->label_count == 0)
        table->labels[table->label_count++] = table->label;
    table->blanks = POOL_NEW(&table->sample.pool, int, columns_count(table, USE_BLANK));
    for (int i = 0; i < table->sample.width; i++)
        if (table->uses[i] == USE_BLANK) {
            table->blanks[table->blank_count++] = i;
        } else if (table->uses[i] == USE_SPARE && !is_chosen) {
            warn_of_hidden_numbers(table, i, reader);
            leave_out(table, i);
        } else if (table->uses[i] == USE_FREE && !is_chosen) {
            table->values[table->value_count++] = i;
        }
}
