// Transforms tiles of a tensor to spectra and back. A real filter acts separately on the real and
// imaginary parts of a signal, so one complex transform carries two real tiles, one in each part.
#pragma once

#include "nn/cpu/bins.h"
#include "nn/cpu/kernels/fft.h"
#include "nn/cpu/tiling.h"

// Spectra are Complex [bins][pairs of tiles][f, −f][vectors of channels].
typedef struct {
    Tiling tiling;
    FftPlan fft;
    Bins bins;
    int positions, vectors;
    size_t bin_stride;
} Spectra;

// Tiles are numbered through all the cases.
typedef struct {
    int first, count;
    Complex *room; // for one tile
    Complex *spectra;
} Tiles;

typedef struct {
    const float *values;
    int channels;
    bool is_factor; // of ∂weight: conjugated, and without neighbours, so each position counts once
    float *totals;  // optional: each channel's sum is added here
} Source;

typedef struct {
    float *values;
    int channels;
    const float *bias; // optional
    bool accumulate;
} Target;

void VARIANT(spectra_from)(const Spectra *layout, Tiles tiles, Source source);

void VARIANT(spectra_to)(const Spectra *layout, Tiles tiles, Target target);
