#include "nn/cpu/kernels/spectra.h"

#include "base/numbers.h"

// One vector of channels in one tile.
typedef struct {
    const Tile *tile;
    size_t at, stride; // of position 0 in the tensor, and between positions
    int width;
    Vec *part; // the real or the imaginary part of point 0
} Slice;

static Slice slice_of(const Spectra *layout, Tiles tiles, int index, int channel, int channels) {
    int overall = tiles.first + index, n = overall / layout->tiling.count;
    return (Slice){.tile = &layout->tiling.tiles[overall % layout->tiling.count],
                   .at = (size_t)n * layout->positions * channels + channel,
                   .stride = channels,
                   .width = vec_width(channels - channel),
                   .part = index % 2 ? &tiles.room->im : &tiles.room->re};
}

// Reads the first `count` links and clears the rest. Returns the sum of the owned positions.
INLINE Vec gather(Slice s, const float *values, int count, int points) {
    const Link *link = s.tile->links, *owned = link + s.tile->owned;
    const Link *filled = link + count, *end = link + points;
    Vec sum = {0};
    for (values += s.at; link < owned; link++)
        sum += s.part[2 * link->point] = vec_get(values + link->position * s.stride, s.width);
    for (; link < filled; link++)
        s.part[2 * link->point] = vec_get(values + link->position * s.stride, s.width);
    for (; link < end; link++)
        s.part[2 * link->point] = (Vec){0};
    return sum;
}

INLINE void scatter(Slice s, float *values, Vec bias, bool accumulate) {
    for (const Link *link = s.tile->links, *end = link + s.tile->owned; link < end; link++)
        vec_emit(values + s.at + link->position * s.stride, s.part[2 * link->point] + bias, s.width,
                 accumulate);
}

// Between one tile's points and their bins. The negative frequencies are conjugated.
INLINE void exchange(Spectra layout, Complex *tile, Complex *spectra, float sign, bool to_bins) {
    const float signs[] = {sign, -sign};
    for (int point = 0; point < layout.fft.points; point++) {
        Frequency f = layout.bins.frequencies[point];
        Complex *binned = spectra + f.bin * layout.bin_stride + f.is_negative * layout.vectors;
        Complex *from = to_bins ? tile + point : binned, *to = to_bins ? binned : tile + point;
        to->re = from->re;
        to->im = signs[f.is_negative] * from->im;
    }
}

void VARIANT(spectra_from)(const Spectra *layout, Tiles tiles, Source source) {
    for (int pair = 0; pair < tiles.count; pair += 2)
        for (int c = 0; c < source.channels; c += LANES) {
            if (pair + 1 == tiles.count)
                memset(tiles.room, 0, layout->fft.points * sizeof(Complex));
            for (int i = pair; i < MIN(pair + 2, tiles.count); i++) {
                Slice slice = slice_of(layout, tiles, i, c, source.channels);
                int count = source.is_factor ? slice.tile->owned : slice.tile->filled;
                Vec sum = gather(slice, source.values, count, layout->fft.points);
                if (source.totals)
                    vec_emit(source.totals + c, sum, slice.width, true);
            }
            VARIANT(fft_forward)(&layout->fft, tiles.room);
            exchange(*layout, tiles.room, tiles.spectra + pair * layout->vectors + c / LANES,
                     source.is_factor ? -1 : 1, true);
        }
}

void VARIANT(spectra_to)(const Spectra *layout, Tiles tiles, Target target) {
    for (int pair = 0; pair < tiles.count; pair += 2)
        for (int c = 0; c < target.channels; c += LANES) {
            exchange(*layout, tiles.room, tiles.spectra + pair * layout->vectors + c / LANES, 1,
                     false);
            VARIANT(fft_inverse)(&layout->fft, tiles.room);
            for (int i = pair; i < MIN(pair + 2, tiles.count); i++) {
                Slice slice = slice_of(layout, tiles, i, c, target.channels);
                Vec bias = target.bias ? vec_get(target.bias + c, slice.width) : (Vec){0};
                scatter(slice, target.values, bias, target.accumulate);
            }
        }
}
