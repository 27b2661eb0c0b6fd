#include "search/data/recording/resample.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GROWTH = 100 }; // the most new steps for each old one

// The steps of a recording from `first` up to `end`, whose times never go back.
typedef struct {
    Recording *recording;
    size_t first, end;
} Span;

static double time_at(Span span, size_t index) {
    return span.recording->moments[index].time;
}

static float value_at(Span span, size_t index, int channel) {
    return recording_step(span.recording, index)[channel];
}

// Spreads the rows of each burst evenly over the time until the next burst.
static void spread_bursts(Span span, Pace pace) {
    Moment *moments = span.recording->moments;
    for (size_t first = span.first, end; first < span.end; first = end) {
        for (end = first + 1;
             end < span.end && moments[end].time - moments[end - 1].time <= pace.burst_step;)
            end++;
        double step = end < span.end
                          ? (moments[end].time - moments[first].time) / (double)(end - first)
                          : pace.mean_step;
        for (size_t i = first + 1; i < end; i++)
            moments[i].time = moments[first].time + (double)(i - first) * step;
    }
}

// Returns the mean of the values within `reach` of a time, weighted by a triangle, or NaN if there
// are none. The step `next` is the first after that time.
static float mean_around(Span span, size_t next, int channel, double time, double reach) {
    double sum = 0, total = 0;
    size_t i = next;
    while (i > span.first && time - time_at(span, i - 1) < reach)
        i--;
    for (; i < span.end && time_at(span, i) - time < reach; i++)
        if (!isnan(value_at(span, i, channel))) {
            double weight = 1 - fabs(time_at(span, i) - time) / reach;
            sum += weight * value_at(span, i, channel);
            total += weight;
        }
    return total > 0 ? (float)(sum / total) : NAN;
}

// Gives one channel of `to` the values that a channel of `from` has at its times. It interpolates
// linearly, across missing values too. A `reach` above 0 averages instead, against aliasing.
static void sample_channel(Span to, int target, Span from, int channel, double reach) {
    size_t before = SIZE_MAX, after = from.first; // the nearest steps that have a value
    for (size_t i = to.first, next = from.first; i < to.end; i++) {
        double time = time_at(to, i);
        for (; next < from.end && time_at(from, next) <= time; next++)
            before = isnan(value_at(from, next, channel)) ? before : next;
        for (after = MAX(after, next); after < from.end && isnan(value_at(from, after, channel));)
            after++;
        float value = reach > 0 ? mean_around(from, next, channel, time, reach) : NAN;
        if (isnan(value) && before != SIZE_MAX && after < from.end) {
            double share =
                (time - time_at(from, before)) / (time_at(from, after) - time_at(from, before));
            value = (float)((1 - share) * value_at(from, before, channel) +
                            share * value_at(from, after, channel));
        } else if (isnan(value) && (before != SIZE_MAX || after < from.end)) {
            value = value_at(from, before != SIZE_MAX ? before : after, channel);
        }
        recording_step(to.recording, i)[target] = value;
    }
}

static bool resample_stretch(Recording *even, Span span, Pace pace, double period, Error *error) {
    spread_bursts(span, pace);
    // A time in seconds since 1970 is rounded to about a microsecond.
    double start = time_at(span, span.first);
    double count = floor((time_at(span, span.end - 1) - start) / period + 1e-3) + 1;
    if (!(count <= (double)(MAX_GROWTH * (span.end - span.first))))
        return FAIL(error,
                    "data.rate would make %.3g rows of the %zu from row %ld; lower data.rate or "
                    "data.max_step",
                    count, span.end - span.first, span.recording->moments[span.first].row);
    Span made = {even, even->count, even->count + (size_t)count};
    for (size_t k = 0, nearest = span.first; k < (size_t)count; k++) {
        double time = start + (double)k * period;
        while (nearest + 1 < span.end &&
               time_at(span, nearest + 1) - time < time - time_at(span, nearest))
            nearest++;
        Moment moment = span.recording->moments[nearest];
        moment.time = time;
        if (!recording_add(even, recording_step(span.recording, nearest), moment, error))
            return false;
    }
    for (int c = 0; c < even->channels; c++)
        sample_channel(made, c, span, c, period > 1.5 * pace.mean_step ? period : 0);
    return true;
}

