// A table with a row for each time step. A stretch is a run of rows with one group, one id and, for
// windows, no gap in time. It becomes one case, or is cut into windows.
#include "base/numbers.h"
#include "search/data/reader/gaps.h"
#include "search/data/table/table.h"
#include "search/data/table/times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Table *table;
    Reader *reader;
    int window, stride; // the window is 0 if a stretch is one case
    double max_step;
    long row; // the current row's number, from 1

    // The current stretch.
    long length, covered; // its rows, and how many of them lie in a window
    long first_line;
    char *id_text, *group_text;
    int group;
    double first_time, time;
    Calendar calendar;

    Floats steps;     // [rows][step_size]; a ring buffer when cutting windows
    size_t step_size; // the channels, then the label's id or the targets
    Floats values;
    Labels labels; // the rows' labels; some may never become a case's label
    int *votes;    // a count for each label
    Labels ids;    // the ids seen so far, each with its group
} Log;

// The steps in time between a file's first rows.
typedef struct {
    double steps[SAMPLE_ROWS], before;
    int count;
    Calendar calendar;
} FirstSteps;

static void add_time(FirstSteps *first, const char *text, char mark) {
    double now;
    if (!time_parse(&first->calendar, text, mark, &now))
        return;
    if (now > first->before)
        first->steps[first->count++] = now - first->before;
    first->before = now;
}

// The first rows may be of a withheld group, so this reads on to those that count, and rewinds.
static bool add_times_of_taken_groups(FirstSteps *first, const Log *log, Stream *stream,
                                      Error *error) {
    Table *table = log->table;
    for (int taken = 0; taken < SAMPLE_ROWS;) {
        if (!table_next(table, error))
            return false;
        if (!table->rows.count)
            break;
        if (reader_passes_over(log->reader, labels_spell(table->rows.fields[table->group]).text))
            continue;
        add_time(first, table->rows.fields[table->time], table->sample.mark);
        taken++;
    }
    return table_rewind(table, stream, error);
}

// Estimates data.max_step as 1.5 times a long time step: the 90th percentile, but at most three
// times the median.
static bool estimate_max_step(Log *log, Stream *stream, Error *error) {
    const Table *table = log->table;
    const Sample *sample = &table->sample;
    FirstSteps first = {.before = NAN};
    if (!log->reader->request.withheld || table->group == NO_COLUMN)
        for (int r = sample->first; r < sample->count; r++)
            add_time(&first, sample_field(&sample->rows[r], table->time), sample->mark);
    else if (!add_times_of_taken_groups(&first, log, stream, error))
        return false;
    double *steps = first.steps;
    int last = first.count - 1;
    qsort(steps, first.count, sizeof(double), compare_doubles);
    log->max_step = last < 0 ? INFINITY : 1.5 * fmin(steps[last * 9 / 10], 3 * steps[last / 2]);
    return true;
}

// A file of labels has one for each row if there are windows, and else one for each case.
static bool has_listed_labels(const Log *log) {
    return log->window && log->reader->listed.count;
}

static float *step_at(const Log *log, long position) {
    return log->steps.values + (log->window ? position % log->window : position) * log->step_size;
}

// Returns the most frequent label of the rows, and on a tie the earliest. Unlabelled rows vote only
// in windows, so a case with an id needs just one labelled row.
static int majority_label(Log *log, long first, int length) {
    int best = NO_LABEL, channels = log->table->value_count, *votes = log->votes + 1;
    for (long i = first; i < first + length; i++) {
        int label = (int)step_at(log, i)[channels];
        votes[label] += label != NO_LABEL || log->window;
    }
    for (long i = first, most = 0; i < first + length; i++) {
        int label = (int)step_at(log, i)[channels];
        if (votes[label] > most) {
            most = votes[label];
            best = label;
        }
        votes[label] = 0;
    }
    return best;
}

// Returns the targets of the last row that has all of them, or NULL.
static const float *last_targets(const Log *log, long first, int length) {
    for (long i = first + length - 1; i >= first; i--) {
        const float *targets = step_at(log, i) + log->table->value_count;
        if (gaps_count(targets, log->reader->targets.count) == 0)
            return targets;
    }
    return NULL;
}

