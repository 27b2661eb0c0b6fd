// Convolutions of any rank. Each thread takes whole cases, by the method that conv_cost.h chooses.
#include "nn/cpu/kernels/conv.h"

// A weight tensor seen as [taps][rows][columns], with any strides.
typedef struct {
    int taps, rows, columns;
    size_t tap_stride, row_stride, column_stride;
} Weights;

// A thread's scratch memory holds its part of ∂weight and ∂bias, the packed weights, and the
// method's own.
typedef struct {
    bool depthwise;
    Weights weights;
    Method method;
    size_t weights_at, method_at;
} Conv;

static size_t packed_count(Weights w) {
    return (size_t)w.taps * w.rows * padded(w.columns);
}

static Weights weights_of(const Call *call, int taps) {
    int in = call->inputs[0].shape.dims[1], out = call->output.shape.dims[1];
    bool taps_first = call->op == OP_TAP_CONV;
    if (call->attributes->conv.depthwise)
        return (Weights){.taps = taps,
                         .rows = 1,
                         .columns = out,
                         .tap_stride = taps_first ? out : 1,
                         .row_stride = 0,
                         .column_stride = taps_first ? 1 : taps};
    if (taps_first)
        return (Weights){.taps = taps,
                         .rows = in,
                         .columns = out,
                         .tap_stride = (size_t)in * out,
                         .row_stride = out,
                         .column_stride = 1};
    if (call->op == OP_CONV)
        return (Weights){.taps = taps,
                         .rows = in,
                         .columns = out,
                         .tap_stride = 1,
                         .row_stride = taps,
                         .column_stride = (size_t)in * taps};
    return (Weights){.taps = taps,
                     .rows = in,
                     .columns = out,
                     .tap_stride = 1,
                     .row_stride = (size_t)out * taps,
                     .column_stride = taps};
}

// The weights that take ∂y to ∂x.
static Weights reversed(const Conv *conv) {
    Weights w = conv->weights;
    return conv->depthwise ? w
                           : (Weights){.taps = w.taps,
                                       .rows = w.columns,
                                       .columns = w.rows,
                                       .tap_stride = w.tap_stride,
                                       .row_stride = w.column_stride,
                                       .column_stride = w.row_stride};
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    const ConvAttributes *attributes = &call->attributes->conv;
    Shape x = call->inputs[0].shape;
    ConvShape shape = {
        .size = shape_tail(x, 2),
        .cases = divide_up(x.dims[0], call->threads),
        .in = x.dims[1],
        .out = call->output.shape.dims[1],
        .taps = taps_of_filters(attributes->filters, attributes->filter_count, x.rank - 2)};
    pool_adopt(pool, shape.taps.taps);
    Conv *conv = call->state = POOL_NEW(pool, Conv, 1);
    conv->depthwise = attributes->depthwise;
    conv->weights = weights_of(call, shape.taps.count);
    // Cases that share a transform share its rounding errors. An exported model must not let one
    // case disturb another, so ONNX's own convolutions stay direct.
    bool has_choice = call->op == OP_TAP_CONV && !conv->depthwise;
    Shape tile_size = has_choice ? conv_choose_tile(&shape, LANES) : (Shape){0};
    if (tile_size.rank)
        conv->method = VARIANT(conv_fourier)(&shape, tile_size, call, pool);
    else if (!VARIANT(conv_sliding)(&conv->method, &shape, call, pool) &&
             !VARIANT(conv_direct)(&conv->method, &shape, call, pool, error))
        return false;
    size_t forward_count = packed_count(conv->weights),
           backward_count = packed_count(reversed(conv));
    conv->weights_at = round_up(forward_count + padded(shape.out), CACHE_LINE);
    conv->method_at = conv->weights_at + round_up(MAX(forward_count, backward_count), CACHE_LINE);
    call->scratch_count = conv->method_at + round_up(conv->method.scratch_count, CACHE_LINE);
    return true;
}

// Packs one tap whose columns are contiguous in the source, a square of vectors at a time.
static void pack_transposed(Weights w, const float *source, float *packed) {
    for (int row = 0; row < w.rows; row += LANES)
        for (int column = 0; column < w.columns; column += LANES) {
            int height = vec_width(w.rows - row), width = vec_width(w.columns - column);
            Vec square[LANES];
            UNROLLED_FOR (int i = 0; i < LANES; i++)
                square[i] = i < width
                                ? vec_get(source + (column + i) * w.column_stride + row, height)
                                : (Vec){0};
            vec_transpose(square);
            for (int i = 0; i < height; i++)
                vec_store(packed + (row + i) * padded(w.columns) + column, square[i]);
        }
}

