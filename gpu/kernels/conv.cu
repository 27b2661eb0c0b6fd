#include "gpu/kernels/conv.cuh"

#include <cstdlib>

// A linear layer has no attributes, and counts as a filter of one tap.
static Taps taps_of(const Call *call) {
    const Filter single = {1, 1};
    return call->op == OP_GEMM
               ? taps_of_filters(&single, 1, 0)
               : taps_of_filters(call->attributes->conv.filters,
                                 call->attributes->conv.filter_count, call->output.shape.rank - 2);
}

// Counting from the last axis.
static int size_at(Shape shape, int back) {
    return back < shape.rank - 2 ? shape.dims[shape.rank - 1 - back] : 1;
}

static FilterOrder packed_order(const Conv &conv) {
    return {conv.in * conv.out, conv.out, 1};
}

// An exported model's convolutions stay in float32, so that it scores as it will elsewhere.
Conv conv_describe(const Call *call) {
    const Operand &x = call->inputs[0];
    const bool is_depthwise = call->op != OP_GEMM && call->attributes->conv.depthwise;
    const unsigned in = is_depthwise ? 1 : size_of(x, 1), out = size_of(call->output, 1);
    const unsigned taps = count_of(call->inputs[1]) / in / out;
    Conv conv = {.cases = size_of(x, 0),
                 .positions = count_of(call->output) / size_of(x, 0) / out,
                 .taps = taps,
                 .in = in,
                 .out = out,
                 .is_depthwise = is_depthwise,
                 .tf32 = options_of(call).tf32 && call->op == OP_TAP_CONV};
    conv.order = packed_order(conv);
    if (call->op == OP_CONV)
        conv.order = {1, taps, in * taps};
    if (call->op == OP_CONV_TRANSPOSE)
        conv.order = {1, out * taps, taps};
    conv.patches = {.x = x.data,
                    .taps = nullptr,
                    .tap_count = taps,
                    .channels = divisor_of(size_of(x, 1)),
                    .depth = divisor_of(size_at(x.shape, 2)),
                    .height = divisor_of(size_at(x.shape, 1)),
                    .width = divisor_of(size_at(x.shape, 0))};
    return conv;
}

// The taps, followed by their mirror images.
static const Offset *send_offsets(const Call *call, Error *error) {
    const Shape shape = call->output.shape;
    const Taps taps = taps_of(call);
    std::vector<Offset> offsets;
    for (int sign : {1, -1})
        for (const Tap *tap = taps.taps; tap < taps.taps + taps.count; tap++) {
            int along[MAX_SPATIAL] = {};
            int64_t rows = 0; // it matters only for a tap that can lie inside, and then it fits
            for (int axis = 0; axis < shape.rank - 2; axis++) {
                along[MAX_SPATIAL - (shape.rank - 2) + axis] = sign * tap->offsets[axis];
                rows = rows * shape.dims[2 + axis] + int64_t{sign} * tap->offsets[axis];
            }
            offsets.push_back({.depth = along[0],
                               .height = along[1],
                               .width = along[2],
                               .rows = static_cast<int>(rows)});
        }
    free(taps.taps);
    return call_copy(call, offsets.data(), offsets.size(), error);
}

static bool is_packed(const Call *call) {
    return call->op == OP_TAP_CONV || call->op == OP_GEMM;
}

// Splits the rows into shares for the weight's gradient. Each share is long enough to be worth a
// block, and there are enough of them to fill a card.
static Grid gradient_grid(const Conv &conv, unsigned *rows_per_share) {
    constexpr unsigned MIN_ROWS = 512, ENOUGH_BLOCKS = 256;
    const unsigned rows = conv.cases * conv.positions;
    const unsigned tiles = conv.is_depthwise ? conv.taps + 1
                                             : divided_up(conv.taps * conv.in + 1, CHUNK) *
                                                   divided_up(conv.out, CHUNK);
    *rows_per_share =
        round_up(std::max(divided_up(rows, divided_up(ENOUGH_BLOCKS, tiles)), MIN_ROWS), CHUNK);
    return {divided_up(rows, *rows_per_share), tiles};
}

static bool learns(const Call *call) {
    return call->inputs[1].gradient || optional_input(call, 2).gradient;
}

