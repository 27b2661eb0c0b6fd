// Recognises by their values the columns that measure nothing: clocks, counters and ids. The first
// file decides which are left out. In later files without names, that many columns are.
#include "base/numbers.h"
#include "search/data/recording/pace.h"
#include "search/data/table/names.h"
#include "search/data/table/table.h"
#include "search/data/table/times.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_ROWS = 16,  // to see that a column rises evenly
    MANY_ROWS = 64, // to see that it is no accident if it rises unevenly
    MAX_KEYS = 32,  // the most subjects whose rows can be seen to alternate
    SCANNED_ROWS = 100000
};

#define EPOCH 1e9 // seconds since 1970 are above this

typedef enum { TREND_NONE, TREND_COUNTER, TREND_CLOCK } Trend;

typedef struct {
    double values[SAMPLE_ROWS];
    int count;
    bool is_whole, is_text;
} Numbers;

// Reads a column as times. It gives up early on one that goes both up and down, as most do.
static bool read_times(const Sample *sample, int column, Numbers *numbers) {
    Calendar calendar = {0};
    int rises = 0, falls = 0, rows = sample->count - sample->first;
    double *values = numbers->values, ignored;
    *numbers = (Numbers){.count = rows, .is_whole = true};
    numbers->is_text = !value_parse_double(sample_field(&sample->rows[sample->first], column),
                                           sample->mark, &ignored);
    for (int r = 0; r < rows && 7 * MIN(rises, falls) < rows; r++) {
        const char *text = sample_field(&sample->rows[sample->first + r], column);
        if (!time_parse(&calendar, text, sample->mark, &values[r]))
            return false;
        numbers->is_whole &= values[r] == floor(values[r]);
        rises += r && values[r] > values[r - 1];
        falls += r && values[r] < values[r - 1];
    }
    return 7 * MIN(rises, falls) < rows;
}

// Returns the share of the steps that lie within a tolerance of the median, which is a share too.
static double share_near_median(const double *steps, int count, double tolerance) {
    double median = steps[count / 2];
    int near = 0;
    for (int i = 0; i < count; i++)
        near += median > 0 && fabs(steps[i] - median) <= tolerance * median;
    return (double)near / count;
}

// Times mostly stand in the first column, so it takes less evidence, and may also run backwards.
static Trend trend_of(const Sample *sample, int column, bool is_first) {
    Numbers numbers;
    if (!read_times(sample, column, &numbers))
        return TREND_NONE;
    const double *values = numbers.values;
    int count = numbers.count - 1, rises = 0, falls = 0;
    double steps[SAMPLE_ROWS];
    for (int i = 0; i < count; i++) {
        steps[i] = values[i + 1] - values[i];
        rises += steps[i] > 0;
        falls += steps[i] < 0;
    }
    if (numbers.is_text)
        return rises + falls ? TREND_CLOCK : TREND_NONE;
    if (numbers.count < MIN_ROWS)
        return TREND_NONE;
    if (fmin(values[0], values[count]) >= EPOCH && MAX(rises, falls) > 20 * MIN(rises, falls))
        return TREND_CLOCK;
    for (int i = 0; is_first && falls > rises && i < count; i++)
        steps[i] = -steps[i];
    qsort(steps, count, sizeof(double), compare_doubles);
    bool never_returns = steps[0] >= 0, always_rises = steps[count / 50] > 0;
    if (share_near_median(steps, count, 0.01) >= 0.9 &&
        (numbers.is_whole || is_first || never_returns))
        return steps[count / 2] == 1 || (numbers.is_whole && !never_returns && !is_first)
                   ? TREND_COUNTER
                   : TREND_CLOCK;
    if (!always_rises || !(numbers.is_whole || is_first))
        return TREND_NONE;
    if (share_near_median(steps, count, 0.5) >= 0.8 &&
        (numbers.is_whole || numbers.count >= MANY_ROWS))
        return TREND_CLOCK;
    return numbers.count < MANY_ROWS ? TREND_NONE : is_first ? TREND_CLOCK : TREND_COUNTER;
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

void bookkeeping_find_clocks(Table *table, const Reader *reader) {
    const ReadOptions *options = &reader->request.options;
    // Only names can carry a decision about a table of cases to other files.
    if (!table->is_log && !(is_first_file(reader) && table->sample.header && table->names.count))
        return;
    int label = placed_label(table, options), first = columns_open_end(table, false);
    int spare =
        count_spare(table, reader, table->label == NO_COLUMN && reader_needs_labels(reader));
    bool seeks_time = table->is_log && table->time == NO_COLUMN && !options->time;
    int index = NO_COLUMN; // a counter in the first column, which may stand in for a clock
    for (int i = 0; i < table->sample.width && (spare > 0 || seeks_time); i++) {
        // A table of cases has rules of its own for its first column.
        if (!is_open(table, i) || i == label || (i == first && !table->is_log))
            continue;
        Trend trend =
            trend_of(&table->sample, i, i == first || (index != NO_COLUMN && i == index + 1));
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
    double times[MAX_KEYS + 1], time = NAN;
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
           (table->time != NO_COLUMN && trend_of(sample, table->time, true) == TREND_NONE);
}

void bookkeeping_find_tracks(Table *table, const Reader *reader) {
    const ReadOptions *options = &reader->request.options;
    if (!options->window && !options->id)
        return;
    int label = placed_label(table, options);
    bool stalls = time_stalls(table);
    for (int i = 0; i < table->sample.width && table->track == NO_COLUMN; i++) {
        bool is_given = i == table->group || i == table->id;
        bool may_be = options->window && (stalls || name_is_subject(column_name(table, i))) &&
                      i != table->time && i != table->label && i != label &&
                      table->uses[i] != USE_CHOSEN;
        if ((is_given || may_be) && alternates(table, i, options->window)) {
            table->uses[table->track = i] = USE_OTHER;
            warnings_add(&table->decisions, "the rows alternate by %s, and are sorted by it",
                         column_phrase(table, i).text);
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
    return MIN_ROWS * changes < sample->count - sample->first;
}

static double max_step_of(const Table *table, const ReadOptions *options) {
    Numbers times;
    return table->time != NO_COLUMN && read_times(&table->sample, table->time, &times)
               ? pace_measure(times.values, times.count, options).max_step
               : INFINITY;
}

// An id changes only where the time breaks or the label changes, and never takes an earlier value.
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
        if (table->label != NO_COLUMN && !text_equal(label.text, fields[table->label])) {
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
    Suspect *suspects = NULL;
    int count = 0, spare = count_spare(table, reader, 0);
    for (int i = 0; spare > 0 && i < table->sample.width; i++)
        if (is_open(table, i) && is_steady(&table->sample, i))
            APPEND(suspects, count, ((Suspect){i}));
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
