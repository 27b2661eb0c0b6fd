// Broadcast sums, differences and products; and copies in another order.
#include "gpu/kernels/strided.cuh"

extern "C" {
#include "nn/walk.h"
}

Axes axes_of(const std::vector<Axis> &axes) {
    Axes result = {};
    for (Axis axis : axes) {
        result.sizes[result.rank] = divisor_of(axis.size);
        result.strides[result.rank] = axis.stride;
        result.rank += axis.size > 1;
    }
    result.rank = std::max(result.rank, 1);
    return result;
}

static unsigned count_of(const std::vector<Axis> &axes) {
    size_t count = 1;
    for (Axis axis : axes)
        count *= axis.size;
    return static_cast<unsigned>(count);
}

// The last element along the axes, from `first`.
static Place last_of(const std::vector<Axis> &axes, Place first = {}) {
    for (Axis axis : axes)
        first = Axes::moved(first, axis.stride, static_cast<unsigned>(axis.size - 1));
    return first;
}

void add_map(const Queue *queue, Target y, Term term, const std::vector<Axis> &axes) {
    const Tiles tiles = tiles_with(1, count_of(axes), 1, 4 * THREADS);
    const Place last = last_of(axes);
    add_task(queue, Map{.tiling = tiles.values(), .y = y, .term = term, .axes = axes_of(axes)},
             tiles.grid, {all_of(term.a, last.a + 1), all_of(term.b, last.b + 1)},
             {all_of(y.data, last.y + 1)});
}

// The more terms a sum has, the more of a block's threads share it.
void add_reduce(const Queue *queue, Target y, Term term, const std::vector<Axis> &own,
                const std::vector<Axis> &repeats) {
    constexpr unsigned TERMS_PER_THREAD = 16, MIN_WIDTH = 8;
    unsigned width = THREADS;
    while (width > MIN_WIDTH && count_of(repeats) > THREADS / width * TERMS_PER_THREAD)
        width /= 2;
    const Tiles tiles = tiles_with(1, count_of(own), 1, width);
    const Place last = last_of(repeats, last_of(own));
    add_task(queue,
             Reduce{.tiling = tiles.values(),
                    .repeat_count = count_of(repeats),
                    .y = y,
                    .term = term,
                    .own = axes_of(own),
                    .repeats = axes_of(repeats)},
             tiles.grid, {all_of(term.a, last.a + 1), all_of(term.b, last.b + 1)},
             {all_of(y.data, last.y + 1)});
}

// A Walk's strides, as its output's and its inputs'.
enum Side { FIRST, SECOND, OUTPUT };

static unsigned stride_of(const Walk &walk, Side side, int axis) {
    return static_cast<unsigned>(side == OUTPUT ? shape_count_from(walk.shape, axis + 1)
                                                : walk.strides[side][axis]);
}

static std::vector<Axis> axes_along(const Walk &walk, Side y, Side a, Side b) {
    std::vector<Axis> axes;
    axes.reserve(walk.shape.rank);
    for (int axis = 0; axis < walk.shape.rank; axis++)
        axes.push_back(
            {static_cast<size_t>(walk.shape.dims[axis]),
             {stride_of(walk, y, axis), stride_of(walk, a, axis), stride_of(walk, b, axis)}});
    return axes;
}

// An input that is not broadcast lies as the output does.
static Access input_access(const Call *call, int side, const float *memory) {
    const Operand &x = call->inputs[side];
    return count_of(x) == count_of(call->output) ? tile_of(memory, tiles_of(call->output.shape))
                                                 : all_of(memory, count_of(x));
}