bool conv_prepare(Call *call, Pool *pool, Error *error) {
    Conv &conv = create_state<Conv>(call, pool) = conv_describe(call);
    conv.patches.taps = send_offsets(call, error);
    if (!conv.patches.taps)
        return false;
    conv.mirrored = conv.patches.taps + conv.taps;
    unsigned rows_per_share;
    const size_t shares = gradient_grid(conv, &rows_per_share).cases;
    return (is_packed(call) || call_allocate(call, conv.packed, conv.filter_count(), error)) &&
           (!call->inputs[0].gradient || conv.is_depthwise ||
            call_allocate(call, conv.transposed, conv.filter_count(), error)) &&
           (!learns(call) ||
            call_allocate(call, conv.partials, shares * (conv.filter_count() + conv.out), error));
}

// Fills in `task.rows`, and adds the task.
static void add_convolve(const Queue *queue, const Conv &conv, Convolve task) {
    const unsigned width = task.filter.stride;
    const Tiles tiles = tiles_of(conv.cases, conv.positions, width);
    const size_t inputs = size_t{conv.cases} * conv.positions * task.patches.channels.value;
    const Accesses reads = {case_of(task.patches.x, inputs, tiles.grid),
                            all_of(task.filter.data, conv.filter_count()),
                            all_of(task.bias, width)};
    task.rows = tiles.rows;
    if (conv.is_depthwise)
        add_task(queue, Depthwise{task}, tiles.grid, reads, {tile_of(task.y.data, tiles)});
    else
        add_task(queue, task, tiles.grid, reads, {tile_of(task.y.data, tiles)});
}

static Dense filter_of(const Call *call, const Conv &conv) {
    return {conv.packed ? conv.packed : call->inputs[1].data, conv.out};
}

void conv_forward(const Call *call, const Queue *queue) {
    const Conv &conv = state_of<Conv>(call);
    if (conv.packed)
        add_map(queue, {conv.packed}, copy_of(call->inputs[1].data),
                conv.filter_axes(packed_order(conv), conv.order));
    add_convolve(queue, conv,
                 {.rows = {},
                  .patches = conv.patches,
                  .filter = filter_of(call, conv),
                  .bias = optional_input(call, 2).data,
                  .y = {call->output.data},
                  .tf32 = conv.tf32});
}

static void add_input_gradient(const Call *call, const Queue *queue) {
    const Conv &conv = state_of<Conv>(call);
    Convolve task = {.rows = {},
                     .patches = conv.patches,
                     .filter = filter_of(call, conv),
                     .bias = nullptr,
                     .y = gradient_of(call->inputs[0]),
                     .tf32 = conv.tf32};
    task.patches.x = call->output.gradient;
    task.patches.taps = conv.mirrored;
    task.patches.channels = divisor_of(conv.out);
    if (conv.transposed) {
        add_map(queue, {conv.transposed}, copy_of(call->inputs[1].data),
                conv.filter_axes({conv.in * conv.out, 1, conv.in}, conv.order));
        task.filter = {conv.transposed, conv.in};
    }
    add_convolve(queue, conv, task);
}

static void add_filter_gradient(const Call *call, const Queue *queue) {
    const Conv &conv = state_of<Conv>(call);
    const Operand weight = call->inputs[1], bias = optional_input(call, 2);
    FilterGradient task = {.rows = conv.cases * conv.positions,
                           .rows_per_share = 0,
                           .patches = conv.patches,
                           .dy = {call->output.gradient, conv.out},
                           .partials = conv.partials,
                           .tf32 = conv.tf32};
    const Grid grid = gradient_grid(conv, &task.rows_per_share);
    const unsigned per_share = conv.filter_count() + conv.out;
    const Accesses reads = {all_of(conv.patches.x, count_of(call->inputs[0])),
                            all_of(task.dy.data, count_of(call->output))};
    const Access partials = all_of(conv.partials, size_t{grid.cases} * per_share);
    if (conv.is_depthwise)
        add_task(queue, DepthwiseGradient{task}, grid, reads, {partials});
    else
        add_task(queue, task, grid, reads, {partials});
    const Axis shares = {grid.cases, {0, per_share}};
    if (weight.gradient)
        add_reduce(queue, gradient_of(weight), copy_of(conv.partials),
                   conv.filter_axes(conv.order, packed_order(conv)), {shares});
    if (bias.gradient)
        add_reduce(queue, gradient_of(bias), copy_of(conv.partials + conv.filter_count()),
                   {{conv.out, {1, 1}}}, {shares});
}

void conv_backward(const Call *call, const Queue *queue) {
    if (call->inputs[0].gradient)
        add_input_gradient(call, queue);
    if (learns(call))
        add_filter_gradient(call, queue);
}
