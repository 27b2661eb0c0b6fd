// Max pooling, mean pooling, and their mixture.
#include "gpu/kernels/mixture.cuh"
#include "gpu/tasks/pool.cuh"

static Weight weight_of(const Call *call, int part) {
    if (call->op == OP_MIX_POOLS)
        return mixture_weight(call, part);
    return {nullptr, call->op == (part == PART_MAX ? OP_MAX_POOL : OP_AVERAGE_POOL) ? 1.f : 0};
}

// Counting from the last axis.
static PoolAxis axis_of(const Call *call, int back) {
    int axis = call->output.shape.rank - 3 - back;
    if (axis < 0)
        return {.in = divisor_of(1), .out = divisor_of(1), .stride = divisor_of(1), .window = 1};
    return {.in = divisor_of(size_of(call->inputs[0], 2 + axis)),
            .out = divisor_of(size_of(call->output, 2 + axis)),
            .stride = divisor_of(call_pool(call)->stride[axis]),
            .window = static_cast<unsigned>(call_pool(call)->window[axis])};
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    const Tiles tiles = tiles_of(call->output.shape);
    Pooling &p = create_state<Pooling>(call, pool);
    p = {.tiling = tiles.values(),
         .d = axis_of(call, 2),
         .h = axis_of(call, 1),
         .w = axis_of(call, 0),
         .channels = divisor_of(size_of(call->output, 1)),
         .of_max = weight_of(call, PART_MAX),
         .of_mean = weight_of(call, PART_MEAN),
         .x = call->inputs[0].data,
         .dy = call->output.gradient,
         .result = {call->output.data}};
    const bool needs_winners = p.of_max.is_present() && call->inputs[0].gradient;
    const bool needs_products = call->op == OP_MIX_POOLS && mixture_probabilities(call).gradient;
    return (!needs_winners || call_allocate(call, p.winners, count_of(call->output), error)) &&
           (!needs_products || call_allocate(call, p.products, size_t{2} * tiles.blocks(), error));
}

static void forward(const Call *call, const Queue *queue) {
    ScanWindows p = {state_of<Pooling>(call)};
    const Tiles tiles = tiles_of(call->output.shape);
    p.products = nullptr;
    add_task(
        queue, p, tiles.grid,
        {case_of(p.x, count_of(call->inputs[0]), tiles.grid), all_of(p.of_max), all_of(p.of_mean)},
        {tile_of(p.result.data, tiles), tile_of(p.winners, tiles)});
}

static void add_input_gradient(const Call *call, const Queue *queue) {
    PoolGradient p = {state_of<Pooling>(call)};
    const Tiles tiles = tiles_of(call->inputs[0].shape);
    const unsigned outputs = count_of(call->output);
    p.tiling = tiles.values();
    p.result = gradient_of(call->inputs[0]);
    add_task(queue, p, tiles.grid,
             {case_of(p.dy, outputs, tiles.grid), case_of(p.winners, outputs, tiles.grid),
              all_of(p.of_max), all_of(p.of_mean)},
             {tile_of(p.result.data, tiles)});
}

static void backward(const Call *call, const Queue *queue) {
    if (call->inputs[0].gradient)
        add_input_gradient(call, queue);
    const ScanWindows p = {state_of<Pooling>(call)};
    if (!p.products)
        return;
    const Tiles tiles = tiles_of(call->output.shape);
    // Declared as read from anywhere, ∂y keeps this out of the strand that the next layer waits
    // for.
    add_task(queue, p, tiles.grid,
             {all_of(p.x, count_of(call->inputs[0])), all_of(p.dy, count_of(call->output)),
              all_of(p.of_max), all_of(p.of_mean)},
             {block_of(p.products, 2, tiles.grid)});
    mixture_add_gradient(call, queue, p.products, tiles.blocks(), 2,
                         call->attributes->mixture.shares);
}

KERNEL(max_pool) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(average_pool) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mix_pools) = {.prepare = prepare, .forward = forward, .backward = backward};
