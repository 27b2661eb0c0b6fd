// Convolution as a product of spectra, at about 2.5 multiplications for each position and pair of
// channels, however many taps there are. With X and D the spectra of x and ∂y, and θ = 2π·f·t/n:
//
//     Y = X·H,  H = Σₜ Wₜ·exp(iθ)      ∂X = D·conj(H)ᵀ      ∂Wₜ = Re Σ conj(X)ᵀ·D·exp(−iθ) / n
//
// Mirrored taps are folded into W₊ + W₋, which meets the cosines, and W₊ − W₋ for the sines. Folded
// weights are Complex [vectors of columns][rows][half taps].
#include "nn/cpu/grid.h"
#include "nn/cpu/kernels/complex_product.h"
#include "nn/cpu/kernels/conv.h"
#include "nn/cpu/kernels/spectra.h"

enum { BINS_AT_ONCE = VECTOR_REGISTERS == 32 ? 8 : 6, COMPLEX = 2 * LANES /* floats */ };

// The parts of the scratch memory. The output's spectra start a few bins before the input's, and
// overwrite those that are done with. Only the backward pass needs the last two.
typedef enum { TILE, COLUMN, WEIGHTS, OUTPUT, INPUT, SUMS, FACTOR, REGION_COUNT } Region;

typedef struct {
    int in, out, taps, tiles_at_once;
    Spectra spectra;
    size_t starts[REGION_COUNT + 1];
    int *channels, *rows[2];      // offsets within a bin: of a channel; of a row, by is_real
    int *phase_bins, *phase_taps; // offsets within the phases
} Fourier;

static Complex *region(const Fourier *f, const Sweep *sweep, Region which) {
    return (Complex *)sweep->scratch + f->starts[which];
}

// A `sign` of −1 mirrors the filter.
static void fold(const Fourier *f, const float *packed, int rows, int columns, float sign,
                 Complex *folded) {
    size_t tap_count = rows * padded(columns);
    for (int column = 0; column < columns; column += LANES)
        for (int row = 0; row < rows; row++) {
            const float *first = packed + row * padded(columns) + column;
            const float *last = first + (f->taps - 1) * tap_count;
            for (; first < last; first += tap_count, last -= tap_count) {
                Vec a = vec_load(first), b = vec_load(last);
                *folded++ = (Complex){a + b, sign * (a - b)};
            }
            *folded++ = (Complex){vec_load(first)};
        }
}

static void unfold(const Fourier *f, const Complex *folded, float *packed) {
    size_t tap_count = f->in * padded(f->out);
    for (int column = 0; column < f->out; column += LANES)
        for (int row = 0; row < f->in; row++) {
            float *first = packed + row * padded(f->out) + column;
            float *last = first + (f->taps - 1) * tap_count;
            for (; first <= last; first += tap_count, last -= tap_count, folded++) {
                vec_store(first, folded->re + folded->im);
                vec_store(last, folded->re - folded->im);
            }
        }
}

// A few bins of some tiles. For one vector of columns, each has a matrix of `in` rows in COLUMN.
typedef struct {
    int first, count;
    Tiles tiles;
} Block;

// The tiles in one bin. A real bin has no rows for −f.
typedef struct {
    size_t at, stride;
    int count;
    const int *offsets;
} Rows;

static Rows rows_of(const Fourier *f, Block block, int i) {
    int bin = block.first + i, is_real = bin < f->spectra.bins.real_count;
    return (Rows){.at = bin * f->spectra.bin_stride,
                  .stride = (size_t)f->spectra.vectors * (1 + is_real),
                  .count = divide_up(block.tiles.count, 2) * (2 - is_real),
                  .offsets = f->rows[is_real]};
}

