// What every task is made of: its block's place in the work, loops that keep several loads in
// flight, and sums. Sums are taken in an order that depends on the shapes alone, with no atomics,
// so every run gives the same bytes.
#pragma once

#include <cuda_runtime.h>
#include <cudnn.h>

#include <cmath>
#include <cstring>

extern "C" {
#include "base/numbers.h"
#include "gpu/tasks.h"
#include "nn/backend.h"
}

#define FORMULA static __device__ __forceinline__
#define METHOD __device__ __forceinline__

constexpr unsigned THREADS = BLOCK_THREADS;
constexpr unsigned WORKSPACE_FLOATS = 2 * 64 * 72; // see product.cuh
constexpr unsigned MAX_SUMS = ACTIVATION_COUNT;

struct Block {
    unsigned index, n, tile; // it has one tile of case n
    float *workspace;        // shared memory, which holds nothing from one task to the next

    // The part of the workspace that sum_columns leaves alone.
    template <typename T> METHOD T *table() const {
        return reinterpret_cast<T *>(workspace + MAX_SUMS * THREADS);
    }
};

struct Range {
    unsigned begin, end;
};

// Cuts each case into tiles, of values or of positions.
struct Tiling {
    unsigned case_size, tile_size;

    METHOD Range of(Block block) const {
        unsigned begin = block.n * case_size + block.tile * tile_size;
        return {begin, MIN(begin + tile_size, (block.n + 1) * case_size)};
    }
};

// Divides numbers below 2^31 by a multiplication, since a card has no instruction for it.
struct Divisor {
    unsigned value, multiplier, shift;

    // Leaves the quotient in `number`, and gives the remainder.
    METHOD unsigned split(unsigned &number) const {
        unsigned quotient = (__umulhi(number, multiplier) + number) >> shift;
        unsigned remainder = number - quotient * value;
        number = quotient;
        return remainder;
    }
};

// Where results go: they replace what is there, or add to it.
struct Target {
    float *data; // NULL if they are not wanted
    bool accumulate;

    METHOD float before(size_t i) const {
        return accumulate ? data[i] : 0;
    }
    METHOD void emit(size_t i, float value) const {
        data[i] = before(i) + value;
    }
};

// One part's weight in a mixture: a probability on the card, or else a constant.
struct Weight {
    const float *probability;
    float constant;

    METHOD float get() const {
        return probability ? *probability : constant;
    }
    __host__ METHOD bool is_present() const {
        return constant != 0;
    }
};

// Calls store(i, load(i)) for every `stride`th i of a range. The compiler cannot move a load ahead
// of a store, so N loads are made first, and then wait for memory together.
template <int N, typename Load, typename Store>
FORMULA void visit(Range range, unsigned stride, Load load, Store store) {
    for (unsigned i = range.begin; i < range.end; i += N * stride) {
        decltype(load(i)) loaded[N] = {};
#pragma unroll
        for (unsigned k = 0; k < N; k++)
            if (i + k * stride < range.end)
                loaded[k] = load(i + k * stride);
#pragma unroll
        for (unsigned k = 0; k < N; k++)
            if (i + k * stride < range.end)
                store(i + k * stride, loaded[k]);
    }
}

// The same, with the range shared out among the block's threads.
template <int N, typename Load, typename Store>
FORMULA void visit(Range range, Load load, Store store) {
    visit<N>({range.begin + threadIdx.x, range.end}, THREADS, load, store);
}

// The block's threads as rows of `width`. Those beyond the last whole row are idle.
struct Lanes {
    unsigned width, rows, row, column;

    METHOD explicit Lanes(unsigned columns)
        : width(MIN(columns, THREADS)), rows(THREADS / width), row(threadIdx.x / width),
          column(threadIdx.x - row * width) {
    }
};

// Leaves the totals of each column's N sums in its first row. It is a barrier, and another must
// come before the workspace is used again.
template <int N> FORMULA void add_lanes(Block block, Lanes lanes, float (&sums)[N]) {
    static_assert(N <= MAX_SUMS);
    constexpr unsigned FOLDED_ROWS = 16;
    float *parts = block.workspace;
    const unsigned thread = threadIdx.x;
    auto keep = [&] {
#pragma unroll
        for (unsigned k = 0; k < N; k++)
            parts[k * THREADS + thread] = sums[k];
    };
    auto gather = [&](unsigned step, unsigned rows) {
        for (unsigned row = lanes.row + step; lanes.row < step && row < rows; row += step)
#pragma unroll
            for (unsigned k = 0; k < N; k++)
                sums[k] += parts[k * THREADS + row * lanes.width + lanes.column];
    };
    keep();
    __syncthreads(); // every thread's sums are there
    if (lanes.rows > FOLDED_ROWS) {
        gather(FOLDED_ROWS, lanes.rows);
        if (lanes.row < FOLDED_ROWS)
            keep();
        __syncthreads(); // and now those of the folded rows
    }
    gather(1, MIN(lanes.rows, FOLDED_ROWS));
}

// For each column: add(row, column, sums) adds a row's terms to N sums, and finish(column, sums)
// takes their totals. It ends with a barrier.
template <int N, typename Add, typename Finish>
FORMULA void sum_columns(Block block, Range rows, Range columns, Add add, Finish finish) {
    const Lanes lanes(columns.end - columns.begin);
    for (unsigned first = columns.begin; first < columns.end; first += lanes.width) {
        const unsigned column = first + lanes.column;
        float sums[N] = {};
        if (column < columns.end && lanes.row < lanes.rows)
#pragma unroll 4
            for (unsigned row = rows.begin + lanes.row; row < rows.end; row += lanes.rows)
                add(row, column, sums);
        add_lanes(block, lanes, sums);
        if (column < columns.end && lanes.row == 0)
            finish(column, sums);
        __syncthreads();
    }
}

// Writes the totals of every thread's N sums. It ends with a barrier.
template <int N> FORMULA void sum_block(Block block, float (&sums)[N], float *totals) {
    add_lanes(block, Lanes(1), sums);
    if (threadIdx.x == 0)
#pragma unroll
        for (unsigned k = 0; k < N; k++)
            totals[k] = sums[k];
    __syncthreads();
}
