// The frequency bins of a convolution by Fourier transform, and the phase of each tap in each bin.
// A real filter's response at −f is the conjugate of that at f, so the two frequencies share a bin.
#pragma once

#include "nn/cpu/fft_plan.h"
#include "nn/taps.h"

typedef struct {
    int bin;
    bool is_negative; // it is the second of its bin, and is kept conjugated
} Frequency;

typedef struct {
    Frequency *frequencies; // of each point that the transform leaves
    int count;
    int real_count;   // the first ones, where f is −f
    int half_taps;    // up to the centre; tap t mirrors the t-th from the end
    Rotation *phases; // [bins][half_taps]: exp(2πi·f·tap/n) / points
} Bins;

// `size` is the case's: taps that never land inside it get a phase of zero.
Bins bins_create(const FftPlan *fft, Shape tile_size, Taps taps, Shape size, Pool *pool);
