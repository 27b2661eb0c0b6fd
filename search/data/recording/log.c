#include "search/data/recording/log.h"

#include "base/numbers.h"
#include "search/data/reader/matching.h"
#include "search/data/recording/resample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    double seconds;
    const char *name;
} units[] = {{1, "seconds"}, {1e-3, "milliseconds"}, {1e-6, "microseconds"}, {1e-9, "nanoseconds"}};

bool log_begin(Log *log, Reader *reader, LogForm form, Error *error) {
    const ReadOptions *options = &reader->request.options;
    size_t width = form.channels + MAX(reader->targets.count, 1);
    bool resamples = options->rate > 0 && !form.is_at_rate;
    bool holds_all = resamples || form.mixes_tracks || reader->gathered || reader->request.row_sink;
    *log = (Log){.form = form,
                 .windows = {reader, form.channels, width, form.has_labels, form.has_times},
                 .step = NEW(float, width),
                 .held = {form.channels, width, .has_times = form.has_times, .unit = form.unit},
                 .is_holding = holds_all || form.has_times,
                 .holds_all = holds_all};
    log->form.first_steps = form.first_steps ?: PACE_STEPS;
    log_add_track(log, (Track){NO_GROUP});
    reader->names_cases = reader->has_any_lengths = true;
    reader->log_channels = reader->log_channels ?: form.channels;
    if (resamples && !form.has_times)
        return FAIL(error, "data.rate needs a column of times; name it in data.time, or set "
                           "data.rate: 0 if the rows are at the right rate");
    if (options->window && !reader->gathered)
        reader_decide(reader, "windows of %d rows every %d", options->window,
                      options_stride(options));
    if (reader->task->has_targets && form.has_labels)
        reader_decide(reader, "each with its last target");
    return !options->window ||
           reader_expect(reader, 0, SHAPE(form.channels, options->window), error);
}

int log_add_track(Log *log, Track track) {
    APPEND(log->windows.tracks, log->track_count, track);
    return log->track_count - 1;
}

bool log_label(Log *log, const char *text, Error *error) {
    Reader *reader = log->windows.reader;
    if (text[0] && text_equal(text, log->label))
        return true;
    if (!memccpy(log->label, text, '\0', sizeof log->label))
        log->label[0] = '\0';
    int id = NO_LABEL;
    bool ok = label_is_missing(text) ||
              reader_add_label(reader, &log->windows.labels, text, &id, error) ||
              reader_fail_with_hint(reader, error);
    log->step[log->form.channels] = (float)id;
    return ok;
}

static bool take_listed_label(Log *log, Error *error) {
    Reader *reader = log->windows.reader;
    Case row = {.label = NO_LABEL};
    float *end = log->step + log->form.channels;
    if (!reader_take_label(reader, "rows", &row, error))
        return false;
    *end = (float)row.label;
    for (int k = 0; k < reader->targets.count; k++)
        end[k] = row.targets[k];
    return true;
}

// The steps of a withheld group have no say in the pace.
static bool counts(const Log *log, Moment moment) {
    const Reader *reader = log->windows.reader;
    int group = log->windows.tracks[moment.track].group;
    return group == NO_GROUP || !reader_passes_over(reader, reader->groups.names[group]);
}

static Pace measure(const Log *log) {
    double times[PACE_STEPS];
    int count = 0;
    for (size_t i = 0; i < log->held.count && count < log->form.first_steps; i++)
        if (counts(log, log->held.moments[i]))
            times[count++] = log->held.moments[i].time;
    return pace_measure(times, count, &log->windows.reader->request.options);
}

static bool release(Log *log, Pace pace, Error *error) {
    Reader *reader = log->windows.reader;
    if (pace.burst_step > 0)
        reader_decide(reader, "the times come in bursts");
    if (reader->request.options.window && log->form.has_times)
        reader_decide(reader, "cut at steps over %.3g", pace.max_step);
    log->windows.max_step = pace.max_step;
    log->is_holding = false;
    bool ok = true;
    for (size_t i = 0; ok && i < log->held.count; i++) {
        ok = windows_add(&log->windows, recording_step(&log->held, i), log->held.moments[i], error);
        timeline_follow(&log->timeline, &log->windows);
    }
    return ok;
}

