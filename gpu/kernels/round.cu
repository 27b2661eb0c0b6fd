// Rounding to the steps of int8. Only the last part of a training has it, so it is not fused.
#include "gpu/kernels/launch.cuh"

#include "nn/formulas/round.h"

struct Extremes {
    float *lows, *highs; // by lane; lane j covers the values j, j + lanes, and so on
    float *steps;        // by channel
    unsigned channels, lanes;
};

static bool round_prepare(Call *call, Pool *pool, Error *error) {
    constexpr unsigned TENSOR_LANES = 1024;
    const unsigned given = call->attributes->rounding.channels;
    Extremes &own = create_state<Extremes>(call, pool);
    own.channels = given ? given : 1;
    own.lanes = given ? given : std::min(TENSOR_LANES, count_of(call->output));
    return call_allocate(call, own.lows, own.lanes, error) &&
           call_allocate(call, own.highs, own.lanes, error) &&
           call_allocate(call, own.steps, own.channels, error);
}

static void round_forward(const Call *call, const Queue *queue) {
    const Extremes own = state_of<Extremes>(call);
    const Operand x = call->inputs[0], y = call->output;
    const unsigned count = count_of(x);
    const bool is_weight = call->attributes->rounding.channels > 0;
    for_each(queue, own.lanes, [=] __device__(unsigned lane) {
        float low = 0, high = 0;
        for (unsigned i = lane; i < count; i += own.lanes) {
            low = fminf(low, x.data[i]);
            high = fmaxf(high, x.data[i]);
        }
        own.lows[lane] = low;
        own.highs[lane] = high;
    });
    for_each(queue, own.channels, [=] __device__(unsigned channel) {
        float low = 0, high = 0;
        for (unsigned lane = channel; lane < own.lanes; lane += own.channels) {
            low = fminf(low, own.lows[lane]);
            high = fmaxf(high, own.highs[lane]);
        }
        own.steps[channel] = round_step(low, high, is_weight);
    });
    for_each(queue, count, [=] __device__(unsigned i) {
        y.data[i] = round_to_step(x.data[i], own.steps[i % own.channels]);
    });
}

static void round_backward(const Call *call, const Queue *queue) {
    const Operand y = call->output;
    const Target dx = gradient_of(call->inputs[0]);
    for_each(queue, count_of(y), [=] __device__(unsigned i) { dx.emit(i, y.gradient[i]); });
}

KERNEL(round) = {.prepare = round_prepare, .forward = round_forward, .backward = round_backward};
