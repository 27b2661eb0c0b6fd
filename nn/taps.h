// The taps of a convolution. A tap is one place in a filter, given by its offset from the position
// that is being computed.
#pragma once

#include "nn/shape.h"

// A centred filter, so stride 1 and "same" padding.
typedef struct {
    int size; // taps on each spatial axis; odd
    int dilation;
    bool transposed; // at stride 1, this only mirrors the taps
} Filter;

typedef struct {
    int offsets[MAX_SPATIAL];
} Tap;

typedef struct {
    Tap *taps; // release with free()
    int count;
} Taps;

// The filter's size on each of `rank` axes.
Shape filter_shape(Filter filter, int rank);

// The distance from the centre to the outermost tap.
int filter_reach(Filter filter);

// One filter's taps in the order of its weights, or the distinct taps of several, sorted.
Taps taps_of_filters(const Filter *filters, int count, int rank);

// Says where each merged tap comes from. The result is [merged.count][count], and holds the tap's
// index in each filter, or -1 where that filter lacks it. Release with free().
int *taps_sources(Taps merged, const Filter *filters, int count, int rank);
