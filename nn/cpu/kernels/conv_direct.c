// Direct convolution of any rank, dense or depthwise. The input's gradient is the same convolution
// with mirrored taps.
#include "nn/cpu/frame.h"
#include "nn/cpu/kernels/conv.h"
#include "nn/cpu/kernels/depthwise.h"
#include "nn/cpu/kernels/product.h"

typedef struct {
    bool depthwise;
    int in, out;
    Frame x, dy;
    size_t frame_count; // the scratch memory starts with a frame; padded rows of ∂y follow
} Direct;

static void multiply(const Direct *direct, Product product) {
    (direct->depthwise ? depthwise_product : VARIANT(product_compute))(product);
}

static void convolve(const Direct *direct, const Frame *frame, int columns, const Sweep *sweep) {
    Product product = {.rows = frame->positions,
                       .depths = frame->depths,
                       .depth_count = frame->depth_count,
                       .columns = columns,
                       .b = sweep->weights,
                       .c_stride = columns};
    memset(sweep->scratch, 0, frame->count * sizeof(float));
    for (int n = 0; n < sweep->cases; n += frame->cases) {
        int count = MIN(frame->cases, sweep->cases - n);
        size_t position = (size_t)n * frame->case_positions;
        product.a =
            frame_fill(frame, sweep->scratch, sweep->input + position * frame->channels, count);
        product.row_count = count * frame->case_positions;
        product.c = sweep->output + position * columns;
        product.initial = sweep->accumulate ? product.c : sweep->bias;
        product.initial_stride = sweep->accumulate ? product.c_stride : 0;
        multiply(direct, product);
    }
}

static void forward(const void *state, const Sweep *sweep) {
    const Direct *direct = state;
    convolve(direct, &direct->x, direct->out, sweep);
}

INLINE Vec take_row(const float *from, float *copy, size_t stride, int row, int columns,
                    int width) {
    Vec values = vec_get(from + (size_t)row * columns, width);
    if (copy)
        vec_store(copy + row * stride, values);
    return values;
}

// Adds rows of ∂y to the bias's sums. Unless `copy` is NULL, it gets those rows, padded.
static void take_rows(float *sums, float *copy, const float *rows, int count, int columns) {
    size_t stride = padded(columns);
    for (int column = 0; column < columns; column += LANES) {
        int width = vec_width(columns - column), row = 0;
        float *to = copy ? copy + column : NULL;
        Vec even = vec_load(sums + column), odd = {0};
        for (; row + 1 < count; row += 2) {
            even += take_row(rows + column, to, stride, row, columns, width);
            odd += take_row(rows + column, to, stride, row + 1, columns, width);
        }
        if (row < count)
            even += take_row(rows + column, to, stride, row, columns, width);
        vec_store(sums + column, even + odd);
    }
}

static void correlate(const Direct *direct, const Sweep *sweep) {
    const Frame *frame = &direct->x;
    size_t stride = padded(direct->out);
    Product product = {.rows = frame->depths,
                       .depths = frame->positions,
                       .row_count = frame->depth_count,
                       .columns = direct->depthwise ? direct->out : (int)stride,
                       .c = sweep->sums,
                       .c_stride = stride,
                       .initial = sweep->sums,
                       .initial_stride = stride};
    memset(sweep->sums, 0, sizeof(float) * stride * frame->depth_count);
    memset(sweep->scratch, 0, frame->count * sizeof(float));
    for (int n = 0; n < sweep->cases; n += frame->cases) {
        int count = MIN(frame->cases, sweep->cases - n);
        size_t position = (size_t)n * frame->case_positions;
        product.depth_count = count * frame->case_positions;
        product.a = frame_fill(frame, sweep->scratch, sweep->x + position * direct->in, count);
        const float *dy = sweep->input + position * direct->out;
        float *copy = direct->out % LANES ? sweep->scratch + direct->frame_count : NULL;
        take_rows(sweep->bias_sums, copy, dy, product.depth_count, direct->out);
        product.b = copy ? copy : dy;
        multiply(direct, product);
    }
}

static void backward(const void *state, const Sweep *sweep) {
    const Direct *direct = state;
    if (sweep->output)
        convolve(direct, &direct->dy, direct->in, sweep);
    if (sweep->sums)
        correlate(direct, sweep);
}

bool VARIANT(conv_direct)(Method *method, const ConvShape *shape, const Call *call, Pool *pool,
                          Error *error) {
    Direct *direct = POOL_NEW(pool, Direct, 1);
    *direct =
        (Direct){.depthwise = call->attributes->conv.depthwise, .in = shape->in, .out = shape->out};
    if (!frame_create(&direct->x, call->inputs[0].shape, shape->taps, false, direct->depthwise,
                      pool, error) ||
        (call->inputs[0].gradient && !frame_create(&direct->dy, call->output.shape, shape->taps,
                                                   true, direct->depthwise, pool, error)))
        return false;
    direct->frame_count = round_up(MAX(direct->x.count, direct->dy.count), CACHE_LINE);
    size_t padded_dy = padded(shape->out) * direct->x.cases * direct->x.case_positions;
    *method = (Method){.state = direct,
                       .scratch_count = direct->frame_count + padded_dy,
                       .forward = forward,
                       .backward = backward};
    return true;
}
