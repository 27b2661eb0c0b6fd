#include "search/data/augment.h"

#include "base/numbers.h"

#include <math.h>

const char *const augment_names[] = {"shift", "scale",  "warp",  "crop",  "flip",
                                     "erase", "drift",  "blend", "gain",  "offset",
                                     "noise", "rotate", "mask",  "notch", NULL};

// These are fractions of an axis's length, except GAIN_DEVIATION, which is that of the log gain.
#define MAX_SHIFT 0.08f
#define MAX_CROP 0.1f
#define WARP_DEVIATION 0.025f
#define GAIN_DEVIATION 0.12f
#define MAX_ERASED 0.45f

// A baseline's level, and its knots about that level, vary by this many of the channel's
// deviations.
#define DRIFT_LEVEL 0.4f
#define DRIFT_WANDER 0.24f
#define MAX_BLENDED 0.5f

#define MAX_GAIN 3.0f // as a factor either way, which is about 10 dB
#define OFFSET_DEVIATION 0.3f
// The deviation of noise lies between these shares of the channel's, evenly in its logarithm.
#define LEAST_NOISE 0.003f
#define MOST_NOISE 0.1f
#define ROTATION_DEVIATION 0.14f // in radians about each axis, which is 8°
#define MAX_MASKED 0.15f         // of the length, or of the range of frequencies

// A machine rings at the same frequencies whatever its speed, so a warp would falsify its
// vibration.
AugmentSet augment_options(Shape shape, const ReadOptions *options, bool vibrates,
                           bool has_rare_classes) {
    const AugmentSet masks = 1 << AUGMENT_MASK | 1 << AUGMENT_NOTCH;
    AugmentSet for_rare = has_rare_classes ? AUGMENT_FOR_RARE : 0;
    if (options->is_sound)
        return 1 << AUGMENT_SHIFT | 1 << AUGMENT_WARP | 1 << AUGMENT_GAIN | 1 << AUGMENT_NOISE |
               masks | for_rare;
    bool may_have_axes = shape.dims[0] % 3 == 0 && !options->has_first_rules;
    if (shape.rank > 2)
        return 1 << AUGMENT_CROP | 1 << AUGMENT_FLIP | 1 << AUGMENT_ERASE;
    return 1 << AUGMENT_SCALE | (vibrates ? masks : 1 << AUGMENT_SHIFT | 1 << AUGMENT_WARP) |
           (may_have_axes ? 1 << AUGMENT_ROTATE : 0) | for_rare;
}

// Returns the size of a spatial axis, counted back from the last, or 1 if there is no such axis.
static int size_at(Shape shape, int back) {
    return back < shape.rank - 1 ? shape.dims[shape.rank - 1 - back] : 1;
}

static int draw_offset(Rng *rng, int size, float share) {
    int most = (int)lroundf(share * (float)size);
    return rng_between(rng, -most, most);
}

// Chooses a random box to erase, in half of the cases.
static void draw_erasure(Distortion *d, Shape shape, Rng *rng) {
    bool erases = rng_between(rng, 0, 1);
    for (int back = 0; erases && back < COUNT_OF(d->erased); back++) {
        int size = size_at(shape, back);
        int length = rng_between(rng, 1, MAX(1, (int)(MAX_ERASED * (float)size)));
        d->erased[back].from = rng_between(rng, 0, size - length);
        d->erased[back].to = d->erased[back].from + length;
    }
}

// Shifts and crops move by whole samples, so that they blur nothing. Half of the cases are not
// shifted, cropped, warped or scaled, so that a network can still learn from position and
// amplitude.
Distortion augment_draw(AugmentSet set, Shape shape, Rng *rng) {
    Distortion d = {0};
    if (rng_between(rng, 0, 1))
        set &= 1 << AUGMENT_FLIP | 1 << AUGMENT_ERASE;
    int width = size_at(shape, 0), shift = 0;
    if (set & 1 << AUGMENT_SHIFT)
        shift += draw_offset(rng, width, MAX_SHIFT);
    if (set & 1 << AUGMENT_CROP) {
        shift += draw_offset(rng, width, MAX_CROP);
        d.rows = draw_offset(rng, size_at(shape, 1), MAX_CROP);
        d.planes = draw_offset(rng, size_at(shape, 2), MAX_CROP);
    }
    for (int knot = 0; knot < DISTORTION_KNOTS; knot++) {
        bool warps = set & 1 << AUGMENT_WARP && knot > 0 && knot < DISTORTION_KNOTS - 1;
        d.shifts[knot] =
            (float)shift + (warps ? WARP_DEVIATION * (float)width * rng_normal(rng) : 0);
    }
    if (set & 1 << AUGMENT_SCALE)
        d.gain = expf(GAIN_DEVIATION * rng_normal(rng)) - 1;
    if (set & 1 << AUGMENT_FLIP)
        d.flips = rng_between(rng, 0, 1);
    if (set & 1 << AUGMENT_ERASE)
        draw_erasure(&d, shape, rng);
    return d;
}

// Adds a random baseline, which wanders along the last axis.
static void drift(float *values, Shape shape, const float *factors, Rng *rng) {
    size_t width = size_at(shape, 0), length = shape_count_from(shape, 1);
    float knots_per_value = (float)(DISTORTION_KNOTS - 1) / (float)width;
    for (int channel = 0; channel < shape.dims[0]; channel++, values += length) {
        float level = DRIFT_LEVEL * rng_normal(rng), knots[DISTORTION_KNOTS];
        for (int knot = 0; knot < DISTORTION_KNOTS; knot++)
            knots[knot] = (level + DRIFT_WANDER * rng_normal(rng)) / factors[channel];
        for (float *row = values; row < values + length; row += width)
            for (size_t x = 0; x < width; x++) {
                float along = (float)x * knots_per_value;
                int knot = MIN((int)along, DISTORTION_KNOTS - 2);
                row[x] += knots[knot] + (along - (float)knot) * (knots[knot + 1] - knots[knot]);
            }
    }
}