bool log_add(Log *log, Moment moment, Error *error) {
    const Reader *reader = log->windows.reader;
    if (windows_take_listed_labels(reader) && !reader->gathered && !take_listed_label(log, error))
        return moment.line ? FAIL_IN(error, "line %ld", moment.line) : false;
    if (!log->is_holding)
        return windows_add(&log->windows, log->step, moment, error);
    if (!recording_add(&log->held, log->step, moment, error))
        return false;
    if (log->holds_all || (log->held_steps += counts(log, moment)) < log->form.first_steps)
        return true;
    Pace pace = measure(log);
    return (log->holds_all = pace.is_reversed) || release(log, pace, error);
}

// Unless the format knows the unit of its times, it is the one that brings their rate nearest to
// data.rate. The units are so far apart that this is right to within a factor of 30. A date between
// 2001 and 2096 settles it, unless it could as well be the time since a device was switched on.
static int find_unit(const Log *log, double step, double rate) {
    double wanted = log->form.unit ?: 1 / (rate * step);
    for (int i = 0; !log->form.unit && i < COUNT_OF(units); i++) {
        double seconds = log->held.moments[0].time * units[i].seconds;
        if (seconds > 1e9 && seconds < 4e9 && fabs(log10(units[i].seconds / wanted)) < 2.5)
            return i;
    }
    int best = 0;
    for (int i = 1; i < COUNT_OF(units); i++)
        if (fabs(log10(units[i].seconds / wanted)) < fabs(log10(units[best].seconds / wanted)))
            best = i;
    return best;
}

static bool resample(Log *log, Pace *pace, Error *error) {
    Reader *reader = log->windows.reader;
    const ReadOptions *options = &reader->request.options;
    if (log->held.count < 2)
        return true;
    if (pace->mean_step == 0)
        return FAIL(error, "its time does not advance, as data.rate needs; name another column in "
                           "data.time, or set data.rate: 0");
    int unit = find_unit(log, pace->mean_step, options->rate);
    double period = 1 / (options->rate * units[unit].seconds);
    reader_decide(reader, "resampled from about %.4g to %g Hz, with the times in %s",
                  options->rate * period / pace->mean_step, options->rate, units[unit].name);
    pace->max_step = options->window ? fmax(pace->max_step, 1.5 * period) : INFINITY;
    for (size_t i = 0; !options->window && i < log->held.count; i++)
        log->held.moments[i].piece = 0;
    reader->is_reordered = true;
    return resample_evenly(&log->held, *pace, period, error);
}

static bool release_all(Log *log, Error *error) {
    Reader *reader = log->windows.reader;
    if (log->form.mixes_tracks && !recording_sort_tracks(&log->held, error))
        return false;
    bool is_reversed = measure(log).is_reversed;
    if (is_reversed)
        recording_reverse(&log->held);
    reader->repairs.reversed_logs += is_reversed;
    reader->is_reordered |= is_reversed || log->form.mixes_tracks;
    if (reader->gathered) {
        log->held.names = reader->gathered->names;
        *reader->gathered = log->held;
        log->held = (Recording){0};
        return true;
    }
    Pace pace = measure(log);
    bool resamples = reader->request.options.rate > 0 && !log->form.is_at_rate;
    return (!reader->request.row_sink ||
            timeline_begin(&log->timeline, &log->held, reader, error)) &&
           (!resamples || resample(log, &pace, error)) && release(log, pace, error) &&
           timeline_emit(&log->timeline, &log->windows, error);
}

bool log_finish(Log *log, bool ok, Error *error) {
    ok = ok && (!log->is_holding || release_all(log, error)) && windows_break(&log->windows, error);
    timeline_free(&log->timeline);
    windows_free(&log->windows);
    recording_free(&log->held);
    free(log->step);
    return ok;
}

bool log_cut_recording(Reader *reader, const Recording *recording, Error *error) {
    LogForm form = {.has_times = recording->has_times, .unit = recording->unit};
    int *places = matching_place_channels(reader, &recording->names, &form.channels, error);
    if (!places)
        return false;
    Log log;
    bool ok = log_begin(&log, reader, form, error);
    for (size_t i = 0; ok && i < recording->count; i++) {
        for (int c = 0; c < form.channels; c++)
            log.step[c] = recording_step(recording, i)[places[c]];
        Moment moment = recording->moments[i];
        ok = log_add(&log, (Moment){moment.time, moment.row, .piece = moment.piece}, error);
    }
    free(places);
    return log_finish(&log, ok, error);
}
