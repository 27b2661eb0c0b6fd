// What only training needs: gathering a batch, the optimiser, and noise on the logits.
#include "gpu/kernels/strided.cuh"
#include "gpu/tasks/training.cuh"

// The picks and the cases are uploads, which come before anything on the agenda.
void gpu_feed(const Queue *queue, const Feed *feed) {
    const unsigned positions = feed->size[0] * feed->size[1] * feed->size[2];
    const Tiles tiles = tiles_of(feed->count, positions, feed->length / positions);
    add_task(queue, Gather{tiles.values(), divisor_of(feed->size[MAX_SPATIAL - 1]), *feed},
             tiles.grid, {all_of(feed->means, tiles.row_size)}, {tile_of(feed->inputs, tiles)});
    if (feed->targets)
        add_map(queue, {feed->targets}, copy_of(feed->given_targets),
                {{feed->count * feed->target_length, {1, 1}}});
}

void gpu_scale(const Queue *queue, const Scale *scale) {
    if (scale->count)
        add_map(queue, {scale->y, scale->accumulate},
                {.a = scale->x, .b = scale->factor, .factor = 1, .multiplies = true},
                {{scale->count, {1, 1, 0}}});
}

void gpu_update(const Queue *queue, const Update *update) {
    static_assert(MAX_UPDATE_BLOCKS <= THREADS);
    const unsigned count = static_cast<unsigned>(update->count);
    const size_t per_block = round_up(divided_up(count, MAX_UPDATE_BLOCKS), 2 * THREADS);
    const Tiles tiles = count ? tiles_with(1, count, 1, per_block) : Tiles{{1, 1}};
    const SumSquares task = {.tiling = tiles.values(),
                             .blocks = tiles.blocks(),
                             .squares = queue->squares,
                             .update = *update};
    const Access gradient = all_of(update->gradient, count);
    const Access squares = all_of(task.squares, task.blocks);
    add_task(queue, task, tiles.grid, {gradient}, {squares});
    add_task(queue, Optimize{task}, tiles.grid, {gradient, squares, all_of(update->loss, 1)},
             {all_of(update->values, count), all_of(update->first_moment, count),
              all_of(update->second_moment, count), all_of(update->tally, 1)});
    gpu_muon(queue, update);
}

static void add_perturb(const Call *call, const Queue *queue, const float *dy, Target result) {
    const Perturb task = {.perturbation = perturbation_of(call),
                          .count = count_of(call->output),
                          .logits = call->inputs[0].data,
                          .dy = dy,
                          .result = result};
    add_task(queue, task, {1, 1},
             {all_of(task.logits, task.count), all_of(dy, task.count),
              all_of(task.perturbation.chance, CHANCE_COUNT)},
             {all_of(result.data, task.count)});
}

static void perturb_forward(const Call *call, const Queue *queue) {
    add_perturb(call, queue, nullptr, {call->output.data});
}

static void perturb_backward(const Call *call, const Queue *queue) {
    add_perturb(call, queue, call->output.gradient, gradient_of(call->inputs[0]));
}

KERNEL(perturb) = {.forward = perturb_forward, .backward = perturb_backward};