// Emits the last `length` rows of the stretch, which end at row number `end`.
static bool emit_rows(Log *log, int length, long end, Error *error) {
    Reader *reader = log->reader;
    size_t channels = log->table->value_count;
    long first = log->length - length;
    int label = reader->task->has_targets ? NO_LABEL : majority_label(log, first, length);
    const float *targets = reader->targets.count ? last_targets(log, first, length) : NULL;
    if (label == NO_LABEL && !targets && log->window && log->table->label != NO_COLUMN &&
        reader_needs_labels(reader)) {
        reader->repairs.unlabelled_windows++;
        return true;
    }
    if (!floats_reserve(&log->values, channels * length, error))
        return false;
    for (int i = 0; i < length; i++) {
        const float *step = step_at(log, first + i);
        for (size_t c = 0; c < channels; c++)
            log->values.values[c * length + i] = step[c];
    }
    Case item = case_of(log->values.values, SHAPE((int)channels, length), AXES_CHANNELS_FIRST,
                        end - length + 1);
    item.start = reader->log_rows + item.row - 1;
    item.time_step = (float)((log->time - log->first_time) / (double)MAX(log->length - 1, 1));
    item.group = log->group;
    item.recording = log->window ? reader->recordings : NO_RECORDING;
    item.id = log->id_text;
    item.targets = targets;
    item.label = has_listed_labels(log) ? label : NO_LABEL;
    return (label == item.label ||
            reader_annotate(reader, &item, log->labels.names[label], error)) &&
           reader_emit(reader, item, error);
}

static bool end_stretch(Log *log, long end, Error *error) {
    bool ok = log->window || !log->length || emit_rows(log, (int)log->length, end, error) ||
              FAIL_IN(error, "the case that starts on line %ld", log->first_line);
    if (log->window)
        log->reader->repairs.rows_outside_windows += log->length - log->covered;
    log->length = log->covered = 0;
    return ok;
}

static bool differs(const Log *log, int column, const char *current) {
    const char *text = column == NO_COLUMN ? NULL : log->table->rows.fields[column];
    return text && (!current || (!text_equal(text, current) &&
                                 !text_equal(labels_spell(text).text, labels_spell(current).text)));
}

static void remember(const Log *log, int column, char **current) {
    free(*current);
    *current = column == NO_COLUMN ? NULL : text_format("%s", log->table->rows.fields[column]);
}

static bool check_id_is_new(Log *log, Error *error) {
    if (!log->id_text[0])
        return FAIL(error, "the id is missing");
    int count = log->ids.count;
    Phrase key = phrase_format("%d %s", log->group, labels_spell(log->id_text).text);
    if (labels_intern(&log->ids, key.text) == count)
        return true;
    return FAIL(error,
                "the id '%.40s' comes again after other rows; sort the rows by id and time, or "
                "name the column that tells them apart in data.group",
                log->id_text);
}

static bool begin_recording(Log *log, Error *error) {
    const Table *table = log->table;
    remember(log, table->id, &log->id_text);
    remember(log, table->group, &log->group_text);
    log->first_line = table->rows.line;
    return (!log->group_text || reader_group(log->reader, log->group_text, &log->group, error)) &&
           (!log->id_text || check_id_is_new(log, error));
}

static bool follow_time(Log *log, Error *error) {
    const Table *table = log->table;
    const char *text = table->rows.fields[table->time];
    double before = log->time;
    if (!time_parse(&log->calendar, text, table->sample.mark, &log->time))
        return FAIL(error,
                    "'%.40s' in %s is not a time; write a number, 12:30:05.25 or 2024-01-31 "
                    "12:30:05.25, or set data.time: none",
                    text, column_phrase(table, table->time).text);
    if (log->length == 0 || (log->time >= before && log->time - before <= log->max_step))
        return true;
    if (!log->window)
        return log->time >= before ||
               FAIL(error,
                    "the time goes back within the id '%.40s'; sort the rows by id and "
                    "time, or set data.time: none",
                    log->id_text);
    log->reader->repairs.time_gaps++;
    return end_stretch(log, log->row - 1, error);
}

