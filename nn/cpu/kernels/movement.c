// Copies in another order: flatten, transpose, and changes of layout.
#include "nn/cpu/kernels/kernels.h"
#include "nn/cpu/walk.h"

static bool prepare(Call *call, Pool *pool, Error *error) {
    Walk *walk = call->state = POOL_NEW(pool, Walk, 1);
    *walk = walk_movement(call);
    return true;
}

static void forward(const Call *call, const Team *team) {
    const Walk *walk = call->state;
    const float *x = call->inputs[0].data;
    float *y = call->output.data;
    Range range = team_share(team, shape_count(call->output.shape), CACHE_LINE);
    for (Span span = walk_begin(walk, range); span.count; walk_next(walk, &span))
        for (size_t i = 0; i < span.count; i++)
            y[span.begin + i] = x[span.at[0] + i * span.step[0]];
}

static void backward(const Call *call, const Team *team) {
    const Walk *walk = call->state;
    const Operand x = call->inputs[0];
    const float *dy = call->output.gradient;
    Range range = team_share(team, shape_count(call->output.shape), CACHE_LINE);
    for (Span span = walk_begin(walk, range); span.count; walk_next(walk, &span))
        for (size_t i = 0; i < span.count; i++)
            emit(&x, span.at[0] + i * span.step[0], dy[span.begin + i]);
}

KERNEL(flatten) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(transpose) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(relayout) = {.prepare = prepare, .forward = forward, .backward = backward};
