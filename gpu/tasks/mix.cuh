// Weighted sums: of tensors of one shape, and of filters whose taps differ.
// From the sum's gradient G: ∂part = p·G, and ∂p = ⟨G, part⟩.
#pragma once

#include "gpu/tasks/block.cuh"

struct MixPart {
    const float *data;
    Target gradient;
    Weight weight;
};

// When filters are merged, each tap of the merged filter takes the place of a case.
struct Mix {
    Tiling tiling;
    const int *sources; // [taps][parts]: the tap's index in each filter, or -1; NULL for tensors
    float *y;
    const float *dy;
    float *products; // [blocks][parts]; may be NULL
    unsigned count;
    MixPart parts[MAX_PARTS]; // the table holds only `count` of them
};

// What a part gives to the block's tile.
struct Source {
    bool is_present;
    unsigned shift; // from the sum's index to the part's; it may wrap around
    float weight;
};

// All the parts' loads wait for memory together. It ends with a barrier.
FORMULA const Source *find_sources(const Mix &task, Block block) {
    Source *sources = block.table<Source>();
    const unsigned k = threadIdx.x;
    if (k < task.count) {
        const int n = static_cast<int>(block.n);
        const int own = task.sources ? task.sources[block.n * task.count + k] : n;
        sources[k] = {own >= 0, (own - n) * task.tiling.case_size, task.parts[k].weight.get()};
    }
    __syncthreads();
    return sources;
}

FORMULA void run(const Mix &task, Block block) {
    constexpr unsigned N = 4; // values that a thread has in hand
    const Source *sources = find_sources(task, block);
    const Range range = task.tiling.of(block);
    for (unsigned first = range.begin + threadIdx.x; first < range.end; first += N * THREADS) {
        float sums[N] = {};
#pragma unroll 2
        for (unsigned part = 0; part < task.count; part++) {
            const Source source = sources[part];
#pragma unroll
            for (unsigned k = 0, i = first; k < N; k++, i += THREADS)
                if (source.is_present && i < range.end)
                    sums[k] += source.weight * task.parts[part].data[i + source.shift];
        }
#pragma unroll
        for (unsigned k = 0, i = first; k < N; k++, i += THREADS)
            if (i < range.end)
                task.y[i] = sums[k];
    }
}

struct MixGradient : Mix {};

// A thread has the same elements of every part, since two parts may be the same tensor.
FORMULA void run(const MixGradient &task, Block block) {
    const Source *sources = find_sources(task, block);
    const float *dy = task.dy;
    float *products = task.products ? task.products + block.index * task.count : nullptr;
    for (unsigned k = 0; k < task.count; k++) {
        const Source source = sources[k];
        const MixPart part = task.parts[k];
        if (!source.is_present) {
            if (products && threadIdx.x == 0)
                products[k] = 0;
            continue;
        }
        float product[1] = {};
        visit<4>(
            task.tiling.of(block),
            [&](unsigned i) {
                return float3{dy[i], products ? part.data[i + source.shift] : 0,
                              part.gradient.before(i + source.shift)};
            },
            [&](unsigned i, float3 v) {
                product[0] += v.x * v.y;
                if (part.gradient.data)
                    part.gradient.data[i + source.shift] = v.z + source.weight * v.x;
            });
        if (products)
            sum_block(block, product, products + k);
    }
}

// The gradient of any mixture's probabilities, in one block.
struct ShareGradient {
    const float *products; // [rows][parts]: partial sums of each part's ⟨∂output, part⟩
    unsigned rows, parts, count;
    Target gradient;
    int shares[MAX_PARTS];
};

FORMULA void run(const ShareGradient &task, Block block) {
    float *totals = block.table<float>();
    const float *products = task.products;
    const unsigned parts = task.parts;
    sum_columns<1>(
        block, {0, task.rows}, {0, parts},
        [&](unsigned row, unsigned part, float *sum) { *sum += products[row * parts + part]; },
        [&](unsigned part, const float *sum) { totals[part] = *sum; });
    for (unsigned share = threadIdx.x; share < task.count; share += THREADS) {
        float sum = 0;
        for (unsigned part = 0; part < parts; part++)
            sum += task.shares[part] == static_cast<int>(share) ? totals[part] : 0;
        task.gradient.emit(share, sum);
    }
}