// Y = X·H. H is made a column at a time, and never leaves the cache.
static void filter(const Fourier *f, const Sweep *sweep, Block block, int in, int out) {
    const Bins *bins = &f->spectra.bins;
    size_t column_stride = in + 1;
    ComplexProduct make = {.a = (const float *)bins->phases,
                           .rows = f->phase_bins + block.first,
                           .row_count = block.count,
                           .depths = f->phase_taps,
                           .depth_count = bins->half_taps,
                           .columns = in,
                           .b = region(f, sweep, WEIGHTS),
                           .b_stride = 1,
                           .b_column_stride = bins->half_taps,
                           .c = region(f, sweep, COLUMN),
                           .c_stride = column_stride,
                           .c_column_stride = 1};
    for (int vector = 0; vector * LANES < out; vector++, make.b += in * make.b_column_stride) {
        VARIANT(partwise_product)(&make);
        for (int i = 0; i < block.count; i++) {
            Rows rows = rows_of(f, block, i);
            ComplexProduct apply = {.a = (const float *)(region(f, sweep, INPUT) + rows.at),
                                    .rows = rows.offsets,
                                    .row_count = rows.count,
                                    .depths = f->channels,
                                    .depth_count = in,
                                    .columns = 1,
                                    .b = make.c + i * column_stride,
                                    .b_stride = 1,
                                    .c = region(f, sweep, OUTPUT) + rows.at + vector,
                                    .c_stride = rows.stride};
            VARIANT(complex_product)(&apply);
        }
    }
}

// Adds conj(X)ᵀ·D to the folded ∂weight, likewise a column at a time.
static void correlate(const Fourier *f, const Sweep *sweep, Block block) {
    const Bins *bins = &f->spectra.bins;
    size_t column_stride = f->in + 1;
    ComplexProduct add = {.a = (const float *)bins->phases,
                          .rows = f->phase_taps,
                          .row_count = bins->half_taps,
                          .depths = f->phase_bins + block.first,
                          .depth_count = block.count,
                          .columns = f->in,
                          .b = region(f, sweep, COLUMN),
                          .b_stride = column_stride,
                          .b_column_stride = 1,
                          .c = region(f, sweep, SUMS),
                          .c_stride = 1,
                          .c_column_stride = bins->half_taps,
                          .accumulate = block.first > 0 || block.tiles.first > 0};
    for (int vector = 0; vector * LANES < f->out; vector++, add.c += f->in * add.c_column_stride) {
        for (int i = 0; i < block.count; i++) {
            Rows rows = rows_of(f, block, i);
            ComplexProduct make = {.a = (const float *)(region(f, sweep, FACTOR) + rows.at),
                                   .rows = f->channels,
                                   .row_count = f->in,
                                   .depths = rows.offsets,
                                   .depth_count = rows.count,
                                   .columns = 1,
                                   .b = region(f, sweep, INPUT) + rows.at + vector,
                                   .b_stride = rows.stride,
                                   .c = region(f, sweep, COLUMN) + i * column_stride,
                                   .c_stride = 1};
            VARIANT(complex_product)(&make);
        }
        VARIANT(partwise_product)(&add);
    }
}

// `in` and `out` are the channels of the sweep's input and output.
static void sweep_tiles(const Fourier *f, const Sweep *sweep, Tiles tiles, int in, int out) {
    const Spectra *spectra = &f->spectra;
    tiles.spectra = region(f, sweep, INPUT);
    VARIANT(spectra_from)
    (spectra, tiles, (Source){.values = sweep->input, .channels = in, .totals = sweep->bias_sums});
    if (sweep->sums) {
        tiles.spectra = region(f, sweep, FACTOR);
        VARIANT(spectra_from)
        (spectra, tiles, (Source){.values = sweep->x, .channels = out, .is_factor = true});
    }
    for (int bin = 0; bin < spectra->bins.count; bin += BINS_AT_ONCE) {
        Block block = {bin, MIN(BINS_AT_ONCE, spectra->bins.count - bin), tiles};
        if (sweep->sums)
            correlate(f, sweep, block);
        if (sweep->output)
            filter(f, sweep, block, in, out);
    }
    if (sweep->output) {
        tiles.spectra = region(f, sweep, OUTPUT);
        VARIANT(spectra_to)
        (spectra, tiles,
         (Target){.values = sweep->output,
                  .channels = out,
                  .bias = sweep->bias,
                  .accumulate = sweep->accumulate});
    }
}

