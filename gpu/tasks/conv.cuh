// Convolution over a list of taps, so that a merged filter costs only the taps that it has, at any
// dilations. A row is a position of a case. With P the patches, which are never stored:
//
//     y = P(x)·W + b        ∂x = P(∂y)·Wᵀ, with the taps mirrored        ∂W = P(x)ᵀ·∂y
#pragma once

#include "gpu/tasks/product.cuh"

// The offset from a position to one of its taps.
struct __align__(16) Offset {
    int depth, height, width, rows;
};

// Row-major.
struct Dense {
    const float *data;
    unsigned stride;

    METHOD Quads fetch(Range rows, Range columns) const {
        Quads quads = {};
        const unsigned column = columns.begin + Quads::column();
#pragma unroll
        for (unsigned k = 0; k < 4; k++) {
            const unsigned row = rows.begin + Quads::row(k);
            if (row >= rows.end || column >= columns.end)
                continue;
            const float *at = data + row * stride + column;
            if (stride % 4 == 0)
                quads.of_row[k] = *reinterpret_cast<const float4 *>(at);
            else
                quads.of_row[k] = {at[0], column + 1 < stride ? at[1] : 0,
                                   column + 2 < stride ? at[2] : 0,
                                   column + 3 < stride ? at[3] : 0};
        }
        return quads;
    }
};

// The matrix of patches, as in im2col. A row holds every channel at every tap, and then a 1, which
// makes ∂b one more row of ∂W. Data of a lower rank has a depth, or a depth and height, of 1.
struct Patches {
    const float *x;
    const Offset *taps;
    unsigned tap_count;
    Divisor channels, depth, height, width;

    METHOD unsigned columns() const {
        return tap_count * channels.value;
    }

    METHOD Offset locate(unsigned row) const {
        Offset place = {.depth = 0, .height = 0, .width = 0, .rows = static_cast<int>(row)};
        place.width = static_cast<int>(width.split(row));
        place.height = static_cast<int>(height.split(row));
        place.depth = static_cast<int>(depth.split(row));
        return place;
    }

    // A place before the start wraps around to a large number.
    METHOD bool is_inside(Offset place, Offset tap) const {
        return static_cast<unsigned>(place.width + tap.width) < width.value &&
               static_cast<unsigned>(place.height + tap.height) < height.value &&
               static_cast<unsigned>(place.depth + tap.depth) < depth.value;
    }

    METHOD const float *address(Offset place, Offset tap, unsigned channel) const {
        return x + (place.rows + tap.rows) * channels.value + channel;
    }

    // Calls load(quad, address) for each of the thread's rows that has a value in that column.
    template <typename Load>
    METHOD void fetch_column(Quads &quads, Range rows, unsigned column, Load load) const {
        if (column >= columns())
            return;
        const unsigned channel = channels.split(column);
        const Offset tap = taps[column];
#pragma unroll
        for (unsigned k = 0; k < 4; k++) {
            const unsigned row = rows.begin + Quads::row(k);
            const Offset place = locate(row);
            if (row < rows.end && is_inside(place, tap))
                load(quads.of_row[k], address(place, tap, channel));
        }
    }

    METHOD Quads fetch(Range rows, Range wanted) const {
        const unsigned first = wanted.begin + Quads::column(), to_one = columns() - first;
        const float4 ones = {to_one == 0 ? 1.f : 0, to_one == 1 ? 1.f : 0, to_one == 2 ? 1.f : 0,
                             to_one == 3 ? 1.f : 0};
        Quads quads = {{ones, ones, ones, ones}};
        if (channels.value % 4 == 0) {
            fetch_column(quads, rows, first, [](float4 &quad, const float *at) {
                quad = *reinterpret_cast<const float4 *>(at);
            });
            return quads;
        }
        fetch_column(quads, rows, first, [](float4 &quad, const float *at) { quad.x = *at; });
        fetch_column(quads, rows, first + 1, [](float4 &quad, const float *at) { quad.y = *at; });
        fetch_column(quads, rows, first + 2, [](float4 &quad, const float *at) { quad.z = *at; });
        fetch_column(quads, rows, first + 3, [](float4 &quad, const float *at) { quad.w = *at; });
        return quads;
    }
};

