// The passes of an in-place Fourier transform of any rank. The spectrum is left in digit-reversed
// order, because the order does not matter when spectra are multiplied point by point.
#pragma once

#include "base/memory.h"
#include "nn/shape.h"

// X(radix), in order of preference.
#define FFT_RADICES(X) X(4) X(6) X(8) X(5) X(3) X(7) X(2)
enum { MAX_RADIX = 8, MAX_FFT_PASSES = 12 };

typedef struct {
    float cosine, sine;
} Rotation;

// Butterflies on `radix` points that lie `leg` apart.
typedef struct {
    int radix, leg;
    Rotation *twiddles; // [leg][radix − 1]; NULL where all are 1
} FftPass;

typedef struct {
    int points, pass_count;
    FftPass passes[MAX_FFT_PASSES];
    int (*frequencies)[MAX_SPATIAL]; // of each point of the spectrum
} FftPlan;

// The passes that one axis takes; negative if its length is no product of the radices.
int fft_count_passes(int length);

FftPlan fft_plan(Shape size, Pool *pool);
