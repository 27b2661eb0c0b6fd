#include "search/model/stress.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

const StressInfo stresses[] = {
    [STRESS_NONE] = {.name = "unchanged", .title = "unchanged", .gain = 1, .speed = 1},
    [STRESS_GAIN] = {.name = "gain",
                     .title = "with 20% more or less gain",
                     .gain = 1.2f,
                     .speed = 1},
    [STRESS_OFFSET] = {.name = "offset",
                       .title = "with an offset of half a deviation",
                       .gain = 1,
                       .speed = 1,
                       .offset = 0.5f},
    [STRESS_SPEED] = {.name = "speed",
                      .title = "at 5% more or less speed",
                      .gain = 1,
                      .speed = 1.05f},
};

// Catmull-Rom interpolation, which dulls high frequencies less than a straight line does. Beyond
// either end, the end value repeats.
static float interpolate(const float *row, int length, double place) {
    int whole = (int)floor(place);
    float t = (float)(place - whole), p[4];
    for (int i = 0; i < COUNT_OF(p); i++)
        p[i] = row[clamp(whole - 1 + i, 0, length - 1)];
    float cubic = 3 * (p[1] - p[2]) + p[3] - p[0], square = p[0] - 2 * p[1] + p[2] - cubic;
    return p[1] + 0.5f * t * (p[2] - p[0] + t * (square + t * cubic));
}

// `direction` is 1 or −1. Gain scales about the channel's mean, and speed about the case's middle.
static void change_case(const StressInfo *stress, float direction, const Scaling *scaling,
                        Shape shape, const float *values, float *changed) {
    int length = (int)shape_count_from(shape, 1);
    float gain = powf(stress->gain, direction), speed = powf(stress->speed, direction);
    double middle = (length - 1) / 2.0;
    for (int channel = 0; channel < shape.dims[0]; channel++, values += length, changed += length) {
        float mean = scaling->mean[channel], factor = scaling->factor[channel];
        float offset = factor > 0 ? direction * stress->offset / factor : 0;
        for (int x = 0; x < length; x++) {
            float value =
                speed == 1 ? values[x] : interpolate(values, length, middle + speed * (x - middle));
            changed[x] = value + (gain - 1) * (value - mean) + offset;
        }
    }
}

Score stress_score(Stress stress, Evaluator *evaluator, const Split *split, const Scaling *scaling,
                   Tally *tally) {
    Shape shape = split->cases->shape;
    if (stresses[stress].speed != 1 && shape.rank != 2)
        return (Score){0};
    Split sample = split_sample(split, STRESS_CASES);
    size_t length = shape_count(shape);
    int count = sample.count * (stress == STRESS_NONE ? 1 : 2), batch = evaluator->batch;
    float *changed = NEW(float, batch *length), *outputs = NEW(float, batch * evaluator->width);
    const float **cases = NEW(const float *, batch);
    tally_clear(tally);
    for (int first = 0; first < count; first += batch) {
        int size = MIN(batch, count - first);
        for (int i = 0; i < size; i++) {
            cases[i] = changed + i * length;
            change_case(&stresses[stress], first + i < sample.count ? 1 : -1, scaling, shape,
                        split_values(&sample, (first + i) % sample.count), changed + i * length);
        }
        evaluator_predict(evaluator, cases, size, outputs);
        for (int i = 0; i < size; i++)
            tally_add(tally, outputs + i * evaluator->width,
                      split_truth(&sample, (first + i) % sample.count));
    }
    free(changed);
    free(outputs);
    free(cases);
    split_free(&sample);
    return tally_score(tally);
}

float stress_merit(Metric metric, Evaluator *evaluator, const Split *split, const Scaling *scaling,
                   Tally *tally) {
    double sum = 0;
    int count = 0;
    for (Stress stress = STRESS_NONE + 1; stress < STRESS_COUNT; stress++) {
        Score score = stress_score(stress, evaluator, split, scaling, tally);
        sum += score.count ? score_merit(score, metric) : 0;
        count += score.count > 0;
    }
    return (float)(sum / count);
}