FORMULA Range chunk_at(unsigned begin, unsigned end) {
    return {begin, MIN(begin + CHUNK, end)};
}

// For y and for ∂x.
struct Convolve {
    Tiling rows;
    Patches patches;
    Dense filter;      // [taps][in][out]
    const float *bias; // may be NULL
    Target y;
    bool tf32;
};

FORMULA void run(const Convolve &task, Block block) {
    const Range rows = task.rows.of(block);
    const unsigned out = task.filter.stride;
    for (unsigned row = rows.begin; row < rows.end; row += CHUNK)
        for (unsigned column = 0; column < out; column += CHUNK)
            multiply_tile<false>(block, task.patches, task.filter, {0, task.patches.columns()},
                                 task.tf32,
                                 {.c = task.y,
                                  .bias = task.bias,
                                  .stride = out,
                                  .rows = chunk_at(row, rows.end),
                                  .columns = chunk_at(column, out)});
}

// The rows are split into shares, which take the place of the grid's cases. A block sums one tile
// of ∂W over its share.
struct FilterGradient {
    unsigned rows, rows_per_share;
    Patches patches;
    Dense dy;
    float *partials; // [shares][taps · in + 1][out]
    bool tf32;

    METHOD Range share_of(Block block) const {
        return {block.n * rows_per_share, MIN((block.n + 1) * rows_per_share, rows)};
    }
};

FORMULA void run(const FilterGradient &task, Block block) {
    const unsigned height = task.patches.columns() + 1, out = task.dy.stride;
    const unsigned across = (out + CHUNK - 1) / CHUNK;
    multiply_tile<true>(block, task.patches, task.dy, task.share_of(block), task.tf32,
                        {.c = {task.partials + size_t{block.n} * height * out},
                         .bias = nullptr,
                         .stride = out,
                         .rows = chunk_at(block.tile / across * CHUNK, height),
                         .columns = chunk_at(block.tile % across * CHUNK, out)});
}

// With a filter for each channel, [taps][channels], there is no product to share.
struct Depthwise : Convolve {};

FORMULA void run(const Depthwise task, Block block) {
    constexpr unsigned N = 4; // values that a thread has in hand
    const Patches &p = task.patches;
    const Range rows = task.rows.of(block);
    const unsigned channels = p.channels.value, end = rows.end * channels;
    for (unsigned first = rows.begin * channels + threadIdx.x; first < end; first += N * THREADS) {
        Offset places[N];
        unsigned channel[N];
        float sums[N];
#pragma unroll
        for (unsigned k = 0; k < N; k++) {
            unsigned i = first + k * THREADS < end ? first + k * THREADS : first;
            sums[k] = task.y.before(i);
            channel[k] = p.channels.split(i);
            places[k] = p.locate(i);
            sums[k] += task.bias ? task.bias[channel[k]] : 0;
        }
        for (unsigned t = 0; t < p.tap_count; t++) {
            const Offset tap = p.taps[t];
#pragma unroll
            for (unsigned k = 0; k < N; k++)
                if (p.is_inside(places[k], tap))
                    sums[k] += *p.address(places[k], tap, channel[k]) *
                               task.filter.data[t * channels + channel[k]];
        }
#pragma unroll
        for (unsigned k = 0; k < N; k++)
            if (first + k * THREADS < end)
                task.y.data[first + k * THREADS] = sums[k];
    }
}

// A block has one tap, or else the bias. The partials are [shares][taps + 1][channels].
struct DepthwiseGradient : FilterGradient {};

FORMULA void run(const DepthwiseGradient task, Block block) {
    const Patches &p = task.patches;
    const unsigned channels = p.channels.value;
    const bool is_bias = block.tile == p.tap_count;
    const Offset tap = is_bias ? Offset{} : p.taps[block.tile];
    sum_columns<1>(
        block, task.share_of(block), {0, channels},
        [&](unsigned row, unsigned c, float *sum) {
            const Offset place = p.locate(row);
            const float x = is_bias ? 1 : p.is_inside(place, tap) ? *p.address(place, tap, c) : 0;
            *sum += x * task.dy.data[row * channels + c];
        },
        [&](unsigned c, const float *sum) { task.partials[block.index * channels + c] = *sum; });
}