static void pack_row(const float *source, size_t stride, int columns, float *packed) {
    for (int column = 0; column < columns; column += LANES) {
        int width = vec_width(columns - column);
        Vec v = {0};
        if (stride == 1)
            v = vec_get(source + column, width);
        else
            for (int lane = 0; lane < width; lane++)
                v[lane] = source[(column + lane) * stride];
        vec_store(packed + column, v);
    }
}

static const float *pack(Weights w, const float *source, float *packed) {
    size_t row_count = padded(w.columns), tap_count = w.rows * row_count;
    if (w.column_stride == 1 && (w.rows == 1 || w.row_stride == row_count) &&
        w.tap_stride == tap_count)
        return source;
    for (int tap = 0; tap < w.taps; tap++, source += w.tap_stride) {
        if (w.row_stride == 1 && w.column_stride != 1)
            pack_transposed(w, source, packed + tap * tap_count);
        else
            for (int row = 0; row < w.rows; row++)
                pack_row(source + row * w.row_stride, w.column_stride, w.columns,
                         packed + tap * tap_count + row * row_count);
    }
    return packed;
}

static void forward(const Call *call, const Team *team) {
    const Conv *conv = call->state;
    const Operand *x = &call->inputs[0], *y = &call->output;
    float *scratch = team_scratch(call, team->thread);
    Range cases = team_share(team, x->shape.dims[0], 1);
    Sweep sweep = {.cases = (int)(cases.end - cases.begin),
                   .input = x->data + cases.begin * shape_count_from(x->shape, 1),
                   .weights = pack(conv->weights, call->inputs[1].data, scratch + conv->weights_at),
                   .bias = optional_input(call, 2)->data,
                   .output = y->data + cases.begin * shape_count_from(y->shape, 1),
                   .scratch = scratch + conv->method_at};
    conv->method.forward(conv->method.state, &sweep);
}

static void sweep_backward(const Call *call, const Team *team, bool wants_sums) {
    const Conv *conv = call->state;
    const Operand *x = &call->inputs[0], *y = &call->output;
    float *scratch = team_scratch(call, team->thread);
    Range cases = team_share(team, x->shape.dims[0], 1);
    size_t x_at = cases.begin * shape_count_from(x->shape, 1);
    Sweep sweep = {.cases = (int)(cases.end - cases.begin),
                   .input = y->gradient + cases.begin * shape_count_from(y->shape, 1),
                   .accumulate = x->accumulate,
                   .x = x->data + x_at,
                   .scratch = scratch + conv->method_at};
    if (x->gradient) {
        sweep.weights = pack(reversed(conv), call->inputs[1].data, scratch + conv->weights_at);
        sweep.output = x->gradient + x_at;
    }
    if (wants_sums) {
        sweep.sums = scratch;
        sweep.bias_sums = scratch + packed_count(conv->weights);
        memset(sweep.bias_sums, 0, padded(conv->weights.columns) * sizeof(float));
    }
    if (sweep.cases > 0)
        conv->method.backward(conv->method.state, &sweep);
    else
        memset(scratch, 0, conv->weights_at * sizeof(float));
}

// Adds up one packed row from every thread's scratch, into a row of a gradient.
static void emit_row(const Call *call, const Team *team, size_t packed_at, const Operand *target,
                     size_t at, size_t stride) {
    int columns = call->output.shape.dims[1];
    for (int column = 0; column < columns; column += LANES) {
        int width = vec_width(columns - column);
        Vec sum = {0};
        for (int thread = 0; thread < team->threads; thread++)
            sum += vec_load(team_scratch(call, thread) + packed_at + column);
        if (stride == 1)
            vec_emit(target->gradient + at + column, sum, width, target->accumulate);
        else
            for (int lane = 0; lane < width; lane++)
                emit(target, at + (column + lane) * stride, sum[lane]);
    }
}

static void backward(const Call *call, const Team *team) {
    const Conv *conv = call->state;
    const Operand *weight = &call->inputs[1], *bias = optional_input(call, 2);
    bool wants_sums = weight->gradient || bias->gradient;
    sweep_backward(call, team, wants_sums);
    if (!wants_sums)
        return;
    team_wait(team);
    Weights w = conv->weights;
    Range taps = team_share(team, w.taps, 1);
    for (size_t tap = taps.begin; weight->gradient && tap < taps.end; tap++)
        for (int row = 0; row < w.rows; row++)
            emit_row(call, team, (tap * w.rows + row) * padded(w.columns), weight,
                     tap * w.tap_stride + row * w.row_stride, w.column_stride);
    if (bias->gradient && team->thread == 0)
        emit_row(call, team, packed_count(w), bias, 0, 1);
}

KERNEL(conv) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(conv_transpose) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(tap_conv) = {.prepare = prepare, .forward = forward, .backward = backward};
