#include "search/data/table/trend.h"

#include "base/numbers.h"
#include "search/data/table/names.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEW_VALUES = 8,   // show that whole numbers rise evenly
    MANY_VALUES = 64, // show that it is no accident if they rise unevenly
};

#define EPOCH 1e9 // seconds since 1970 are above this

// Returns the share of the sorted steps that differ from their median by at most a part of it.
static double share_near_median(const double *steps, int count, double part) {
    double median = steps[count / 2];
    int near = 0;
    for (int i = 0; i < count; i++)
        near += median > 0 && fabs(steps[i] - median) <= part * median;
    return (double)near / count;
}

// A level or a charge may rise or fall for a long time too. So values that are not whole, or that
// fall, need an even pace or a name that speaks for a clock.
Trend trend_of(const double *values, int count, TrendClues clues) {
    double steps[TREND_VALUES];
    int step_count = count - 1, rises = 0, falls = 0;
    bool is_whole = true;
    for (int i = 0; i < step_count; i++) {
        steps[i] = values[i + 1] - values[i];
        if (!isfinite(steps[i]))
            return TREND_NONE;
        rises += steps[i] > 0;
        falls += steps[i] < 0;
        is_whole &= values[i] == floor(values[i]);
    }
    if (count < (is_whole ? FEW_VALUES : 2 * FEW_VALUES))
        return TREND_NONE;
    bool is_named = name_resembles_time(clues.name);
    bool is_likely = is_named || (clues.is_first && !clues.name[0]);
    bool keeps_direction = MAX(rises, falls) > 20 * MIN(rises, falls);
    if (keeps_direction && (is_named || fmin(values[0], values[step_count]) >= EPOCH))
        return TREND_CLOCK;
    if (is_whole && name_is_counter(clues.name) && rises > 4 * falls && !clues.are_cases)
        return TREND_COUNTER;
    for (int i = 0; is_likely && falls > rises && i < step_count; i++)
        steps[i] = -steps[i];
    qsort(steps, step_count, sizeof(double), compare_doubles);
    bool never_returns = steps[0] >= 0, always_rises = steps[step_count / 50] > 0;
    bool is_even = share_near_median(steps, step_count, 0.01) >= 0.9;
    if (is_even && is_whole && steps[step_count / 2] == 1 && (never_returns || !clues.are_cases))
        return TREND_COUNTER;
    if (clues.are_cases || (clues.has_clock && !(is_whole && never_returns)))
        return TREND_NONE;
    if (is_even && (never_returns || (clues.is_first && !clues.has_clock)))
        return TREND_CLOCK;
    if (!always_rises || !(is_whole || is_likely) ||
        count < (is_whole ? 2 * FEW_VALUES : MANY_VALUES))
        return TREND_NONE;
    if (share_near_median(steps, step_count, 0.5) >= 0.8)
        return TREND_CLOCK;
    return count < MANY_VALUES ? TREND_NONE : clues.is_first ? TREND_CLOCK : TREND_COUNTER;
}