// Turns each three channels in a row by the same small rotation, as if the sensor sat differently.
static void rotate(float *values, Shape shape, Rng *rng) {
    size_t length = shape_count_from(shape, 1);
    for (int axis = 0; axis < 3; axis++) {
        float angle = ROTATION_DEVIATION * rng_normal(rng), cosine = cosf(angle),
              sine = sinf(angle);
        for (int first = 0; first + 3 <= shape.dims[0]; first += 3) {
            float *restrict a = values + (first + (axis + 1) % 3) * length;
            float *restrict b = values + (first + (axis + 2) % 3) * length;
            for (size_t i = 0; i < length; i++) {
                float turned = cosine * a[i] - sine * b[i];
                b[i] = sine * a[i] + cosine * b[i];
                a[i] = turned;
            }
        }
    }
}

// Replaces a stretch of the last axis by each channel's mean.
static void mask(float *values, Shape shape, const float *means, Rng *rng) {
    size_t width = size_at(shape, 0), length = shape_count_from(shape, 1);
    int count = rng_between(rng, 0, (int)(MAX_MASKED * (float)width));
    int first = rng_between(rng, 0, (int)width - count);
    for (size_t row = 0; row < shape_count(shape); row += width)
        for (int i = 0; i < count; i++)
            values[row + first + i] = means[row / length];
}

// Removes a band of frequencies along the last axis, by subtracting the output of a second-order
// band-pass filter. Its centre and its width at half power are in radians for each sample.
static void notch(float *values, Shape shape, const float *means, Rng *rng) {
    size_t width = size_at(shape, 0), length = shape_count_from(shape, 1);
    float centre = (float)M_PI * rng_uniform(rng);
    float bandwidth = (float)M_PI * MAX_MASKED * rng_uniform(rng), t = tanf(bandwidth / 2);
    float b = t / (1 + t), a1 = -2 * cosf(centre) / (1 + t), a2 = (1 - t) / (1 + t);
    for (size_t row = 0; row < shape_count(shape); row += width) {
        float mean = means[row / length], next = 0, later = 0;
        for (float *value = values + row; value < values + row + width; value++) {
            float fed = b * (*value - mean), band = fed + next;
            next = later - a1 * band;
            later = -fed - a2 * band;
            *value -= band;
        }
    }
}

enum { NOISE_STARTS = 1 << 14 };

float *augment_draw_noise(Shape shape, Rng rng) {
    size_t count = shape_count_from(shape, 1) + NOISE_STARTS;
    float *noise = NEW(float, count);
    for (size_t i = 0; i < count; i++)
        noise[i] = rng_normal(&rng);
    return noise;
}

// Gain, offset and noise, in the order in which a recorder would add them.
static void change_levels(AugmentSet set, float *values, Shape shape, const Scaling *scaling,
                          const float *noise, Rng *rng) {
    size_t length = shape_count_from(shape, 1);
    float gain = set & 1 << AUGMENT_GAIN ? powf(MAX_GAIN, 2 * rng_uniform(rng) - 1) : 1;
    float level = LEAST_NOISE * powf(MOST_NOISE / LEAST_NOISE, rng_uniform(rng));
    for (int c = 0; c < shape.dims[0]; c++, values += length) {
        float deviation = 1 / scaling->factor[c], shift = (1 - gain) * scaling->mean[c];
        if (set & 1 << AUGMENT_OFFSET)
            shift += OFFSET_DEVIATION * deviation * rng_normal(rng);
        for (size_t i = 0; i < length; i++)
            values[i] = gain * values[i] + shift;
        if (!(set & 1 << AUGMENT_NOISE))
            continue;
        const float *own = noise + rng_between(rng, 0, NOISE_STARTS);
        for (size_t i = 0; i < length; i++)
            values[i] += level * deviation * own[i];
    }
}

void augment_values(AugmentSet set, float *values, Shape shape, const Scaling *scaling,
                    const float *noise, Rng *rng) {
    if (set & 1 << AUGMENT_DRIFT)
        drift(values, shape, scaling->factor, rng);
    if (set < 1 << AUGMENT_GAIN || rng_between(rng, 0, 1))
        return;
    if (set & 1 << AUGMENT_ROTATE)
        rotate(values, shape, rng);
    if (set & 1 << AUGMENT_MASK)
        mask(values, shape, scaling->mean, rng);
    if (set & 1 << AUGMENT_NOTCH)
        notch(values, shape, scaling->mean, rng);
    if (set & (1 << AUGMENT_GAIN | 1 << AUGMENT_OFFSET | 1 << AUGMENT_NOISE))
        change_levels(set, values, shape, scaling, noise, rng);
}

float augment_blend_share(Rng *rng) {
    return MAX_BLENDED * rng_uniform(rng);
}

void augment_blend(float *values, const float *others, size_t count, float share) {
    for (size_t i = 0; i < count; i++)
        values[i] += share * (others[i] - values[i]);
}

cJSON *augment_to_json(AugmentSet set) {
    cJSON *names = cJSON_CreateArray();
    for (Augment augment = 0; augment < AUGMENT_COUNT; augment++)
        if (set & 1 << augment)
            cJSON_AddItemToArray(names, cJSON_CreateString(augment_names[augment]));
    return names;
}

Phrase augment_phrase(AugmentSet set) {
    Phrase list = {0};
    for (Augment augment = 0; augment < AUGMENT_COUNT; augment++)
        if (set & 1 << augment)
            phrase_list(&list, augment_names[augment]);
    return set ? list : (Phrase){"none"};
}