static bool continues(Moment before, Moment now, double max_step) {
    return now.track == before.track && now.piece == before.piece && now.time >= before.time &&
           now.time - before.time <= max_step;
}

bool resample_evenly(Recording *recording, Pace pace, double period, Error *error) {
    Recording even = {recording->channels, recording->width, .has_times = true};
    const Moment *moments = recording->moments;
    bool ok = true;
    for (size_t first = 0, end; ok && first < recording->count; first = end) {
        for (end = first + 1;
             end < recording->count && continues(moments[end - 1], moments[end], pace.max_step);)
            end++;
        ok = resample_stretch(&even, (Span){recording, first, end}, pace, period, error);
    }
    recording_free(recording);
    *recording = even;
    return ok;
}

static Pace pace_of(const Recording *recording, const ReadOptions *options) {
    double times[PACE_STEPS];
    int count = (int)MIN(recording->count, PACE_STEPS);
    for (int i = 0; i < count; i++)
        times[i] = recording->moments[i].time;
    return pace_measure(times, count, options);
}

// Clears `is_covered` for the times of `lead` at which `part` was not recording. A part may begin
// or end up to a step away.
static void mark_covered(bool *is_covered, const Recording *lead, const Recording *part,
                         Pace pace) {
    const Moment *moments = part->moments;
    for (size_t i = 0, next = 0; i < lead->count; i++) {
        double time = lead->moments[i].time;
        while (next < part->count && moments[next].time <= time)
            next++;
        double since = next ? time - moments[next - 1].time : INFINITY;
        double until = next < part->count ? moments[next].time - time : INFINITY;
        is_covered[i] &= since + until <= pace.max_step || fmin(since, until) < pace.mean_step;
    }
}

static bool check_part(const Recording *part, const Recording *lead, Error *error) {
    const char *name = part->names.names[0];
    if (part->has_times != lead->has_times || (!part->has_times && part->count != lead->count))
        return FAIL(error, "the files of %s and %s need times, or else as many rows as each other",
                    name, lead->names.names[0]);
    for (size_t i = 1; part->has_times && i < part->count; i++)
        if (part->moments[i].time < part->moments[i - 1].time)
            return FAIL(error, "the time of %s goes back in row %ld", name, part->moments[i].row);
    return true;
}

// Gives `joined` the moments of `lead` that all parts cover.
static bool choose_moments(Recording *joined, const Recording *lead, Recording *parts, int count,
                           const ReadOptions *options, Error *error) {
    bool *is_covered = memset(NEW(bool, lead->count), true, lead->count), ok = true;
    for (Recording *part = parts; ok && part < parts + count; part++) {
        ok = check_part(part, lead, error);
        if (ok && part->has_times)
            spread_bursts((Span){part, 0, part->count}, pace_of(part, options));
    }
    for (const Recording *part = parts; ok && lead->has_times && part < parts + count; part++)
        if (part != lead)
            mark_covered(is_covered, lead, part, pace_of(part, options));
    for (size_t i = 0; ok && i < lead->count; i++)
        ok = !is_covered[i] || recording_add(joined, NULL, lead->moments[i], error);
    free(is_covered);
    return ok && (2 * joined->count >= lead->count ||
                  FAIL(error, "its files were mostly recorded at different times"));
}

bool resample_join(Recording *joined, Recording *parts, int count, const ReadOptions *options,
                   Error *error) {
    const Recording *lead = parts;
    *joined = (Recording){0};
    for (const Recording *part = parts; part < parts + count; part++) {
        lead = part->count > lead->count * 3 / 2 ? part : lead;
        for (int c = 0; c < part->channels; c++)
            labels_intern(&joined->names, part->names.names[c]);
        joined->channels += part->channels;
    }
    joined->width = joined->channels;
    joined->has_times = lead->has_times;
    joined->unit = lead->unit;
    if (!choose_moments(joined, lead, parts, count, options, error))
        return false;
    for (int p = 0, target = 0; p < count; p++)
        for (int c = 0; c < parts[p].channels; c++, target++)
            if (joined->has_times)
                sample_channel((Span){joined, 0, joined->count}, target,
                               (Span){&parts[p], 0, parts[p].count}, c, 0);
            else
                for (size_t i = 0; i < joined->count; i++)
                    recording_step(joined, i)[target] = recording_step(&parts[p], i)[c];
    return true;
}
