// One tile of a matrix product, C = A·B, of up to 64 rows and columns. The operands pass through
// shared memory in chunks of 64 along the inner axis, and each chunk is fetched into registers
// while the one before is multiplied.
//
// A warp has 16 rows of C, and up to four groups of 8 columns. Each of its threads holds the four
// values of a group that a tensor core gives it, so both ways of multiplying share all the rest.
#pragma once

#include "gpu/tasks/tensor_core.cuh"

constexpr unsigned CHUNK = 64, MAX_COLUMN_GROUPS = 4;

// A thread's share of a chunk: four values side by side, in each of four rows.
struct Quads {
    float4 of_row[4];

    FORMULA unsigned row(unsigned k) {
        return threadIdx.x / 16 + 16 * k;
    }
    FORMULA unsigned column() {
        return threadIdx.x % 16 * 4;
    }
};

// The warp's place in the tile, and the thread's in the warp.
struct Fragment {
    unsigned row, column, groups; // no groups if the warp has nothing to do
    unsigned g, t;                // its rows are g and g + 8, and its columns 2t and 2t + 1

    // The fewer rows a tile has, the more warps share its columns.
    METHOD Fragment(unsigned rows, unsigned columns) : g(threadIdx.x % 32 / 4), t(threadIdx.x % 4) {
        const unsigned warp = threadIdx.x / 32, row_bits = rows > 32 ? 2 : rows > 16;
        const unsigned span = THREADS / 32 * 8 >> row_bits; // of one group for every warp
        groups = (columns + span - 1) / span;
        row = (warp & ((1 << row_bits) - 1)) * 16;
        column = (warp >> row_bits) * groups * 8;
        if (row >= rows || column >= columns)
            groups = 0;
    }
};

// With these strides, the threads of a warp read from different banks of shared memory.
template <bool TRANSPOSED> struct Chunks {
    static constexpr unsigned A_STRIDE = TRANSPOSED ? 72 : 68, B_STRIDE = 72;
    float *a, *b;

    METHOD float a_at(unsigned row, unsigned k) const {
        return TRANSPOSED ? a[k * A_STRIDE + row] : a[row * A_STRIDE + k];
    }
    METHOD const float &b_at(unsigned k, unsigned column) const {
        return b[k * B_STRIDE + column];
    }
};

template <unsigned GROUPS, bool TRANSPOSED>
FORMULA void multiply_chunks(Chunks<TRANSPOSED> chunks, Fragment f, unsigned depth, bool tf32,
                             float4 (&c)[MAX_COLUMN_GROUPS]) {
    const unsigned top = f.row + f.g, bottom = top + 8;
    if (tf32) {
#pragma unroll 2
        for (unsigned step = 0; step < depth; step += 8) {
            const unsigned k = step + f.t;
            const float4 a = {chunks.a_at(top, k), chunks.a_at(bottom, k), chunks.a_at(top, k + 4),
                              chunks.a_at(bottom, k + 4)};
#pragma unroll
            for (unsigned j = 0, column = f.column + f.g; j < GROUPS; j++, column += 8)
                tensor_core_step(c[j], a, {chunks.b_at(k, column), chunks.b_at(k + 4, column)});
        }
        return;
    }
#pragma unroll 4
    for (unsigned k = 0; k < depth; k++) {
        const float upper = chunks.a_at(top, k), lower = chunks.a_at(bottom, k);
#pragma unroll
        for (unsigned j = 0, column = f.column + 2 * f.t; j < GROUPS; j++, column += 8) {
            const float2 b = reinterpret_cast<const float2 &>(chunks.b_at(k, column));
            c[j] = {c[j].x + upper * b.x, c[j].y + upper * b.y, c[j].z + lower * b.x,
                    c[j].w + lower * b.y};
        }
    }
}

