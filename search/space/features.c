#include "search/space/features.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

const char *const feature_names[] = {"raw",         "difference", "standardized",
                                     "compressed",  "spectrum",   "envelope",
                                     "spectrogram", "logmel",     NULL};

#define COMPRESSION 10.0f // asinh turns from linear to logarithmic at 1/10 of a deviation, at first
#define OVERLAP 1.5       // a frame is at least this many hops long
#define FEWEST_FRAMES 8.0
#define SOUND_HOP 0.02 // in seconds
enum { LOWEST_SOUND_RATE = 4000, USUAL_SOUND_RATE = 16000, MOST_SPECTRUM_BANDS = 128 };

// Under a Hann window, a signal's offset reaches only the bins 0 and 1. No band has a share of
// them.
enum { OFFSET_BINS = 2 };

static bool averages(Feature feature) {
    return feature == FEATURE_SPECTRUM || feature == FEATURE_ENVELOPE;
}

static int frame_of_at_least(double length) {
    int size = SHORTEST_FRAME;
    while (size < length && size < LONGEST_FRAME)
        size *= 2;
    return size;
}

// A spectrum averages several frames, which are a third to two thirds of the signal long.
static int frame_size(Feature feature, int length, int frames) {
    int size =
        frame_of_at_least(averages(feature) ? length / 3.0 : OVERLAP * length / (frames + 1));
    return size > length && size > SHORTEST_FRAME ? size / 2 : size;
}

static int most_bands(int size) {
    return size / 2 - OFFSET_BINS;
}

// Without a rate of sound, the frames resolve time and frequency about equally well.
Shape feature_usual_shape(Feature feature, Shape input, double rate) {
    if (!feature_is_spectral(feature))
        return input;
    int channels = input.dims[0], length = input.dims[1];
    if (averages(feature))
        return SHAPE(channels,
                     MIN(most_bands(frame_size(feature, length, 0)), MOST_SPECTRUM_BANDS));
    double hop =
        rate >= LOWEST_SOUND_RATE ? fmin(SOUND_HOP * rate, length / FEWEST_FRAMES) : sqrt(length);
    int frames = MAX((int)(length / hop), 1), size = frame_size(feature, length, frames);
    return SHAPE(channels * (int)lround(1.5 * sqrt(size)), frames);
}

// The hop is rounded down, so the last few samples may be in no frame. The frames of a spectrum
// overlap by three quarters.
static Spectrogram spectrogram_of(Feature feature, Shape input, Shape shape, int *size) {
    int length = input.dims[1];
    *size = frame_size(feature, length, shape.dims[1]);
    int frames =
        averages(feature) ? 1 + divide_up(MAX(length - *size, 0), *size / 4) : shape.dims[1];
    return (Spectrogram){.hop = frames > 1 ? (length - *size) / (frames - 1) : 1,
                         .frames = frames,
                         .bands = averages(feature) ? shape.dims[1] : shape.dims[0] / input.dims[0],
                         .averages = averages(feature)};
}

bool feature_check(Feature feature, Shape input, Shape shape, Error *error) {
    const char *name = feature_names[feature];
    if (feature != FEATURE_RAW && input.rank != 2)
        return FAIL(error, "%s needs a signal, not cases of the shape %s", name,
                    shape_phrase(input).text);
    if (!feature_is_spectral(feature))
        return true;
    if (input.dims[1] < SHORTEST_FRAME)
        return FAIL(error, "%s needs a signal of at least %d samples, not %d", name, SHORTEST_FRAME,
                    input.dims[1]);
    int size;
    Spectrogram s = spectrogram_of(feature, input, shape, &size);
    if (s.hop < 1)
        return FAIL(error, "%s can give at most %d frames here", name, input.dims[1] - size + 1);
    int unseen = input.dims[1] - size - (s.frames - 1) * s.hop;
    if (s.frames > 1 && unseen > input.dims[1] / 4)
        return FAIL(error, "%s with %d frames would miss the last %d samples; give it fewer", name,
                    s.frames, unseen);
    if (shape.dims[0] != input.dims[0] * (s.averages ? 1 : s.bands))
        return FAIL(error, "%s needs %s input's channels, which is %d", name,
                    s.averages ? "the number of the" : "a multiple of the number of the",
                    input.dims[0]);
    return s.bands <= most_bands(size) ||
           FAIL(error, "%s has frames of %d samples here, which give at most %d bands, not %d",
                name, size, most_bands(size), s.bands);
}

static NodeId add_values(Graph *graph, const char *name, const char *field, Shape shape,
                         ParameterGroup group, Initial initial) {
    return graph_parameter(graph, phrase_format("%s.%s", name, field).text, shape, group, initial);
}

// The mel scale is proportional to log(1 + f / 700 Hz).
static double pitch_of(Feature feature, int bin, int size, double rate) {
    return feature == FEATURE_LOGMEL ? log1p(bin * (rate ?: USUAL_SOUND_RATE) / size / 700) : bin;
}

static NodeId add_spectrogram(Graph *graph, const char *name, Feature feature, NodeId x,
                              Shape shape, double rate) {
    int size;
    Spectrogram s = spectrogram_of(feature, shape_tail(graph_shape(graph, x), 1), shape, &size);
    float *values = NEW(float, size);
    for (int t = 0; t < size; t++)
        values[t] = (float)(0.5 - 0.5 * cos(2 * M_PI * t / size));
    const Initial initial = {.values = values};
    NodeId window = add_values(graph, name, "window", SHAPE(size), GROUP_STATISTICS, initial);

    double lowest = pitch_of(feature, OFFSET_BINS - 1, size, rate);
    double spacing = (pitch_of(feature, size / 2, size, rate) - lowest) / (s.bands + 1);
    for (int k = 0; k <= size / 2; k++)
        values[k] = (float)((pitch_of(feature, k, size, rate) - lowest) / spacing - 1);
    NodeId places =
        add_values(graph, name, "places", SHAPE(size / 2 + 1, 1), GROUP_STATISTICS, initial);
    free(values);
    return GRAPH_ADD(graph, OP_SPECTROGRAM, &(Attributes){.spectrogram = s}, x, window, places);
}

// The learned scale starts at 1, so that an optimiser's steps are large enough for it.
static NodeId add_compression(Graph *graph, const char *name, NodeId x) {
    Shape channels = SHAPE(graph_shape(graph, x).dims[1], 1);
    NodeId gain = add_values(graph, name, "gain", SHAPE(1), GROUP_STATISTICS,
                             (Initial){.centre = COMPRESSION});
    NodeId scale =
        add_values(graph, name, "scale", channels, GROUP_WEIGHTS, (Initial){.centre = 1});
    x = GRAPH_ADD(graph, OP_MUL, NULL, x, gain);
    return graph_activation(graph, ACTIVATION_ASINH, GRAPH_ADD(graph, OP_MUL, NULL, x, scale));
}

NodeId feature_build(Graph *graph, const char *name, Feature feature, NodeId x, Shape shape,
                     double rate) {
    Error error;
    if (!feature_check(feature, shape_tail(graph_shape(graph, x), 1), shape, &error))
        return graph_fail(graph, "%s", error.message);
    if (feature == FEATURE_STANDARDIZED)
        return GRAPH_ADD(graph, OP_INSTANCE_NORM, NULL, x);
    if (feature == FEATURE_COMPRESSED)
        return add_compression(graph, name, x);
    if (feature == FEATURE_ENVELOPE)
        x = GRAPH_ADD(graph, OP_MUL, NULL, x, x);
    return feature_is_spectral(feature) ? add_spectrogram(graph, name, feature, x, shape, rate) : x;
}
