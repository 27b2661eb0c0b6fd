// The views that give the logarithm of a signal's power in bands of frequency. Shapes are
// [channels, size], and a view's shape decides its frames and bands.
#pragma once

#include "search/space/candidates/site.h"

typedef enum {
    SPECTRAL_MEAN,   // [channels, bands], over the whole case
    SPECTRAL_FRAMES, // [channels · bands, frames]
    SPECTRAL_MEL     // the same, on the mel scale
} Spectral;

// A rate is in Hz, or 0 if it is unknown.
Shape spectral_usual_shape(Spectral kind, Shape input, double rate);

// The message goes on from the view's name.
bool spectral_check(Spectral kind, Shape input, Shape shape, Error *error);

NodeId spectral_build(const Site *site, Spectral kind, NodeId x);
