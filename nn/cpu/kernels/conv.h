// The ways to compute a convolution. Each is run by one thread, on its own cases.
#pragma once

#include "nn/cpu/conv_cost.h"
#include "nn/cpu/kernels/kernels.h"

// output = the convolution of input + bias, or + output. Backward, the input is ∂y and the output
// ∂x, and the weights' rows and columns are exchanged. Packed weights are
// [taps][rows][padded(columns)]; a depthwise filter has one row.
typedef struct {
    int cases;
    const float *input, *weights, *bias;
    float *output; // backward, NULL if it is not wanted
    bool accumulate;
    const float *x;          // backward
    float *sums, *bias_sums; // backward: ∂weight, packed, and ∂bias; NULL if they are not wanted
    float *scratch;
} Sweep;

typedef struct {
    void *state;
    size_t scratch_count;
    void (*forward)(const void *state, const Sweep *sweep);
    void (*backward)(const void *state, const Sweep *sweep);
} Method;

bool VARIANT(conv_direct)(Method *method, const ConvShape *shape, const Call *call, Pool *pool,
                          Error *error);

Method VARIANT(conv_fourier)(const ConvShape *shape, Shape tile_size, const Call *call, Pool *pool);
