#include "search/space/candidates/spectral.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

#define OVERLAP 1.5 // a frame is at least this many hops long
#define FEWEST_FRAMES 8.0
#define SOUND_HOP 0.02 // in seconds
enum { LOWEST_SOUND_RATE = 4000, USUAL_SOUND_RATE = 16000, MOST_SPECTRUM_BANDS = 128 };

// Under a Hann window, a signal's offset reaches only the bins 0 and 1. No band has a share of
// them.
enum { OFFSET_BINS = 2 };

static int frame_of_at_least(double length) {
    int size = SHORTEST_FRAME;
    while (size < length && size < LONGEST_FRAME)
        size *= 2;
    return size;
}

// A spectrum averages several frames, which are a third to two thirds of the signal long.
static int frame_size(Spectral kind, int length, int frames) {
    int size =
        frame_of_at_least(kind == SPECTRAL_MEAN ? length / 3.0 : OVERLAP * length / (frames + 1));
    return size > length && size > SHORTEST_FRAME ? size / 2 : size;
}

static int most_bands(int size) {
    return size / 2 - OFFSET_BINS;
}

// Without a rate of sound, the frames resolve time and frequency about equally well.
Shape spectral_usual_shape(Spectral kind, Shape input, double rate) {
    int channels = input.dims[0], length = input.dims[1];
    if (kind == SPECTRAL_MEAN)
        return SHAPE(channels, MIN(most_bands(frame_size(kind, length, 0)), MOST_SPECTRUM_BANDS));
    double hop =
        rate >= LOWEST_SOUND_RATE ? fmin(SOUND_HOP * rate, length / FEWEST_FRAMES) : sqrt(length);
    int frames = MAX(MIN((int)(length / hop), length - SHORTEST_FRAME + 1), 1);
    int size = frame_size(kind, length, frames);
    return SHAPE(channels * (int)lround(1.5 * sqrt(size)), frames);
}

// The hop is rounded down, so the last few samples may be in no frame. The frames of a spectrum
// overlap by three quarters.
static Spectrogram spectrogram_of(Spectral kind, Shape input, Shape shape, int *size) {
    int length = input.dims[1];
    *size = frame_size(kind, length, shape.dims[1]);
    int frames =
        kind == SPECTRAL_MEAN ? 1 + divide_up(MAX(length - *size, 0), *size / 4) : shape.dims[1];
    return (Spectrogram){.hop = frames > 1 ? (length - *size) / (frames - 1) : 1,
                         .frames = frames,
                         .bands =
                             kind == SPECTRAL_MEAN ? shape.dims[1] : shape.dims[0] / input.dims[0],
                         .averages = kind == SPECTRAL_MEAN};
}

bool spectral_check(Spectral kind, Shape input, Shape shape, Error *error) {
    if (input.dims[1] < SHORTEST_FRAME)
        return FAIL(error, "needs a signal of at least %d samples, not %d", SHORTEST_FRAME,
                    input.dims[1]);
    int size;
    Spectrogram s = spectrogram_of(kind, input, shape, &size);
    if (s.hop < 1)
        return FAIL(error, "can give at most %d frames here", input.dims[1] - size + 1);
    int unseen = input.dims[1] - size - (s.frames - 1) * s.hop;
    if (s.frames > 1 && unseen > input.dims[1] / 4)
        return FAIL(error, "with %d frames would miss the last %d samples; give it fewer", s.frames,
                    unseen);
    if (shape.dims[0] != input.dims[0] * (s.averages ? 1 : s.bands))
        return FAIL(error, "needs %s input's channels, which is %d",
                    s.averages ? "the number of the" : "a multiple of the number of the",
                    input.dims[0]);
    return s.bands <= most_bands(size) ||
           FAIL(error, "has frames of %d samples here, which give at most %d bands, not %d", size,
                most_bands(size), s.bands);
}

// The mel scale is proportional to log(1 + f / 700 Hz).
static double pitch_of(Spectral kind, int bin, int size, double rate) {
    return kind == SPECTRAL_MEL ? log1p(bin * (rate ?: USUAL_SOUND_RATE) / size / 700) : bin;
}

NodeId spectral_build(const Site *site, Spectral kind, NodeId x) {
    Graph *graph = site->graph;
    Shape shape = shape_join(SHAPE(site->channels), site->size);
    int size;
    Spectrogram s = spectrogram_of(kind, shape_tail(graph_shape(graph, x), 1), shape, &size);
    float *values = NEW(float, size);
    for (int t = 0; t < size; t++)
        values[t] = (float)(0.5 - 0.5 * cos(2 * M_PI * t / size));
    const Initial initial = {.values = values};
    NodeId window = site_fixed(site, "window", SHAPE(size), initial);

    double lowest = pitch_of(kind, OFFSET_BINS - 1, size, site->rate);
    double spacing = (pitch_of(kind, size / 2, size, site->rate) - lowest) / (s.bands + 1);
    for (int k = 0; k <= size / 2; k++)
        values[k] = (float)((pitch_of(kind, k, size, site->rate) - lowest) / spacing - 1);
    NodeId places = site_fixed(site, "places", SHAPE(size / 2 + 1, 1), initial);
    free(values);
    return GRAPH_ADD(graph, OP_SPECTROGRAM, &(Attributes){.spectrogram = s}, x, window, places);
}
