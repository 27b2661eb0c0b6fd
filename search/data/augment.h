// Random distortions of training cases, which should leave their labels true.
#pragma once

#include "base/json.h"
#include "nn/backend.h"
#include "nn/rng.h"
#include "search/data/reader/options.h"
#include "search/data/scaling.h"

typedef enum {
    AUGMENT_SHIFT,
    AUGMENT_SCALE,
    AUGMENT_WARP,
    AUGMENT_CROP,
    AUGMENT_FLIP,
    AUGMENT_ERASE,
    AUGMENT_DRIFT, // this and those below are done on the host, and the others by the back end
    AUGMENT_BLEND,
    AUGMENT_GAIN,
    AUGMENT_OFFSET,
    AUGMENT_NOISE,
    AUGMENT_ROTATE,
    AUGMENT_MASK,
    AUGMENT_NOTCH,
    AUGMENT_COUNT
} Augment;
extern const char *const augment_names[AUGMENT_COUNT + 1]; // ends in NULL

typedef int AugmentSet; // bit i stands for Augment i

// Balanced training repeats a rare class's cases hundreds of times, so it needs these two, which
// make new ones from them.
#define AUGMENT_FOR_RARE (1 << AUGMENT_DRIFT | 1 << AUGMENT_BLEND)

#define AUGMENT_ON_HOST ((1 << AUGMENT_COUNT) - (1 << AUGMENT_DRIFT))

// Returns the augmentations that are worth a trial on cases of this shape, read in that way.
AugmentSet augment_options(Shape shape, const ReadOptions *options, bool vibrates,
                           bool has_rare_classes);

Distortion augment_draw(AugmentSet set, Shape shape, Rng *rng);

// Drawing a normal number for every value would take longer than a step of training. So the noise
// of a case is a random stretch of one table, which this returns. Release it with free().
float *augment_draw_noise(Shape shape, Rng rng);

// Applies the kinds of the set that are done on the host, except for `blend`. Only AUGMENT_NOISE
// reads `noise`.
void augment_values(AugmentSet set, float *values, Shape shape, const Scaling *scaling,
                    const float *noise, Rng *rng);

// Draws the share of another case in a blend.
float augment_blend_share(Rng *rng);

// Moves values that share of the way towards others.
void augment_blend(float *values, const float *others, size_t count, float share);

// Returns the set as a list of names.
cJSON *augment_to_json(AugmentSet set);

// As in "shift, warp", or "none".
Phrase augment_phrase(AugmentSet set);
