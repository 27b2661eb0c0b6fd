// Batch norm, instance norm, and their mixture. Both the forward and the backward pass first sum
// over each tile, and then apply one affine function for each case and channel. Only the step
// between those reads other blocks' sums.
#pragma once

#include "gpu/tasks/block.cuh"

using Real = float;
#include "nn/formulas/norm.h"

struct __align__(8) Spread {
    float mean, variance;
};

// What a tile was normalised with: m and r of its case, and μ and ρ of the batch.
struct __align__(16) Statistics {
    float mean, inverse, batch_mean, batch_inverse;
};

// Σ ∂y, Σ ∂y·(x − m), Σ ∂y·ρ·(x − μ) and Σ ∂y·r·(x − m).
struct __align__(16) GradientSums {
    float dy, centred, of_batch, of_instance;
};

// The channels of a block that sums over the batch. A card reads at least 32 bytes at a time.
constexpr unsigned STRIP = 8;

struct Norm {
    Tiling rows;
    unsigned cases, tiles, channels;
    Weight of_batch, of_instance;
    bool evaluates, tracks;
    // With few tiles, each block sums over the batch for itself, which saves a launch.
    bool has_few_tiles;
    const float *x, *scale, *shift, *dy;
    float *running_mean, *running_variance, *y;
    Target dx, dscale, dshift;

    Spread *tile_spreads;    // [cases][tiles][channels]
    Statistics *statistics;  // likewise
    GradientSums *tile_sums; // likewise
    Spread *batch_spreads;   // by channel
    GradientSums *batch_sums;
    float *products; // [channels][parts]: each part's ⟨∂y, part⟩

    __host__ METHOD bool measures_batch() const {
        return of_batch.is_present() && !evaluates;
    }
    METHOD NormWeights weights() const {
        float per_case = 1 / static_cast<float>(rows.case_size);
        return {.batch = of_batch.get(),
                .instance = of_instance.get(),
                .per_batch = evaluates ? 0 : per_case / static_cast<float>(cases),
                .per_case = per_case};
    }
    METHOD Range strip(unsigned first, unsigned width) const {
        return {first, MIN(first + width, channels)};
    }
    METHOD Range tiles_of(Range some_cases) const {
        return {some_cases.begin * tiles, some_cases.end * tiles};
    }
    // The thread's values of one channel in the block's tile.
    METHOD Range values_of(Block block, Lanes lanes, unsigned c) const {
        Range own = rows.of(block);
        return {(own.begin + lanes.row) * channels + c, own.end * channels};
    }
    METHOD Batch batch_of(Statistics statistics_of_tile, unsigned c) const {
        if (!of_batch.is_present())
            return {};
        return {.mean = statistics_of_tile.batch_mean,
                .variance = 0,
                .inverse = statistics_of_tile.batch_inverse,
                .scale = scale[c],
                .shift = shift[c]};
    }
};

FORMULA float inverse_deviation(float variance) {
    return 1 / sqrtf(variance + NORM_EPSILON);
}

// Sums are taken about a first value, so that a large mean does not swamp the variance.
FORMULA Spread spread_of(float origin, const float *sums, unsigned count) {
    float mean = sums[0] / static_cast<float>(count);
    float variance = sums[1] / static_cast<float>(count) - mean * mean;
    return {origin + mean, variance < 0 ? 0 : variance};
}

struct TileMoments : Norm {};

FORMULA void run(const TileMoments task, Block block) {
    const Range rows = task.rows.of(block);
    const float *first = task.x + rows.begin * task.channels;
    sum_columns<2>(
        block, rows, {0, task.channels},
        [&](unsigned row, unsigned c, float *sums) {
            float d = task.x[row * task.channels + c] - first[c];
            sums[0] += d;
            sums[1] += d * d;
        },
        [&](unsigned c, const float *sums) {
            task.tile_spreads[block.index * task.channels + c] =
                spread_of(first[c], sums, rows.end - rows.begin);
        });
}

