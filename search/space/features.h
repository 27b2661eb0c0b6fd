// Features, which the manual calls views: what a network makes of a raw signal before its first
// convolution. Shapes are [channels, size], and a rate is in Hz, or 0 if it is unknown.
#pragma once

#include "nn/graph.h"

typedef enum {
    FEATURE_RAW,
    FEATURE_DIFFERENCE,
    FEATURE_STANDARDIZED,
    FEATURE_COMPRESSED,
    FEATURE_SPECTRUM, // this and those below are spectral
    FEATURE_ENVELOPE,
    FEATURE_SPECTROGRAM,
    FEATURE_LOGMEL,
    FEATURE_COUNT
} Feature;

extern const char *const feature_names[FEATURE_COUNT + 1]; // ends in NULL

// A spectral feature gives logarithms of powers, and its shape decides its frames and bands. Any
// other keeps the input's shape.
static inline bool feature_is_spectral(Feature feature) {
    return feature >= FEATURE_SPECTRUM;
}

// True if the feature is built on the signal's slope, which has no offset.
static inline bool feature_reads_slope(Feature feature) {
    return feature == FEATURE_DIFFERENCE || feature == FEATURE_ENVELOPE;
}

Shape feature_usual_shape(Feature feature, Shape input, double rate);

// Fails if the feature does not suit the input, or if a spectral one cannot give that shape.
bool feature_check(Feature feature, Shape input, Shape shape, Error *error);

// `name` starts the names of its parameters.
NodeId feature_build(Graph *graph, const char *name, Feature feature, NodeId x, Shape shape,
                     double rate);
