// Broadcast sums, differences and products.
#include "nn/cpu/kernels/kernels.h"
#include "nn/cpu/walk.h"

static bool prepare(Call *call, Pool *pool, Error *error) {
    Walk *walk = call->state = POOL_NEW(pool, Walk, 1);
    *walk = walk_broadcast(call);
    return true;
}

INLINE Vec get_strided(const float *from, size_t step, size_t index, int width) {
    if (step <= 1)
        return step ? vec_get(from + index, width) : vec_all(*from);
    Vec v = {0};
    for (int lane = 0; lane < width; lane++)
        v[lane] = from[(index + lane) * step];
    return v;
}

INLINE Vec combine(Op op, Vec a, Vec b) {
    return op == OP_MUL ? a * b : op == OP_ADD ? a + b : a - b;
}

static void forward(const Call *call, const Team *team) {
    const Walk *walk = call->state;
    Op op = call->op;
    Range range = team_share(team, shape_count(call->output.shape), CACHE_LINE);
    for (Span span = walk_begin(walk, range); span.count; walk_next(walk, &span)) {
        const float *a = call->inputs[0].data + span.at[0], *b = call->inputs[1].data + span.at[1];
        float *y = call->output.data + span.begin;
        size_t i = 0;
        for (; span.step[0] == 1 && span.step[1] == 1 && i + LANES <= span.count; i += LANES)
            vec_store(y + i, combine(op, vec_load(a + i), vec_load(b + i)));
        for (; i < span.count; i += LANES) {
            int width = vec_width(span.count - i);
            Vec u = get_strided(a, span.step[0], i, width);
            Vec v = get_strided(b, span.step[1], i, width);
            vec_put(y + i, combine(op, u, v), width);
        }
    }
}

static void span_backward(const Call *call, const Span *span, int side, bool accumulate) {
    const float *dy = call->output.gradient + span->begin;
    const float *other = call->inputs[!side].data + span->at[!side];
    float *dx = call->inputs[side].gradient + span->at[side];
    size_t step = span->step[side], other_step = span->step[!side], count = span->count;
    bool is_product = call->op == OP_MUL;
    Vec sign = vec_all(call->op == OP_SUB && side == 1 ? -1 : 1), total = {0};
    for (size_t i = 0; i < count; i += LANES) {
        int width = vec_width(count - i);
        Vec g = vec_get(dy + i, width);
        g *= is_product ? get_strided(other, other_step, i, width) : sign;
        if (step == 1)
            vec_emit(dx + i, g, width, accumulate);
        else if (step == 0)
            total += g;
        else
            for (int lane = 0; lane < width; lane++)
                dx[(i + lane) * step] += g[lane];
    }
    if (step == 0)
        *dx += vec_sum(total);
}

static void side_backward(const Call *call, const Team *team, int side) {
    const Walk *walk = call->state;
    const Operand *x = &call->inputs[side];
    size_t count = shape_count(call->output.shape);
    Range range = team_share(team, count, CACHE_LINE);
    bool accumulate = x->accumulate;
    if (count == 1 || !shape_equal(x->shape, call->output.shape)) {
        // Many outputs add to one element of a broadcast input, so one thread takes them all.
        if (team->thread != 0)
            return;
        range = (Range){0, count};
        if (!accumulate)
            memset(x->gradient, 0, shape_count(x->shape) * sizeof(float));
        accumulate = true;
    }
    for (Span span = walk_begin(walk, range); span.count; walk_next(walk, &span))
        span_backward(call, &span, side, accumulate);
}

static void backward(const Call *call, const Team *team) {
    for (int side = 0; side < 2; side++)
        if (call->inputs[side].gradient)
            side_backward(call, team, side);
}

KERNEL(add) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(sub) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mul) = {.prepare = prepare, .forward = forward, .backward = backward};
