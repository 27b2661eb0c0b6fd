// How the values of one channel, or of one target, are spread over some cases, and which of them
// are wild: so far from all the others that they cannot be measurements of the same thing.
#pragma once

#include "search/data/reader/range.h"
#include "search/data/split.h"

// One channel or target of a split's cases.
typedef struct {
    const Split *split;
    float *values; // those of the source's first case
    size_t length; // the values in each case
    size_t stride; // from one case of the source to the next
    bool is_target;
} Series;

Series series_of_channel(const Split *split, int channel);
Series series_of_target(const Split *split, int target);

// The values in the split's nth case.
static inline float *series_values(const Series *series, int n) {
    return series->values + series->split->places[n] * series->stride;
}

// Returns the range of all the values. Gaps are ignored.
Range series_range(const Series *series);

// Returns true if some values are wild, and then gives the range of the others. `repeats` is the
// number of cases that one stored value can appear in, which is more than 1 if windows overlap.
bool series_find_wild(const Series *series, int repeats, Range *tame);
