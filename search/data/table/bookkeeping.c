// Recognises by their values the columns that measure nothing: clocks, counters and ids. The first
// file decides which are left out, and later ones follow it by the columns' names or roles.
#include "base/numbers.h"
#include "search/data/io/marks.h"
#include "search/data/recording/pace.h"
#include "search/data/table/names.h"
#include "search/data/table/table.h"
#include "search/data/table/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEADY_ROWS = 16, // an id lasts longer than this
    FEW_KEYS = 4,     // so few words that always take turns are no remarks
    MAX_KEYS = 32,    // the most subjects whose rows can be seen to alternate
    SCANNED_ROWS = 100000
};

typedef struct {
    double values[SAMPLE_ROWS];
    int count;
    bool is_text;
} Numbers;

// Reads a column as times. It gives up early on one that goes both up and down, as most do.
static bool read_times(const Sample *sample, int column, Numbers *numbers) {
    Calendar calendar = {0};
    int rises = 0, falls = 0, rows = sample->count - sample->first;
    double *values = numbers->values, ignored;
    *numbers = (Numbers){.count = rows};
    numbers->is_text = !value_parse_double(sample_field(&sample->rows[sample->first], column),
                                           sample->mark, &ignored);
    for (int r = 0; r < rows && 7 * MIN(rises, falls) < rows; r++) {
        const char *text = sample_field(&sample->rows[sample->first + r], column);
        if (!time_parse(&calendar, text, sample->mark, &values[r]))
            return false;
        rises += r && values[r] > values[r - 1];
        falls += r && values[r] < values[r - 1];
    }
    return 7 * MIN(rises, falls) < rows;
}

static Trend trend_of_column(const Table *table, int column, bool is_first) {
    Numbers numbers;
    if (!read_times(&table->sample, column, &numbers))
        return TREND_NONE;
    if (numbers.is_text)
        return numbers.values[0] != numbers.values[numbers.count - 1] ? TREND_CLOCK : TREND_NONE;
    bool has_clock = table->time != NO_COLUMN && table->time != column;
    return trend_of(numbers.values, numbers.count,
                    (TrendClues){column_name(table, column), is_first, has_clock, !table->is_log});
}

// True if a counter starts again so often that no window would fit between its breaks.
static bool wraps_within(const Sample *sample, int column, int window) {
    Numbers numbers;
    int falls = 0;
    read_times(sample, column, &numbers);
    for (int r = 1; r < numbers.count; r++)
        falls += numbers.values[r] < numbers.values[r - 1];
    return falls > 1 && 2 * falls < numbers.count && (long)falls * window >= numbers.count;
}

static bool is_first_file(const Reader *reader) {
    return reader->gathered || (!reader->request.model && !reader->is_described);
}

// Returns how many more free columns may be left out. `reserved` of them are for the label.
static int count_spare(const Table *table, const Reader *reader, int reserved) {
    const Preprocessing *model = reader->request.model;
    int needed = is_first_file(reader) ? 1 : model ? model->shape.dims[0] : reader->log_channels;
    return table->value_count ? 0 : columns_count(table, USE_FREE) - reserved - needed;
}

static void leave_out(Table *table, int column, const char *reason) {
    table->uses[column] = USE_OTHER;
    warnings_add(&table->decisions, "without %s, which %s; data.channels overrules this",
                 column_phrase(table, column).text, reason);
}

static bool is_open(const Table *table, int column) {
    return table->uses[column] == USE_FREE && !name_is_channel(column_name(table, column));
}

// Returns the column that data.label places at an end, or NO_COLUMN.
static int placed_label(const Table *table, const ReadOptions *options) {
    return label_is_at_end(options) ? columns_open_end(table, label_is(options, "last"))
                                    : NO_COLUMN;
}

bool bookkeeping_follow_roles(Table *table, const char *roles) {
    int width = table->sample.width, lacking = roles ? (int)strlen(roles) - width : -1;
    if (table->sample.header || (lacking != 0 && !(lacking == 1 && strchr(roles, ROLE_LABEL))))
        return false;
    for (int i = 0; i < width; i++, roles++) {
        roles += lacking && *roles == ROLE_LABEL;
        if (table->uses[i] == USE_FREE && *roles == ROLE_TIME && table->time == NO_COLUMN)
            table->uses[table->time = i] = USE_OTHER;
        else if (table->uses[i] == USE_FREE && (*roles == ROLE_NONE || *roles == ROLE_TIME))
            leave_out(table, i, "was left out of the first file");
    }
    return true;
}

