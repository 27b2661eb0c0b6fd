// Rounding to the steps of int8. Each thread finds the range by itself, so none waits for another.
#include "nn/cpu/kernels/kernels.h"

#define FORMULA static inline
#include "nn/formulas/round.h"

INLINE float step_of(const float *x, size_t count, size_t stride, bool is_weight) {
    float low = 0, high = 0;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (size_t i = 0; i < count; i++) {
        low = x[i * stride] < low ? x[i * stride] : low;
        high = x[i * stride] > high ? x[i * stride] : high;
    }
    return round_step(low, high, is_weight);
}

static void forward(const Call *call, const Team *team) {
    const float *x = call->inputs[0].data;
    float *y = call->output.data;
    size_t count = shape_count(call->output.shape), channels = call->attributes->rounding.channels;
    if (!channels) {
        float step = step_of(x, count, 1, false);
        Range range = team_share(team, count, CACHE_LINE);
#pragma omp simd
        for (size_t i = range.begin; i < range.end; i++)
            y[i] = round_to_step(x[i], step);
        return;
    }
    Range range = team_share(team, channels, CACHE_LINE);
    for (size_t c = range.begin; c < range.end; c++) {
        float step = step_of(x + c, count / channels, channels, true);
        for (size_t i = c; i < count; i += channels)
            y[i] = round_to_step(x[i], step);
    }
}

static void backward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0];
    Range range = team_share(team, shape_count(x->shape), CACHE_LINE);
    scale_into(x->gradient + range.begin, call->output.gradient + range.begin, 1,
               range.end - range.begin, x->accumulate);
}

KERNEL(round) = {.forward = forward, .backward = backward};