// Calls finish(c, spread) with the mean and variance over some cases, from those of their tiles.
template <typename Finish>
FORMULA void pool_spreads(const Norm &norm, Block block, Range cases, Range channels,
                          Finish finish) {
    const Range tiles = norm.tiles_of(cases);
    const Spread *first = norm.tile_spreads + tiles.begin * norm.channels;
    sum_columns<2>(
        block, tiles, channels,
        [&](unsigned tile, unsigned c, float *sums) {
            const Spread own = norm.tile_spreads[tile * norm.channels + c];
            const unsigned left = norm.rows.case_size - tile % norm.tiles * norm.rows.tile_size;
            float d = own.mean - first[c].mean;
            float count = static_cast<float>(MIN(left, norm.rows.tile_size));
            sums[0] += count * d;
            sums[1] += count * (own.variance + d * d);
        },
        [&](unsigned c, const float *sums) {
            finish(c,
                   spread_of(first[c].mean, sums, (cases.end - cases.begin) * norm.rows.case_size));
        });
}

struct BatchMoments : Norm {};

// The running variance is unbiased, as in PyTorch.
FORMULA void run(const BatchMoments task, Block block) {
    const float count = static_cast<float>(task.cases * task.rows.case_size);
    pool_spreads(task, block, {0, task.cases}, task.strip(block.index * STRIP, STRIP),
                 [&](unsigned c, Spread batch) {
                     task.batch_spreads[c] = batch;
                     if (!task.tracks)
                         return;
                     float unbiased = batch.variance * count / fmaxf(count - 1, 1);
                     task.running_mean[c] += NORM_MOMENTUM * (batch.mean - task.running_mean[c]);
                     task.running_variance[c] +=
                         NORM_MOMENTUM * (unbiased - task.running_variance[c]);
                 });
}

// Calls pool(part, cases) for the parts that this block sums over for itself.
template <typename Pool> FORMULA void for_own_parts(const Norm &norm, Block block, Pool pool) {
#pragma unroll 1
    for (unsigned part = PART_BATCH; part <= PART_INSTANCE; part++)
        if (part == PART_BATCH ? norm.measures_batch() && norm.has_few_tiles
                               : norm.of_instance.is_present())
            pool(part, part == PART_BATCH ? Range{0, norm.cases} : Range{block.n, block.n + 1});
}

struct Normalize : Norm {};

// `pooled` has the thread's channel of what the block has pooled, as [parts][THREADS].
FORMULA Statistics statistics_of(const Norm &norm, const Spread *pooled, unsigned c) {
    Statistics s = {};
    if (norm.of_batch.is_present()) {
        Spread batch = norm.evaluates       ? Spread{norm.running_mean[c], norm.running_variance[c]}
                       : norm.has_few_tiles ? pooled[PART_BATCH * THREADS]
                                            : norm.batch_spreads[c];
        s = {.mean = batch.mean,
             .inverse = 0,
             .batch_mean = batch.mean,
             .batch_inverse = inverse_deviation(batch.variance)};
    }
    if (norm.of_instance.is_present()) {
        s.mean = pooled[PART_INSTANCE * THREADS].mean;
        s.inverse = inverse_deviation(pooled[PART_INSTANCE * THREADS].variance);
    }
    return s;
}

FORMULA void run(const Normalize task, Block block) {
    Spread *pooled = block.table<Spread>();
    const NormWeights weights = task.weights();
    for (unsigned first = 0; first < task.channels; first += THREADS) {
        const Range strip = task.strip(first, THREADS);
        for_own_parts(task, block, [&](unsigned part, Range cases) {
            pool_spreads(task, block, cases, strip, [&](unsigned c, Spread spread) {
                pooled[part * THREADS + c - first] = spread;
            });
        });
        const Lanes lanes(strip.end - first);
        const unsigned c = first + lanes.column;
        if (lanes.row >= lanes.rows)
            continue;
        const Statistics s = statistics_of(task, pooled + lanes.column, c);
        const Moments own = {s.mean};
        const Batch batch = task.batch_of(s, c);
        const Affine affine = norm_affine(weights, &own, &batch, s.inverse);
        visit<8>(
            task.values_of(block, lanes, c), lanes.rows * task.channels,
            [&](unsigned i) { return task.x[i]; },
            [&](unsigned i, float x) {
                task.y[i] = (x - affine.origin) * affine.slope + affine.offset;
            });
        if (lanes.row == 0)
            task.statistics[block.index * task.channels + c] = s;
    }
}

struct TileGradientSums : Norm {};

