// What only training needs: gathering a batch, the optimiser, and noise on the logits.
#pragma once

#include "gpu/tasks/block.cuh"

#include "nn/formulas/feed.h"
#include "nn/formulas/perturb.h"
#include "nn/formulas/update.h"

struct Gather {
    Tiling tiling;
    Divisor width;
    Feed feed;
};

FORMULA void run(const Gather task, Block block) {
    Pick *pick = block.table<Pick>();
    if (threadIdx.x == 0)
        *pick = task.feed.picks[block.n];
    __syncthreads();
    visit<2>(
        task.tiling.of(block),
        [&](unsigned i) {
            unsigned at = i - block.n * task.tiling.case_size;
            if (!pick->is_distorted)
                return pick->values[at];
            const unsigned x = task.width.split(at);
            return feed_distorted(&task.feed, pick, static_cast<int>(at), static_cast<int>(x));
        },
        [&](unsigned i, float value) { task.feed.inputs[i] = value; });
}

// Clipping needs the norm of the whole gradient, so each block first sums the squares of its tile.
struct SumSquares {
    Tiling tiling;
    unsigned blocks;
    float *squares; // by block
    Update update;
};

FORMULA void run(const SumSquares task, Block block) {
    float sum[1] = {};
    visit<4>(
        task.tiling.of(block), [&](unsigned i) { return task.update.gradient[i]; },
        [&](unsigned, float gradient) { sum[0] += gradient * gradient; });
    sum_block(block, sum, task.squares + block.index);
}

struct Optimize : SumSquares {};

FORMULA void run(const Optimize task, Block block) {
    const Update &update = task.update;
    const Rates rates = *update.rates;
    float sum[1] = {threadIdx.x < task.blocks ? task.squares[threadIdx.x] : 0};
    sum_block(block, sum, block.table<float>());
    const float norm = sqrtf(*block.table<float>()), clipping = update_clipping(&update, norm);
    const Range range = task.tiling.of(block);
    for (unsigned i = range.begin + threadIdx.x; i < range.end; i += THREADS)
        if (update.kind == OPTIMIZER_SGD)
            update_sgd(&update, &rates, clipping, i);
        else if (i < update.matrix_values)
            update_muon_direction(&update, clipping, i);
        else
            update_adamw(&update, &rates, clipping, i);
    if (block.index == 0 && threadIdx.x == 0)
        update_tally(&update, norm);
}

// In one block.
struct Perturb {
    Perturbation perturbation;
    unsigned count;
    const float *logits, *dy; // the second is NULL in the forward pass
    Target result;
};

FORMULA void run(const Perturb task, Block) {
    for (unsigned i = threadIdx.x; i < task.count; i += THREADS) {
        const Perturbed perturbed = perturb(task.perturbation, task.logits[i], i);
        task.result.emit(i, task.dy ? task.dy[i] * perturbed.slope : perturbed.value);
    }
}
