// Batch norm, instance norm, and their mixture.
#include "gpu/kernels/mixture.cuh"
#include "gpu/tasks/norm.cuh"

static Weight weight_of(const Call *call, int part) {
    if (call->op == OP_MIX_NORMS)
        return mixture_weight(call, part);
    return {nullptr, call->op == (part == PART_BATCH ? OP_BATCH_NORM : OP_INSTANCE_NORM) ? 1.f : 0};
}

static size_t tile_entries(const Norm &norm) {
    return size_t{norm.cases} * norm.tiles * norm.channels;
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    constexpr size_t FEW_ENTRIES = 8192;
    const Tiles tiles = tiles_of(call->output.shape);
    const Operand scale = optional_input(call, NORM_SCALE),
                  shift = optional_input(call, NORM_SHIFT);
    Norm &norm = create_state<Norm>(call, pool);
    norm = {.rows = tiles.rows,
            .cases = tiles.grid.cases,
            .tiles = tiles.grid.tiles,
            .channels = tiles.row_size,
            .of_batch = weight_of(call, PART_BATCH),
            .of_instance = weight_of(call, PART_INSTANCE),
            .evaluates = call->mode == MODE_EVALUATE,
            .tracks = call->mode == MODE_TRAIN,
            .has_few_tiles = size_t{tiles.blocks()} * tiles.row_size <= FEW_ENTRIES,
            .x = call->inputs[NORM_X].data,
            .scale = scale.data,
            .shift = shift.data,
            .dy = call->output.gradient,
            .running_mean = optional_input(call, NORM_RUNNING_MEAN).data,
            .running_variance = optional_input(call, NORM_RUNNING_VARIANCE).data,
            .y = call->output.data,
            .dx = gradient_of(call->inputs[NORM_X]),
            .dscale = gradient_of(scale),
            .dshift = gradient_of(shift)};
    return call_allocate(call, norm.tile_spreads, tile_entries(norm), error) &&
           call_allocate(call, norm.statistics, tile_entries(norm), error) &&
           call_allocate(call, norm.batch_spreads, norm.channels, error) &&
           (!norm.dy || (call_allocate(call, norm.tile_sums, tile_entries(norm), error) &&
                         call_allocate(call, norm.batch_sums, norm.channels, error) &&
                         call_allocate(call, norm.products, size_t{2} * norm.channels, error)));
}

static Grid strips_of(const Norm &norm) {
    return {1, divided_up(norm.channels, STRIP)};
}

// The memory that normalising reads beside the tensors: the parameters, and the sums of the tiles
// or of the batch.
template <typename Sums>
static Accesses line_reads(const Norm &norm, Grid grid, const Sums *of_tiles,
                           const Sums *of_batch) {
    Accesses reads = {all_of(norm.of_batch), all_of(norm.of_instance),
                      all_of(norm.scale, norm.channels), all_of(norm.shift, norm.channels)};
    if (norm.of_instance.is_present())
        reads.push_back(case_of(of_tiles, tile_entries(norm), grid));
    if (norm.measures_batch())
        reads.push_back(norm.has_few_tiles ? all_of(of_tiles, tile_entries(norm))
                                           : all_of(of_batch, norm.channels));
    return reads;
}

static void forward(const Call *call, const Queue *queue) {
    const Norm &norm = state_of<Norm>(call);
    const Tiles tiles = tiles_of(call->output.shape);
    const Access running_mean = all_of(norm.running_mean, norm.channels);
    const Access running_variance = all_of(norm.running_variance, norm.channels);
    if (norm.measures_batch() || norm.of_instance.is_present())
        add_task(queue, TileMoments{norm}, tiles.grid, {tile_of(norm.x, tiles)},
                 {block_of(norm.tile_spreads, norm.channels, tiles.grid)});
    if (norm.measures_batch() && (norm.tracks || !norm.has_few_tiles))
        add_task(queue, BatchMoments{norm}, strips_of(norm),
                 {all_of(norm.tile_spreads, tile_entries(norm))},
                 {all_of(norm.batch_spreads, norm.channels), running_mean, running_variance});
    Accesses reads = line_reads(norm, tiles.grid, norm.tile_spreads, norm.batch_spreads);
    reads.push_back(tile_of(norm.x, tiles));
    if (norm.evaluates)
        reads.insert(reads.end(), {running_mean, running_variance});
    add_task(queue, Normalize{norm}, tiles.grid, reads,
             {tile_of(norm.y, tiles), block_of(norm.statistics, norm.channels, tiles.grid)});
}

static void backward(const Call *call, const Queue *queue) {
    const Norm &norm = state_of<Norm>(call);
    const Tiles tiles = tiles_of(call->output.shape);
    const Accesses tensors = {tile_of(norm.x, tiles), tile_of(norm.dy, tiles),
                              block_of(norm.statistics, norm.channels, tiles.grid)};
    add_task(queue, TileGradientSums{norm}, tiles.grid, tensors,
             {block_of(norm.tile_sums, norm.channels, tiles.grid)});
    if (norm.of_batch.is_present())
        add_task(queue, BatchGradientSums{norm}, strips_of(norm),
                 {all_of(norm.tile_sums, tile_entries(norm)), all_of(norm.of_batch),
                  all_of(norm.scale, norm.channels), all_of(norm.shift, norm.channels)},
                 {all_of(norm.batch_sums, norm.channels),
                  all_of(norm.products, size_t{2} * norm.channels),
                  all_of(norm.dscale.data, norm.channels),
                  all_of(norm.dshift.data, norm.channels)});
    Accesses reads = line_reads(norm, tiles.grid, norm.tile_sums, norm.batch_sums);
    reads.insert(reads.end(), tensors.begin(), tensors.end());
    if (norm.dx.data)
        add_task(queue, NormGradient{norm}, tiles.grid, reads, {tile_of(norm.dx.data, tiles)});
    if (call->op == OP_MIX_NORMS)
        mixture_add_gradient(call, queue, norm.products, norm.channels, 2,
                             call->attributes->mixture.shares);
}

KERNEL(batch_norm) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(instance_norm) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mix_norms) = {.prepare = prepare, .forward = forward, .backward = backward};