FORMULA void run(const TileGradientSums task, Block block) {
    const Statistics *statistics = task.statistics + block.index * task.channels;
    sum_columns<2>(
        block, task.rows.of(block), {0, task.channels},
        [&](unsigned row, unsigned c, float *sums) {
            const unsigned i = row * task.channels + c;
            sums[0] += task.dy[i];
            sums[1] += task.dy[i] * (task.x[i] - statistics[c].mean);
        },
        [&](unsigned c, const float *sums) {
            const Statistics s = statistics[c];
            task.tile_sums[block.index * task.channels + c] = {
                .dy = sums[0],
                .centred = sums[1],
                .of_batch = (sums[1] + (s.mean - s.batch_mean) * sums[0]) * s.batch_inverse,
                .of_instance = sums[1] * s.inverse};
        });
}

// Calls finish(c, sums) with the totals over some cases.
template <typename Finish>
FORMULA void pool_sums(const Norm &norm, Block block, Range cases, Range channels, Finish finish) {
    sum_columns<4>(
        block, norm.tiles_of(cases), channels,
        [&](unsigned tile, unsigned c, float *sums) {
            const GradientSums own = norm.tile_sums[tile * norm.channels + c];
            sums[0] += own.dy;
            sums[1] += own.centred;
            sums[2] += own.of_batch;
            sums[3] += own.of_instance;
        },
        [&](unsigned c, const float *sums) {
            finish(c, GradientSums{.dy = sums[0],
                                   .centred = sums[1],
                                   .of_batch = sums[2],
                                   .of_instance = sums[3]});
        });
}

struct BatchGradientSums : Norm {};

FORMULA void run(const BatchGradientSums task, Block block) {
    pool_sums(task, block, {0, task.cases}, task.strip(block.index * STRIP, STRIP),
              [&](unsigned c, GradientSums total) {
                  const float weight = task.of_batch.get();
                  task.products[2 * c + PART_BATCH] =
                      task.scale[c] * total.of_batch + task.shift[c] * total.dy;
                  task.products[2 * c + PART_INSTANCE] = total.of_instance;
                  task.batch_sums[c] = total;
                  if (task.dscale.data)
                      task.dscale.emit(c, weight * total.of_batch);
                  if (task.dshift.data)
                      task.dshift.emit(c, weight * total.dy);
              });
}

struct NormGradient : Norm {};

FORMULA Affine gradient_line_of(const Norm &norm, Block block, const GradientSums *pooled,
                                unsigned c) {
    const Statistics s = norm.statistics[block.index * norm.channels + c];
    GradientSums of_case = {}, of_batch = {};
    if (norm.of_instance.is_present())
        of_case = pooled[PART_INSTANCE * THREADS];
    if (norm.measures_batch())
        of_batch = norm.has_few_tiles ? pooled[PART_BATCH * THREADS] : norm.batch_sums[c];
    const Moments own = {
        .mean = s.mean, .variance = 0, .dy = of_case.dy, .dy_centred = of_case.centred};
    const BatchGradient total = {norm.batch_of(s, c), of_batch.dy, of_batch.of_batch};
    return norm_gradient_affine(norm.weights(), &own, &total, s.inverse);
}

FORMULA void run(const NormGradient task, Block block) {
    GradientSums *pooled = block.table<GradientSums>();
    for (unsigned first = 0; first < task.channels; first += THREADS) {
        const Range strip = task.strip(first, THREADS);
        for_own_parts(task, block, [&](unsigned part, Range cases) {
            pool_sums(task, block, cases, strip, [&](unsigned c, GradientSums sums) {
                pooled[part * THREADS + c - first] = sums;
            });
        });
        const Lanes lanes(strip.end - first);
        const unsigned c = first + lanes.column;
        if (lanes.row >= lanes.rows)
            continue;
        const Affine affine = gradient_line_of(task, block, pooled + lanes.column, c);
        visit<8>(
            task.values_of(block, lanes, c), lanes.rows * task.channels,
            [&](unsigned i) {
                return float3{task.x[i], task.dy[i], task.dx.before(i)};
            },
            [&](unsigned i, float3 v) {
                task.dx.data[i] =
                    v.z + (v.x - affine.origin) * affine.slope + affine.offset + affine.of_dy * v.y;
            });
    }
}
