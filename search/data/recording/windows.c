#include "search/data/recording/windows.h"

#include "base/numbers.h"
#include "search/data/reader/gaps.h"

#include <stdlib.h>
#include <string.h>

static int window_of(const Windows *windows) {
    return windows->reader->request.options.window;
}

static float *step_at(const Windows *windows, long position) {
    int window = window_of(windows);
    return windows->steps.values + (window ? position % window : position) * windows->width;
}

static Phrase place_of(Moment moment) {
    return moment.line ? phrase_format("line %ld", moment.line)
                       : phrase_format("row %ld", moment.row);
}

// Returns the most frequent label of the steps, and on a tie the earliest. Unlabelled steps vote
// only in windows, so a case with an id needs just one labelled step.
static int majority_label(Windows *windows, long first, int length) {
    windows->votes = windows->votes ?: NEW(int, MAX_CLASSES + 1);
    int best = NO_LABEL, *votes = windows->votes + 1;
    for (long i = first; i < first + length; i++) {
        int label = (int)step_at(windows, i)[windows->channels];
        votes[label] += label != NO_LABEL || window_of(windows);
    }
    for (long i = first, most = 0; i < first + length; i++) {
        int label = (int)step_at(windows, i)[windows->channels];
        if (votes[label] > most) {
            most = votes[label];
            best = label;
        }
        votes[label] = 0;
    }
    return best;
}

// Returns the targets of the last step that has all of them, or NULL.
static const float *last_targets(const Windows *windows, long first, int length) {
    for (long i = first + length - 1; i >= first; i--) {
        const float *targets = step_at(windows, i) + windows->channels;
        if (gaps_count(targets, windows->reader->targets.count) == 0)
            return targets;
    }
    return NULL;
}

static Case case_of_steps(Windows *windows, long first, int length) {
    const Reader *reader = windows->reader;
    int window = window_of(windows);
    size_t channels = windows->channels;
    for (int i = 0; i < length; i++) {
        const float *step = step_at(windows, first + i);
        for (size_t c = 0; c < channels; c++)
            windows->values.values[c * length + i] = step[c];
    }
    Case item =
        case_of(windows->values.values, SHAPE(windows->channels, length), AXES_CHANNELS_FIRST,
                window ? windows->rows[first % window] : windows->first.row);
    item.start = reader->log_rows - length;
    if (reader->request.options.rate == 0)
        item.time_step = (float)((windows->last.time - windows->first.time) /
                                 (double)MAX(windows->length - 1, 1));
    item.group = windows->tracks[windows->last.track].group;
    item.id = windows->tracks[windows->last.track].id;
    item.recording = window ? reader->recordings : NO_RECORDING;
    return item;
}

// Emits the last `length` steps of the stretch.
static bool emit_steps(Windows *windows, int length, Error *error) {
    Reader *reader = windows->reader;
    long first = windows->length - length;
    bool is_listed = windows_take_listed_labels(reader),
         is_labelled = windows->has_labels || is_listed;
    bool has_targets = reader->task->has_targets;
    int label = is_labelled && !has_targets ? majority_label(windows, first, length) : NO_LABEL;
    const float *targets = is_labelled && has_targets ? last_targets(windows, first, length) : NULL;
    if (label == NO_LABEL && !targets && window_of(windows) && windows->has_labels &&
        !reader->request.row_sink) {
        reader->repairs.unlabelled_windows++;
        return true;
    }
    if (!floats_reserve(&windows->values, (size_t)windows->channels * length, error))
        return false;
    Case item = case_of_steps(windows, first, length);
    item.targets = targets;
    item.label = is_listed ? label : NO_LABEL;
    return (label == item.label ||
            reader_annotate(reader, &item, windows->labels.names[label], error)) &&
           reader_emit(reader, item, error);
}

bool windows_break(Windows *windows, Error *error) {
    Moment first = windows->first;
    bool ok = window_of(windows) || !windows->length ||
              emit_steps(windows, (int)windows->length, error) ||
              FAIL_IN(error, "the case that starts on %s", place_of(first).text) ||
              reader_skip_case(windows->reader, first.row, windows->tracks[first.track].id, error);
    if (window_of(windows))
        windows->reader->repairs.rows_outside_windows += windows->length - windows->covered;
    windows->length = windows->covered = 0;
    return ok;
}

// Ends the stretch unless the moment continues it.
static bool follow(Windows *windows, Moment now, Error *error) {
    Moment last = windows->last;
    if (!last.row || now.track != last.track) {
        bool ok = windows_break(windows, error);
        windows->reader->recordings++;
        return ok;
    }
    bool goes_back = windows->has_times && now.time < last.time;
    const char *id = windows->tracks[now.track].id;
    if (!window_of(windows))
        return !goes_back || FAIL(error,
                                  "%s: the time goes back within %s; sort the rows by %stime, or "
                                  "set data.time: none",
                                  place_of(now).text,
                                  id ? phrase_format("the id '%.40s'", id).text : "the recording",
                                  id ? "id and " : "");
    bool is_gap = goes_back || (windows->has_times && now.time - last.time > windows->max_step);
    windows->reader->repairs.time_gaps += is_gap;
    return (!is_gap && now.piece == last.piece) || windows_break(windows, error);
}

bool windows_add(Windows *windows, const float *step, Moment moment, Error *error) {
    const ReadOptions *options = &windows->reader->request.options;
    int window = options->window;
    if (!follow(windows, moment, error))
        return false;
    size_t held = window ? MIN(windows->length + 1, window) : windows->length + 1;
    if (!floats_reserve(&windows->steps, held * windows->width, error))
        return FAIL_IN(error, "%s", place_of(moment).text);
    if (window) {
        windows->rows = windows->rows ?: NEW(long, window);
        windows->rows[windows->length % window] = moment.row;
    }
    windows->first = windows->length ? windows->first : moment;
    windows->last = moment;
    memcpy(step_at(windows, windows->length++), step, windows->width * sizeof(float));
    windows->reader->log_rows++;
    if (!window || windows->length < window || (windows->length - window) % options_stride(options))
        return true;
    windows->covered += windows->covered ? MIN(options_stride(options), window) : window;
    return emit_steps(windows, window, error) ||
           FAIL_IN(error, "the window that ends on %s", place_of(moment).text);
}

void windows_free(Windows *windows) {
    free(windows->tracks);
    free(windows->steps.values);
    free(windows->rows);
    free(windows->values.values);
    free(windows->votes);
    labels_free(&windows->labels);
}