// A time may be spread over columns such as hour, minute and second.
static void leave_out_calendar(Table *table, int *spare) {
    int count = 0;
    for (int turn = 0; turn < 2; turn++)
        for (int i = 0; i < table->sample.width; i++) {
            if (table->uses[i] != USE_FREE || !name_is_calendar(column_name(table, i)) ||
                (turn == 0 && sample_has_fractions(&table->sample, i)))
                continue;
            count += turn == 0;
            if (turn == 1 && count >= 3 && (*spare)-- > 0)
                leave_out(table, i, "is part of a date or a time");
        }
}

void bookkeeping_find_clocks(Table *table, const Reader *reader) {
    const ReadOptions *options = &reader->request.options;
    // Only names can carry a decision about a table of cases to other files.
    if (!table->is_log && !(is_first_file(reader) && table->sample.header && table->names.count))
        return;
    int label = placed_label(table, options), first = columns_open_end(table, false);
    int spare =
        count_spare(table, reader, table->label == NO_COLUMN && reader_needs_labels(reader));
    bool seeks_time = table->is_log && table->time == NO_COLUMN && !options->time;
    if (table->is_log && spare > 0)
        leave_out_calendar(table, &spare);
    int index = NO_COLUMN; // a counter in the first column, which may stand in for a clock
    for (int i = 0; i < table->sample.width && (spare > 0 || seeks_time); i++) {
        // A table of cases has rules of its own for its first column.
        if (!is_open(table, i) || i == label || (i == first && !table->is_log))
            continue;
        Trend trend =
            trend_of_column(table, i, i == first || (index != NO_COLUMN && i == index + 1));
        if (trend == TREND_NONE || (spare <= 0 && !table->value_count))
            continue;
        spare--;
        if (trend == TREND_CLOCK && seeks_time) {
            table->uses[table->time = i] = USE_OTHER;
            seeks_time = false;
        } else if (i == first && trend == TREND_COUNTER) {
            index = i;
        } else if (!table->value_count) {
            leave_out(table, i, trend == TREND_CLOCK ? "runs like a clock" : "counts");
        }
    }
    if (index == NO_COLUMN)
        return;
    if (seeks_time && options->rate == 0 && !name_is_counter(column_name(table, index)) &&
        !wraps_within(&table->sample, index, options->window))
        table->uses[table->time = index] = USE_OTHER;
    else if (!table->value_count)
        leave_out(table, index, "counts");
}

// How the rows of the sample fall into runs of one value of a column.
typedef struct {
    int keys, runs;
    bool is_timely; // the time rises within each value's rows, but often not from row to row
} Alternation;

static Alternation alternation_of(const Table *table, int column) {
    const Sample *sample = &table->sample;
    Labels keys = {0};
    Calendar calendar = {0};
    double times[MAX_KEYS + 1] = {0}, time = NAN;
    int runs = 0, stalls = 0, rises = 0, rows = sample->count - sample->first;
    for (int r = sample->first, key = -1; r < sample->count && keys.count <= MAX_KEYS; r++) {
        int known = keys.count, last = key;
        double before = time;
        key = labels_intern(&keys, sample_field(&sample->rows[r], column));
        runs += key != last;
        if (table->time == NO_COLUMN ||
            !time_parse(&calendar, sample_field(&sample->rows[r], table->time), sample->mark,
                        &time))
            time = NAN;
        stalls += time <= before;
        rises += key == known || time > times[key];
        times[key] = time;
    }
    Alternation found = {keys.count, runs, rises == rows && 4 * stalls >= rows};
    labels_free(&keys);
    return found;
}

static bool alternates(const Table *table, int column, int window) {
    const Sample *sample = &table->sample;
    int rows = sample->count - sample->first;
    Alternation found = alternation_of(table, column);
    bool is_key = column == table->group || column == table->id ||
                  name_is_subject(column_name(table, column));
    bool are_words = table->uses[column] == USE_SPARE &&
                     !marks_hide_number(sample_field(&sample->rows[sample->first], column));
    is_key |= are_words && found.runs == rows && found.keys <= FEW_KEYS;
    return found.keys <= MIN(MAX_KEYS, rows / 4) && found.runs >= 2 * found.keys + 2 &&
           rows < (long)found.runs * MAX(window, 2) && (is_key || found.is_timely);
}

// True if the time fails to rise in so many rows that they could be those of several subjects.
static bool time_stalls(const Table *table) {
    const Sample *sample = &table->sample;
    int stalls = 0;
    for (int r = sample->first + 1; table->time != NO_COLUMN && r < sample->count; r++)
        stalls += text_equal(sample_field(&sample->rows[r], table->time),
                             sample_field(&sample->rows[r - 1], table->time));
    return stalls > 0 ||
           (table->time != NO_COLUMN && trend_of_column(table, table->time, true) == TREND_NONE);
}

