// Random distortions of training cases, which should leave their labels true.
#pragma once

#include "base/json.h"
#include "nn/backend.h"
#include "nn/rng.h"

typedef enum {
    AUGMENT_SHIFT,
    AUGMENT_SCALE,
    AUGMENT_WARP,
    AUGMENT_CROP,
    AUGMENT_FLIP,
    AUGMENT_ERASE,
    AUGMENT_COUNT
} Augment;
extern const char *const augment_names[AUGMENT_COUNT + 1]; // ends in NULL

typedef int AugmentSet; // bit i stands for Augment i

// Returns the augmentations that are worth a trial on cases of this shape.
AugmentSet augment_options(Shape shape);

Distortion augment_draw(AugmentSet set, Shape shape, Rng *rng);

// Returns the set as a list of names.
cJSON *augment_to_json(AugmentSet set);

// As in "shift, warp", or "none".
Phrase augment_phrase(AugmentSet set);