// Writes the row's label id or targets at `end`, after its channels. Missing targets are NaN.
static bool read_label(Log *log, float *end, Error *error) {
    const Table *table = log->table;
    Reader *reader = log->reader;
    bool is_in_row = table->label != NO_COLUMN && reader_needs_labels(reader);
    if (is_in_row && reader->task->has_targets)
        return table_read_targets(table, end, error);
    Case row = {.label = NO_LABEL};
    char *text = is_in_row ? table->rows.fields[table->label] : "";
    bool ok =
        has_listed_labels(log)
            ? reader_take_label(reader, "rows", &row, error)
            : label_is_missing(text) ||
                  reader_add_label(reader, &log->labels, label_with_point(text, table->sample.mark),
                                   &row.label, error) ||
                  reader_fail_with_hint(reader, error);
    *end = (float)row.label;
    for (int k = 0; k < reader->targets.count; k++)
        end[k] = row.targets ? row.targets[k] : NAN;
    return ok || FAIL_IN(error, "line %ld", table->rows.line);
}

static bool read_step(Log *log, Error *error) {
    const Table *table = log->table;
    bool is_new =
        differs(log, table->id, log->id_text) || differs(log, table->group, log->group_text);
    if (is_new && !end_stretch(log, log->row - 1, error))
        return false;
    log->reader->recordings += is_new || log->row == 1;
    if ((is_new && !begin_recording(log, error)) ||
        (table->time != NO_COLUMN && !follow_time(log, error)))
        return FAIL_IN(error, "line %ld", table->rows.line);
    size_t held = log->window ? MIN(log->length + 1, log->window) : log->length + 1;
    if (!floats_reserve(&log->steps, held * log->step_size, error))
        return FAIL_IN(error, "line %ld", table->rows.line);
    log->first_time = log->length ? log->first_time : log->time;
    float *step = step_at(log, log->length++);
    if (!table_read_values(table, step, error) ||
        !read_label(log, step + table->value_count, error))
        return false;
    if (!log->window || log->length < log->window || (log->length - log->window) % log->stride)
        return true;
    log->covered += log->covered ? MIN(log->stride, log->window) : log->window;
    return emit_rows(log, log->window, log->row, error) ||
           FAIL_IN(error, "the window that ends on line %ld", table->rows.line);
}

static void describe(const Log *log) {
    const Table *table = log->table;
    Phrase channels = {0};
    for (int i = 0; table->sample.header && table->value_count <= 9 && i < table->value_count; i++)
        phrase_append(&channels, " %.12s", column_name(table, table->values[i]));
    if (channels.text[0])
        reader_note(log->reader, "channels%s", channels.text);
    if (log->window)
        reader_note(log->reader, "windows of %d rows every %d", log->window, log->stride);
    if (log->reader->task->has_targets && reader_needs_labels(log->reader))
        reader_note(log->reader, "each with its last target");
    if (log->window && table->time != NO_COLUMN)
        reader_note(log->reader, "cut at steps over %.3g", log->max_step);
}

bool read_log(Table *table, Reader *reader, Stream *stream, Error *error) {
    const ReadOptions *options = &reader->request.options;
    Log log = {.table = table,
               .reader = reader,
               .window = options->window,
               .stride = options->stride ? options->stride : options->window,
               .max_step = options->max_step,
               .group = NO_GROUP,
               .step_size = table->value_count + MAX(reader->targets.count, 1),
               .votes = NEW(int, MAX_CLASSES + 1)};
    bool ok =
        log.max_step > 0 || table->time == NO_COLUMN || estimate_max_step(&log, stream, error);
    describe(&log);
    reader->names_cases = reader->has_any_lengths = true;
    ok = ok &&
         (!log.window || reader_expect(reader, 0, SHAPE(table->value_count, log.window), error));
    while (ok && (ok = table_next(table, error)) && table->rows.count) {
        log.row++;
        ok = read_step(&log, error);
    }
    ok = ok && end_stretch(&log, log.row, error);
    reader->log_rows += log.row;
    free(log.id_text);
    free(log.group_text);
    free(log.steps.values);
    free(log.values.values);
    free(log.votes);
    labels_free(&log.labels);
    labels_free(&log.ids);
    return ok;
}
