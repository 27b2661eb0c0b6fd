// The ways to compute a convolution. Each is run by one thread, on its own cases.
#pragma once

#include "nn/cpu/conv_cost.h"
#include "nn/cpu/kernels/kernels.h"

// The floats in a row of packed weights, which are [taps][rows][padded(columns)]. A depthwise
// filter has one row.
static inline size_t padded(int columns) {
    return round_up(columns, LANES);
}

// Copies `count` rows of `columns` floats to padded ones.
static inline void pad_rows(float *to, const float *from, size_t count, int columns) {
    for (size_t row = 0; row < count; row++, from += columns)
        for (int column = 0; column < columns; column += LANES, to += LANES)
            vec_store(to, vec_get(from + column, vec_width(columns - column)));
}

// The arguments of one pass over a thread's cases. The forward pass computes output = conv(input) +
// bias, or adds conv(input) to the output. The backward pass is the same with ∂y as the input, ∂x
// as the output, and the weights' rows and columns exchanged.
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

// False unless the call is a depthwise filter of 3 to 9 taps on signals, without a bias.
bool VARIANT(conv_sliding)(Method *method, const ConvShape *shape, const Call *call, Pool *pool);

Method VARIANT(conv_fourier)(const ConvShape *shape, Shape tile_size, const Call *call, Pool *pool);
