// Features, which the manual calls views: what a network makes of a raw signal before its first
// convolution. Shapes are [channels, size], and a rate is in Hz, or 0 if it is unknown.
#pragma once

#include "search/space/candidates/site.h"

typedef enum {
    FEATURE_RAW,
    FEATURE_DIFFERENCE,
    FEATURE_STANDARDIZED,
    FEATURE_COMPRESSED,
    FEATURE_SPECTRUM, // this and those below reshape the input
    FEATURE_ENVELOPE,
    FEATURE_SPECTROGRAM,
    FEATURE_LOGMEL,
    FEATURE_MAGNITUDE,
    FEATURE_TREND,
    FEATURE_INTERVALS,
    FEATURE_COUNT
} Feature;

extern const char *const feature_names[FEATURE_COUNT + 1]; // ends in NULL

// Such a feature takes the shape of its cell, and its values do not lie about 0.
static inline bool feature_reshapes(Feature feature) {
    return feature >= FEATURE_SPECTRUM;
}

Shape feature_usual_shape(Feature feature, Shape input, double rate);

// Fails if the feature does not suit the input, or if one that reshapes it cannot give that shape.
bool feature_check(Feature feature, Shape input, Shape shape, Error *error);

NodeId feature_build(const Site *site, Feature feature);