// An unnamed label has yet to be found, and alternates along with the subjects.
static bool may_be_label(const Table *table, int column) {
    return table->label == NO_COLUMN && column == columns_open_end(table, true) &&
           !name_is_subject(column_name(table, column));
}

void bookkeeping_find_tracks(Table *table, Reader *reader) {
    const ReadOptions *options = &reader->request.options;
    if (!options->window && !options->id)
        return;
    int label = placed_label(table, options);
    bool stalls = time_stalls(table);
    for (int i = 0; i < table->sample.width && table->track == NO_COLUMN; i++) {
        bool is_given = i == table->group || i == table->id;
        bool may_be =
            options->window &&
            (stalls || table->uses[i] == USE_SPARE || name_is_subject(column_name(table, i))) &&
            i != table->time && i != table->label && i != label && !may_be_label(table, i) &&
            table->uses[i] != USE_CHOSEN;
        if ((is_given || may_be) && alternates(table, i, options->window)) {
            table->uses[table->track = i] = USE_OTHER;
            warnings_add(&table->decisions, "the rows alternate by %s, and are sorted by it",
                         column_phrase(table, i).text);
            if (!is_given && !name_is_subject(column_name(table, i)) && !reader->is_described &&
                reader->file)
                warnings_add(&reader->warnings,
                             "%s: each value of %s gets windows of its own; if those are sensors, "
                             "give each its own columns",
                             reader->file->path, column_phrase(table, i).text);
        }
    }
}

// A column of whole numbers that seldom change.
typedef struct {
    int column, value; // the current value's id among those seen
    Labels seen;
    bool is_refuted;
} Suspect;

static bool is_steady(const Sample *sample, int column) {
    int changes = 0;
    double value, before = 0;
    for (int r = sample->first; r < sample->count; r++) {
        if (!value_parse_double(sample_field(&sample->rows[r], column), sample->mark, &value) ||
            value != floor(value))
            return false;
        changes += r > sample->first && value != before;
        before = value;
    }
    return STEADY_ROWS * changes < sample->count - sample->first;
}

static double max_step_of(const Table *table, const ReadOptions *options) {
    Numbers times;
    return table->time != NO_COLUMN && read_times(&table->sample, table->time, &times)
               ? pace_measure(times.values, times.count, options).max_step
               : INFINITY;
}

// An id never takes an earlier value. It changes only where the time breaks or, without a time,
// where the label changes.
static bool try_suspects(Table *table, Suspect *suspects, int count, double max_step,
                         Error *error) {
    Calendar calendar = {0};
    Phrase label = {0};
    double time = NAN;
    for (int r = 0, left = count; left && r < SCANNED_ROWS; r++) {
        if (!table_next(table, error))
            return false;
        char **fields = table->rows.fields;
        if (!table->rows.count)
            break;
        double before = time;
        bool is_break =
            r == 0 || (table->time != NO_COLUMN &&
                       time_parse(&calendar, fields[table->time], table->sample.mark, &time) &&
                       (time < before || time - before > max_step));
        if (table->time == NO_COLUMN && table->label != NO_COLUMN &&
            !text_equal(label.text, fields[table->label])) {
            label = phrase_format("%s", fields[table->label]);
            is_break = true;
        }
        for (Suspect *suspect = suspects; suspect < suspects + count; suspect++) {
            if (suspect->is_refuted)
                continue;
            int known = suspect->seen.count, last = suspect->value;
            suspect->value = labels_intern(&suspect->seen, fields[suspect->column]);
            suspect->is_refuted =
                r && suspect->value != last && (!is_break || suspect->value < known);
            left -= suspect->is_refuted;
        }
    }
    return true;
}

bool bookkeeping_find_ids(Table *table, const Reader *reader, Stream *stream, Error *error) {
    Suspect *suspects = NEW(Suspect, columns_count(table, USE_FREE) + 1);
    int count = 0, spare = count_spare(table, reader, 0);
    for (int i = 0; spare > 0 && i < table->sample.width; i++)
        if (is_open(table, i) && is_steady(&table->sample, i))
            suspects[count++].column = i;
    bool scans = count && is_first_file(reader);
    bool ok = !scans || (try_suspects(table, suspects, count,
                                      max_step_of(table, &reader->request.options), error) &&
                         table_rewind(table, stream, error));
    for (Suspect *suspect = suspects; suspect < suspects + count; suspect++) {
        if ((!scans || (!suspect->is_refuted && suspect->seen.count > 1)) && spare-- > 0)
            leave_out(table, suspect->column, "changes only between recordings, as an id does");
        labels_free(&suspect->seen);
    }
    free(suspects);
    return ok;
}
