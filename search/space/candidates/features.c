#include "search/space/candidates/features.h"

#include "base/numbers.h"
#include "search/space/candidates/intervals.h"
#include "search/space/candidates/spectral.h"

#include <math.h>

const char *const feature_names[] = {"raw",       "difference", "standardized", "compressed",
                                     "spectrum",  "envelope",   "spectrogram",  "logmel",
                                     "magnitude", "trend",      "intervals",    NULL};

#define COMPRESSION 10.0f // asinh turns from linear to logarithmic at 1/10 of a deviation, at first
enum { AXES = 3 };        // of a sensor

static Spectral spectral_of(Feature feature) {
    return feature == FEATURE_LOGMEL        ? SPECTRAL_MEL
           : feature == FEATURE_SPECTROGRAM ? SPECTRAL_FRAMES
                                            : SPECTRAL_MEAN;
}

static int statistics_of(Feature feature) {
    return feature == FEATURE_TREND ? STATISTIC_SLOPE + 1 : STATISTIC_COUNT;
}

Shape feature_usual_shape(Feature feature, Shape input, double rate) {
    if (!feature_reshapes(feature))
        return input;
    int channels = input.dims[0], length = input.dims[1];
    switch (feature) {
    case FEATURE_MAGNITUDE:
        return SHAPE(divide_up(channels, AXES), length);
    case FEATURE_TREND:
        return SHAPE(statistics_of(feature) * channels, 1);
    case FEATURE_INTERVALS:
        return SHAPE(statistics_of(feature) * channels, intervals_usual_count(length));
    default:
        return spectral_usual_shape(spectral_of(feature), input, rate);
    }
}

static bool check_magnitude(Shape input, Shape shape, Error *error) {
    Shape own = feature_usual_shape(FEATURE_MAGNITUDE, input, 0);
    if (input.dims[0] % AXES)
        return FAIL(error, "needs three channels for each sensor, but there are %d", input.dims[0]);
    return shape_equal(shape, own) || FAIL(error, "gives the shape %s here, not %s",
                                           shape_phrase(own).text, shape_phrase(shape).text);
}

static bool check_shapes(Feature feature, Shape input, Shape shape, Error *error) {
    if (feature != FEATURE_RAW && input.rank != 2)
        return FAIL(error, "needs a signal, not cases of the shape %s", shape_phrase(input).text);
    if (!feature_reshapes(feature))
        return true;
    if (shape.rank != 2)
        return FAIL(error, "needs a number of channels and a length");
    switch (feature) {
    case FEATURE_MAGNITUDE:
        return check_magnitude(input, shape, error);
    case FEATURE_TREND:
    case FEATURE_INTERVALS:
        return intervals_check(statistics_of(feature), input, shape, error);
    default:
        return spectral_check(spectral_of(feature), input, shape, error);
    }
}

bool feature_check(Feature feature, Shape input, Shape shape, Error *error) {
    Error cause;
    return check_shapes(feature, input, shape, &cause) ||
           FAIL(error, "%s %s", feature_names[feature], cause.message);
}

static NodeId square(const Site *site, NodeId x) {
    return GRAPH_ADD(site->graph, OP_MUL, NULL, x, x);
}

// The learned scale starts at 1, so that an optimiser's steps are large enough for it.
static NodeId build_compressed(const Site *site) {
    Graph *graph = site->graph;
    NodeId gain = site_fixed(site, "gain", SHAPE(1), (Initial){.centre = COMPRESSION});
    NodeId scale = site_parameter(site, "scale", SHAPE(site_input_channels(site), 1), GROUP_WEIGHTS,
                                  (Initial){.centre = 1});
    NodeId x = GRAPH_ADD(graph, OP_MUL, NULL, site->x, gain);
    return graph_activation(graph, ACTIVATION_ASINH, GRAPH_ADD(graph, OP_MUL, NULL, x, scale));
}

// A magnitude is the same however the sensor is turned only if its axes have their own zeros and
// one unit. So this undoes their scaling: a raw value is (x + mean·factor) / factor. The sum of
// the squares is then divided by its mean over the training cases.
static NodeId build_magnitude(const Site *site) {
    const Scaling *scaling = site->scaling;
    int in = site_input_channels(site);
    Pool pool = {0};
    float *zeros = POOL_NEW(&pool, float, in),
          *routes = POOL_NEW(&pool, float, (size_t)in * site->channels);
    for (int c = 0; scaling && scaling->mean && c < in; c++) {
        int sensor = c / AXES;
        double usual = 0;
        for (int axis = sensor * AXES; axis < (sensor + 1) * AXES; axis++)
            usual += pow(scaling->mean[axis], 2) + pow(scaling->factor[axis], -2);
        zeros[c] = scaling->mean[c] * scaling->factor[c];
        routes[(size_t)c * site->channels + sensor] = (float)(pow(scaling->factor[c], -2) / usual);
    }
    NodeId offsets = site_fixed(site, "offsets", SHAPE(in, 1), (Initial){.values = zeros});
    NodeId squares = square(site, GRAPH_ADD(site->graph, OP_ADD, NULL, site->x, offsets));
    NodeId sums = site_route(site, "routes", squares, routes);
    pool_free(&pool);
    return graph_activation(site->graph, ACTIVATION_ASINH, sums);
}

NodeId feature_build(const Site *site, Feature feature) {
    Error error;
    Shape input = shape_tail(graph_shape(site->graph, site->x), 1);
    if (!feature_check(feature, input, shape_join(SHAPE(site->channels), site->size), &error))
        return graph_fail(site->graph, "%s", error.message);
    switch (feature) {
    case FEATURE_RAW:
        return site->x;
    case FEATURE_DIFFERENCE:
        return site_slope(site);
    case FEATURE_STANDARDIZED:
        return GRAPH_ADD(site->graph, OP_INSTANCE_NORM, NULL, site->x);
    case FEATURE_COMPRESSED:
        return build_compressed(site);
    case FEATURE_MAGNITUDE:
        return build_magnitude(site);
    case FEATURE_TREND:
    case FEATURE_INTERVALS:
        return intervals_build(site);
    case FEATURE_ENVELOPE: // the slope has no offset
        return spectral_build(site, SPECTRAL_MEAN, square(site, site_slope(site)));
    default:
        return spectral_build(site, spectral_of(feature), site->x);
    }
}
