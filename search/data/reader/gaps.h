// Gaps, which are NaN, and signals of unequal lengths. Values are [channels, size...].
#pragma once

#include "nn/shape.h"

size_t gaps_count(const float *values, size_t count);

// A signal's length without the gaps that end all of its channels.
int gaps_trimmed_length(const float *values, Shape shape);

// Cuts each channel of a signal to `length`, or extends it with gaps. `to` may overlap `from` if it
// lies on the side towards which the values move.
void gaps_set_length(float *to, const float *from, Shape shape, int length);

// Interpolates linearly along the last axis, and holds the nearest value at either end. A line
// without any value stays as it is.
void gaps_interpolate(float *values, Shape shape);

// Replaces each gap by its channel's entry in `means`.
void gaps_fill(float *values, Shape shape, const float *means);

// Resamples a signal to a smaller length in place, linearly and from end to end.
void gaps_squeeze(float *values, Shape shape, int length);
