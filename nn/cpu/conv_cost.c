#include "nn/cpu/conv_cost.h"

#include "base/numbers.h"
#include "nn/cpu/fft_plan.h"
#include "nn/cpu/tiling.h"

#include <math.h>

enum {
    MAX_POINTS = 1024,       // in a tile
    SPECTRA_FLOATS = 262144, // about a second-level cache
    FEWEST_AT_ONCE = 40,     // tiles that share one transform of the weights
    MAX_AT_ONCE = 128
};

// Cycles for one vector, in a forward pass. The backward pass costs about twice as much either way.
static const double multiply_add = 0.55, partwise_multiply_add = 0.7;
static const double fft_pass = 1.2, fft_copies = 6, weight_copies = 3;

typedef struct {
    const ConvShape *shape;
    Shape reach;
    int in_vectors, out_vectors;
    Shape best;
    double least_cycles;
} Choice;

int conv_tiles_at_once(const ConvShape *shape, int tiles_per_case, int points) {
    int fitting = SPECTRA_FLOATS / points / MAX(shape->in, shape->out);
    int tiles = shape->cases * tiles_per_case;
    int rounds = divide_up(tiles, clamp(fitting, FEWEST_AT_ONCE, MAX_AT_ONCE));
    return (int)round_up(divide_up(tiles, rounds), 2);
}

static double fourier_cycles(const Choice *choice, Shape tile, int tiles_per_case, int passes) {
    const ConvShape *shape = choice->shape;
    int points = (int)shape_count(tile);
    double tiles = 2 * ceil((double)shape->cases * tiles_per_case / 2);
    double rounds = ceil(tiles / conv_tiles_at_once(shape, tiles_per_case, points));
    double weights = (double)shape->in * choice->out_vectors; // vectors in one tap
    double transforms =
        (choice->in_vectors + choice->out_vectors) * (passes * fft_pass + fft_copies);
    double filter = (shape->taps.count + 1) / 2.0 * partwise_multiply_add + 1;
    return tiles * points * (transforms + 2 * weights * multiply_add) +
           rounds * points * weights * filter + shape->taps.count * weights * weight_copies;
}

// Tries every length for the next axis of `tile`.
static void try_tiles(Choice *choice, Shape tile, int tiles_per_case, int passes) {
    int axis = tile.rank;
    if (axis == choice->reach.rank) {
        double cycles = fourier_cycles(choice, tile, tiles_per_case, passes);
        if (cycles < choice->least_cycles) {
            choice->least_cycles = cycles;
            choice->best = tile;
        }
        return;
    }
    int size = choice->shape->size.dims[axis], reach = choice->reach.dims[axis];
    int longest = (int)fmin(MAX_POINTS / (double)shape_count(tile), 1.25 * (size + reach));
    for (int length = 2 * reach + 1; length <= longest; length++) {
        int own_passes = fft_count_passes(length);
        if (own_passes >= 0)
            try_tiles(choice, shape_join(tile, SHAPE(length)),
                      tiles_per_case * tiling_count(size, reach, length), passes + own_passes);
    }
}

Shape conv_choose_tile(const ConvShape *shape, int lanes) {
    Choice choice = {.shape = shape,
                     .reach = tiling_reach(shape->taps, shape->size),
                     .in_vectors = divide_up(shape->in, lanes),
                     .out_vectors = divide_up(shape->out, lanes)};
    choice.least_cycles = multiply_add * shape->cases * (double)shape_count(shape->size) *
                          shape->taps.count * shape->in * choice.out_vectors;
    try_tiles(&choice, (Shape){0}, 1, 0);
    return choice.best;
}
