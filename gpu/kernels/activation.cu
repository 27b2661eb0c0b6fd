// One activation, or a mixture of several.
#include "gpu/kernels/mixture.cuh"
#include "gpu/tasks/activation.cuh"

static bool prepare(Call *call, Pool *pool, Error *error) {
#define X(ID, name, exponential, ...) exponential,
    const Exponential exponentials[] = {ACTIVATIONS(X)};
#undef X
    const Tiles tiles = tiles_of(call->output.shape);
    const bool is_mixture = call->op == OP_MIX_ACTIVATIONS;
    Activate &task = create_state<Activate>(call, pool);
    task = {.tiling = tiles.values(),
            .x = call->inputs[0].data,
            .dy = call->output.gradient,
            .result = {call->output.data}};
    for (int part = 0; part < call_activation_count(call); part++) {
        Activation activation = call_activation(call, part);
        if (task.present >> activation & 1)
            return FAIL(error, "a mixture has %s twice", activation_names[activation]);
        task.weights[activation] = is_mixture ? mixture_weight(call, part) : Weight{nullptr, 1};
        task.present |= 1 << activation;
        task.needs |= 1 << exponentials[activation];
    }
    return !is_mixture || !mixture_probabilities(call).gradient ||
           call_allocate(call, task.products, size_t{tiles.blocks()} * ACTIVATION_COUNT, error);
}

static Access probabilities_of(const Call *call) {
    const Operand p = optional_input(call, 1);
    return all_of(p.data, count_of(p));
}

static void forward(const Call *call, const Queue *queue) {
    const Activate &task = state_of<Activate>(call);
    const Tiles tiles = tiles_of(call->output.shape);
    add_task(queue, task, tiles.grid, {tile_of(task.x, tiles), probabilities_of(call)},
             {tile_of(task.result.data, tiles)});
}

static void backward(const Call *call, const Queue *queue) {
    ActivateGradient task = {state_of<Activate>(call)};
    const Tiles tiles = tiles_of(call->output.shape);
    task.result = gradient_of(call->inputs[0]);
    add_task(
        queue, task, tiles.grid,
        {tile_of(task.x, tiles), tile_of(task.dy, tiles), probabilities_of(call)},
        {tile_of(task.result.data, tiles), block_of(task.products, ACTIVATION_COUNT, tiles.grid)});
    if (!task.products)
        return;
    int shares[ACTIVATION_COUNT];
    std::fill_n(shares, ACTIVATION_COUNT, WHOLE_SHARE);
    for (int part = 0; part < call_activation_count(call); part++)
        shares[call_activation(call, part)] = call->attributes->mixture.shares[part];
    mixture_add_gradient(call, queue, task.products, tiles.blocks(), ACTIVATION_COUNT, shares);
}

KERNEL(activation) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mix_activations) = {.prepare = prepare, .forward = forward, .backward = backward};