static void arithmetic_forward(const Call *call, const Queue *queue) {
    const Tiles tiles = tiles_of(call->output.shape);
    const Term term = {.a = call->inputs[0].data,
                       .b = call->inputs[1].data,
                       .factor = call->op == OP_SUB ? -1.f : 1,
                       .multiplies = call->op == OP_MUL};
    const Axes axes = axes_of(axes_along(walk_broadcast(call), OUTPUT, FIRST, SECOND));
    add_task(queue,
             Map{.tiling = tiles.values(), .y = {call->output.data}, .term = term, .axes = axes},
             tiles.grid, {input_access(call, 0, term.a), input_access(call, 1, term.b)},
             {tile_of(call->output.data, tiles)});
}

// An element of a broadcast input gets the sum over the axes along which it repeats.
static void side_backward(const Call *call, const Queue *queue, Side side, Side other) {
    const Operand &x = call->inputs[side];
    const Term term = {.a = call->output.gradient,
                       .b = call->op == OP_MUL ? call->inputs[other].data : nullptr,
                       .factor = call->op == OP_SUB && side == SECOND ? -1.f : 1,
                       .multiplies = true};
    const std::vector<Axis> axes = axes_along(walk_broadcast(call), side, OUTPUT, other);
    if (count_of(x) == count_of(call->output)) {
        const Tiles tiles = tiles_of(call->output.shape);
        add_task(
            queue,
            Map{.tiling = tiles.values(), .y = gradient_of(x), .term = term, .axes = axes_of(axes)},
            tiles.grid, {tile_of(term.a, tiles), input_access(call, other, term.b)},
            {tile_of(x.gradient, tiles)});
        return;
    }
    std::vector<Axis> own, repeats;
    for (Axis axis : axes)
        (axis.stride.y ? own : repeats).push_back(axis);
    add_reduce(queue, gradient_of(x), term, own, repeats);
}

static void arithmetic_backward(const Call *call, const Queue *queue) {
    if (call->inputs[FIRST].gradient)
        side_backward(call, queue, FIRST, SECOND);
    if (call->inputs[SECOND].gradient)
        side_backward(call, queue, SECOND, FIRST);
}

// Both passes go through the output in order.
static Access moved_access(const Call *call, const float *memory) {
    const Shape shape = call->output.shape;
    const bool keeps_cases =
        call->op != OP_TRANSPOSE || call->attributes->transpose.permutation[0] == 0;
    return keeps_cases ? case_of(memory, shape_count(shape), tiles_of(shape).grid)
                       : all_of(memory, shape_count(shape));
}

static void movement_forward(const Call *call, const Queue *queue) {
    const Tiles tiles = tiles_of(call->output.shape);
    const float *x = call->inputs[0].data;
    const Axes axes = axes_of(axes_along(walk_movement(call), OUTPUT, FIRST, SECOND));
    add_task(
        queue,
        Map{.tiling = tiles.values(), .y = {call->output.data}, .term = copy_of(x), .axes = axes},
        tiles.grid, {moved_access(call, x)}, {tile_of(call->output.data, tiles)});
}

static void movement_backward(const Call *call, const Queue *queue) {
    const Tiles tiles = tiles_of(call->output.shape);
    const Operand &x = call->inputs[0];
    const float *dy = call->output.gradient;
    const Axes axes = axes_of(axes_along(walk_movement(call), FIRST, OUTPUT, SECOND));
    add_task(queue,
             Map{.tiling = tiles.values(), .y = gradient_of(x), .term = copy_of(dy), .axes = axes},
             tiles.grid, {tile_of(dy, tiles)}, {moved_access(call, x.gradient)});
}

KERNEL(add) = {.forward = arithmetic_forward, .backward = arithmetic_backward};
KERNEL(sub) = {.forward = arithmetic_forward, .backward = arithmetic_backward};
KERNEL(mul) = {.forward = arithmetic_forward, .backward = arithmetic_backward};
KERNEL(flatten) = {.forward = movement_forward, .backward = movement_backward};
KERNEL(transpose) = {.forward = movement_forward, .backward = movement_backward};
KERNEL(relayout) = {.forward = movement_forward, .backward = movement_backward};