// Tensor cores read in steps of 8, so the zeros up to there are stored too.
FORMULA void store_quads(float *chunk, unsigned stride, const Quads &quads, unsigned rows,
                         unsigned columns, bool tf32) {
#pragma unroll
    for (unsigned k = 0; k < 4; k++) {
        float4 q = quads.of_row[k];
        if (Quads::row(k) / 8 * 8 >= rows || Quads::column() / 8 * 8 >= columns)
            continue;
        if (tf32)
            q = {round_to_tf32(q.x), round_to_tf32(q.y), round_to_tf32(q.z), round_to_tf32(q.w)};
        *reinterpret_cast<float4 *>(chunk + Quads::row(k) * stride + Quads::column()) = q;
    }
}

// The tile of C, which is row-major. It gets bias + A·B.
struct Result {
    Target c;
    const float *bias; // by column; may be NULL
    unsigned stride;
    Range rows, columns;

    // Calls visit(value, index in C, column) for the thread's values that lie in the tile.
    template <typename Visit>
    METHOD void each(Fragment f, float4 (&values)[MAX_COLUMN_GROUPS], Visit visit) const {
        const unsigned top = rows.begin + f.row + f.g;
        auto within = [&](float &value, unsigned row, unsigned column) {
            if (row < rows.end && column < columns.end)
                visit(value, row * stride + column, column);
        };
#pragma unroll
        for (unsigned j = 0; j < MAX_COLUMN_GROUPS; j++) {
            const unsigned left = columns.begin + f.column + 8 * j + 2 * f.t;
            if (j >= f.groups)
                break;
            within(values[j].x, top, left);
            within(values[j].y, top, left + 1);
            within(values[j].z, top + 8, left);
            within(values[j].w, top + 8, left + 1);
        }
    }
};

// A matrix has fetch(rows, columns), which gives the thread's Quads of that part. Beyond the end of
// the inner axis, B must give zeros and A finite values. With TRANSPOSED, the product is Aᵀ·B.
template <bool TRANSPOSED, typename A, typename B>
FORMULA void multiply_tile(Block block, const A &a, const B &b, Range inner, bool may_round,
                           const Result &result) {
    const Chunks<TRANSPOSED> chunks = {block.workspace, block.workspace + WORKSPACE_FLOATS / 2};
    const unsigned rows = result.rows.end - result.rows.begin;
    const unsigned columns = result.columns.end - result.columns.begin;
    const bool tf32 = HAS_TF32 && may_round;
    const Fragment f(rows, columns);
    float4 c[MAX_COLUMN_GROUPS] = {};
    result.each(f, c, [&](float &value, unsigned at, unsigned column) {
        value = result.c.before(at) + (result.bias ? result.bias[column] : 0);
    });
    unsigned depth = 0; // of the chunks in shared memory
    for (unsigned k = inner.begin;; k += CHUNK) {
        const Range next = {k, MIN(k + CHUNK, inner.end)};
        Quads of_a = {}, of_b = {};
        if (k < inner.end) {
            of_a = TRANSPOSED ? a.fetch(next, result.rows) : a.fetch(result.rows, next);
            of_b = b.fetch(next, result.columns);
        }
        if (f.groups == 1)
            multiply_chunks<1>(chunks, f, depth, tf32, c);
        else if (f.groups == 2)
            multiply_chunks<2>(chunks, f, depth, tf32, c);
        else if (f.groups == 3)
            multiply_chunks<3>(chunks, f, depth, tf32, c);
        else if (f.groups == 4)
            multiply_chunks<4>(chunks, f, depth, tf32, c);
        if (k >= inner.end)
            break;
        depth = next.end - next.begin;
        __syncthreads(); // the last chunks have been read
        store_quads(chunks.a, chunks.A_STRIDE, of_a, TRANSPOSED ? depth : rows,
                    TRANSPOSED ? rows : depth, tf32);
        store_quads(chunks.b, chunks.B_STRIDE, of_b, depth, columns, tf32);
        __syncthreads(); // and the next are complete
    }
    result.each(f, c, [&](float value, unsigned at, unsigned) { result.c.data[at] = value; });
}
