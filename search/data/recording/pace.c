#include "search/data/recording/pace.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_BURSTS = 3, MIN_BACKWARD_STEPS = 4 };

// Returns the number of steps that are longer than `least`, and lists them in rising order.
static int list_steps(const double *times, int count, double least, double *steps) {
    int found = 0;
    for (int i = 1; i < count; i++)
        if (times[i] - times[i - 1] > least)
            steps[found++] = times[i] - times[i - 1];
    qsort(steps, found, sizeof(double), compare_doubles);
    return found;
}

// A break is longer than 1.5 times a long step: the 90th percentile, but at most three times the
// median. The steps must be sorted.
static double shortest_break(const double *steps, int count) {
    int last = count - 1;
    return last < 0 ? INFINITY : 1.5 * fmin(steps[last * 9 / 10], 3 * steps[last / 2]);
}

static int longest_stretch(const double *times, int count, double max_step) {
    int longest = 0;
    for (int i = 0, length = 0; i < count; i++) {
        length = i && times[i] - times[i - 1] <= max_step ? length + 1 : 1;
        longest = MAX(longest, length);
    }
    return longest;
}

static double mean_step(const double *times, int count, double max_step) {
    double sum = 0;
    int steps = 0;
    for (int i = 1; i < count; i++)
        if (times[i] >= times[i - 1] && times[i] - times[i - 1] <= max_step) {
            sum += times[i] - times[i - 1];
            steps++;
        }
    return steps ? sum / steps : 0;
}

// A phone or a radio link delivers rows in bursts, and stamps them as they arrive. The pauses are
// then regular, take most of the time, and leave no room for a window between them.
static void allow_for_bursts(Pace *pace, const double *times, int count, int window) {
    double pauses[PACE_STEPS];
    int found = list_steps(times, count, pace->max_step, pauses);
    if (found < MIN_BURSTS || pauses[found * 3 / 4] > 3 * pauses[found / 4] ||
        (window && longest_stretch(times, count, pace->max_step) >= window))
        return;
    double max_step = fmax(shortest_break(pauses, found), 2.5 * pauses[found / 2]);
    if (mean_step(times, count, max_step) > 4 * mean_step(times, count, pace->max_step))
        *pace = (Pace){.max_step = max_step, .burst_step = pace->max_step};
}

Pace pace_measure(const double *times, int count, const ReadOptions *options) {
    double steps[PACE_STEPS];
    int forward = list_steps(times, count, 0, steps), backward = 0;
    Pace pace = {.max_step = shortest_break(steps, forward)};
    if (!options->has_first_rules)
        allow_for_bursts(&pace, times, count, options->window);
    // Resampling is for uneven logs, and bridges the loss of a few rows.
    if (options->rate > 0 && forward)
        pace.max_step = fmax(pace.max_step, 10 * steps[forward / 2]);
    if (options->max_step > 0)
        pace.max_step = options->max_step;
    pace.mean_step = mean_step(times, count, pace.max_step);
    for (int i = 1; i < count; i++)
        backward += times[i] < times[i - 1];
    pace.is_reversed =
        !options->has_first_rules && backward >= MIN_BACKWARD_STEPS && backward > 4 * forward;
    return pace;
}