static void sweep_cases(const Fourier *f, const Sweep *sweep, int in, int out, float sign) {
    if (sweep->output)
        fold(f, sweep->weights, in, out, sign, region(f, sweep, WEIGHTS));
    int total = sweep->cases * f->spectra.tiling.count;
    for (int first = 0; first < total; first += f->tiles_at_once) {
        Tiles tiles = {.first = first,
                       .count = MIN(f->tiles_at_once, total - first),
                       .room = region(f, sweep, TILE)};
        sweep_tiles(f, sweep, tiles, in, out);
    }
    if (sweep->sums)
        unfold(f, region(f, sweep, SUMS), sweep->sums);
}

static void forward(const void *state, const Sweep *sweep) {
    const Fourier *f = state;
    sweep_cases(f, sweep, f->in, f->out, 1);
}

static void backward(const void *state, const Sweep *sweep) {
    const Fourier *f = state;
    sweep_cases(f, sweep, f->out, f->in, -1);
}

Method VARIANT(conv_fourier)(const ConvShape *shape, Shape tile_size, const Call *call,
                             Pool *pool) {
    Fourier *f = POOL_NEW(pool, Fourier, 1);
    *f = (Fourier){.in = shape->in, .out = shape->out, .taps = shape->taps.count};
    int channels = MAX(shape->in, shape->out), vectors = divide_up(channels, LANES);
    Spectra *s = &f->spectra;
    *s = (Spectra){.positions = (int)shape_count(shape->size), .vectors = vectors};
    s->tiling = tiling_create(shape->size, tiling_reach(shape->taps, shape->size), tile_size, pool);
    s->fft = fft_plan(tile_size, pool);
    s->bins = bins_create(&s->fft, tile_size, shape->taps, shape->size, pool);
    f->tiles_at_once = conv_tiles_at_once(shape, s->tiling.count, s->fft.points);
    s->bin_stride = (size_t)f->tiles_at_once * vectors + 1; // odd, to spread over the cache's sets

    f->channels = POOL_NEW(pool, int, channels);
    for (int c = 0; c < channels; c++)
        f->channels[c] = c / LANES * COMPLEX + c % LANES;
    for (int is_real = 0; is_real < 2; is_real++)
        f->rows[is_real] =
            grid_multiples(pool, f->tiles_at_once, (1 + is_real) * vectors * COMPLEX);
    f->phase_bins = grid_multiples(pool, s->bins.count, 2 * s->bins.half_taps);
    f->phase_taps = grid_multiples(pool, s->bins.half_taps, 2);

    size_t rows = MAX((size_t)f->in * padded(f->out), (size_t)f->out * padded(f->in)) / LANES;
    size_t folded = rows * s->bins.half_taps, spectra = s->bins.count * s->bin_stride;
    const size_t counts[REGION_COUNT] = {
        [TILE] = s->fft.points, [COLUMN] = BINS_AT_ONCE * ((size_t)channels + 1),
        [WEIGHTS] = folded,     [OUTPUT] = BINS_AT_ONCE * s->bin_stride,
        [INPUT] = spectra,      [SUMS] = folded,
        [FACTOR] = spectra};
    for (Region i = 0; i < REGION_COUNT; i++)
        f->starts[i + 1] = f->starts[i] + counts[i];
    size_t end = f->starts[call->output.gradient ? REGION_COUNT : SUMS];
    return (Method){
        .state = f, .scratch_count = end * COMPLEX, .forward = forward, .backward = backward};
}
