// Weighted sums of tensors, and the merging of filters.
#include "gpu/kernels/mixture.cuh"
#include "gpu/tasks/mix.cuh"

#include <cstddef>

void mixture_add_gradient(const Call *call, const Queue *queue, const float *products,
                          unsigned rows, unsigned parts, const int *shares) {
    const Operand &p = mixture_probabilities(call);
    if (!p.gradient)
        return;
    ShareGradient task = {.products = products,
                          .rows = rows,
                          .parts = parts,
                          .count = count_of(p),
                          .gradient = gradient_of(p)};
    std::copy_n(shares, parts, task.shares);
    add_task(queue, task, {1, 1}, {all_of(products, size_t{rows} * parts)},
             {all_of(p.gradient, task.count)});
}

// Merged filters get small tiles, because they have few values and each value reads many parts.
static Tiles tiles_of(const Call *call) {
    if (call->op == OP_MIX)
        return tiles_of(call->output.shape);
    const Shape filter = call->inputs[0].shape;
    const unsigned of_tap = shape_count_from(filter, filter.rank - 2);
    return tiles_with(count_of(call->output) / of_tap, of_tap, 1, 4 * THREADS);
}

static const int *send_sources(const Call *call, Pool *pool, Error *error) {
    const Filter *filters = call->attributes->mixture.filters;
    int rank = call->inputs[0].shape.rank - 2, parts = call->attributes->mixture.parts;
    Taps merged = taps_of_filters(filters, parts, rank);
    pool_adopt(pool, merged.taps);
    int *sources = taps_sources(merged, filters, parts, rank);
    pool_adopt(pool, sources);
    return call_copy(call, sources, static_cast<size_t>(merged.count) * parts, error);
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    const Tiles tiles = tiles_of(call);
    Mix &mix = create_state<Mix>(call, pool);
    mix = {.tiling = tiles.values(),
           .sources = nullptr,
           .y = call->output.data,
           .dy = call->output.gradient,
           .products = nullptr,
           .count = static_cast<unsigned>(call->attributes->mixture.parts)};
    for (int i = 0; i < call->attributes->mixture.parts; i++)
        mix.parts[i] = {call->inputs[i].data, gradient_of(call->inputs[i]),
                        mixture_weight(call, i)};
    if (call->op == OP_MIX_FILTERS)
        mix.sources = send_sources(call, pool, error);
    return (call->op == OP_MIX || mix.sources) &&
           (!mixture_probabilities(call).gradient ||
            call_allocate(call, mix.products, size_t{tiles.blocks()} * mix.count, error));
}

static Access part_access(const Call *call, unsigned part, const float *memory) {
    return call->op == OP_MIX ? tile_of(memory, tiles_of(call))
                              : all_of(memory, count_of(call->inputs[part]));
}

static Accesses reads_of(const Call *call, bool has_parts) {
    const Operand &p = mixture_probabilities(call);
    Accesses reads = {all_of(p.data, count_of(p))};
    for (int i = 0; has_parts && i < call->attributes->mixture.parts; i++)
        reads.push_back(part_access(call, i, call->inputs[i].data));
    return reads;
}

static size_t bytes_of(const Mix &mix) {
    return offsetof(Mix, parts) + mix.count * sizeof(MixPart);
}

static void forward(const Call *call, const Queue *queue) {
    const Mix &mix = state_of<Mix>(call);
    const Tiles tiles = tiles_of(call);
    add_task(queue, mix, tiles.grid, reads_of(call, true), {tile_of(mix.y, tiles)}, bytes_of(mix));
}

static void backward(const Call *call, const Queue *queue) {
    const MixGradient mix = {state_of<Mix>(call)};
    const Tiles tiles = tiles_of(call);
    Accesses reads = reads_of(call, mix.products != nullptr);
    reads.push_back(tile_of(mix.dy, tiles));
    Accesses writes = {block_of(mix.products, mix.count, tiles.grid)};
    for (unsigned i = 0; i < mix.count; i++)
        writes.push_back(part_access(call, i, mix.parts[i].gradient.data));
    add_task(queue, mix, tiles.grid, reads, writes, bytes_of(mix));
    mixture_add_gradient(call, queue, mix.products, tiles.blocks(), mix.count,
                         call->attributes->mixture.shares);
}

KERNEL(mix) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mix_filters) = {.prepare = prepare, .forward = forward, .backward = backward};
