// Batches: their targets, and the distortions of their cases.
#include "base/numbers.h"
#include "search/train/batch.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

#include <math.h>
#include <stdlib.h>

static const float mean = 2;

static void distort(Shape shape, const float *values, Distortion distortion, float *result) {
    Feeder feeder;
    Error error;
    assert_ok(feeder_create(&feeder, portable_backend(), 1, shape, 0, &mean, &error), &error);
    Pick *pick = feeder_pick(&feeder, 0, values);
    pick->is_distorted = true;
    pick->distortion = distortion;
    feeder_send(&feeder);
    feeder_gather(&feeder, result, NULL);
    feeder_free(&feeder);
}

static void distortions_have_known_results(void **state) {
    const float values[] = {1, 2, 4, 8, 16, 32};
    const struct {
        Shape shape;
        Distortion distortion;
        float expected[6];
    } trials[] = {
        {SHAPE(1, 6), {.gain = 0}, {1, 2, 4, 8, 16, 32}},
        {SHAPE(1, 6), {.shifts = {2, 2, 2, 2, 2, 2}}, {4, 8, 16, 32, 32, 32}},
        {SHAPE(1, 6),
         {.shifts = {-0.5f, -0.5f, -0.5f, -0.5f, -0.5f, -0.5f}},
         {1, 1.5f, 3, 6, 12, 24}},
        {SHAPE(1, 6), {.shifts = {0, 1.2f, 1.2f}}, {1, 4, 9.6f, 12.8f, 16, 32}},
        {SHAPE(1, 6), {.gain = 1}, {0, 2, 6, 14, 30, 62}},
        {SHAPE(1, 2, 3), {.flips = true}, {4, 2, 1, 32, 16, 8}},
        {SHAPE(1, 3, 2), {.rows = -1}, {1, 2, 1, 2, 4, 8}},
        {SHAPE(1, 3, 1, 2), {.planes = 1}, {4, 8, 16, 32, 16, 32}},
        {SHAPE(1, 2, 3), {.erased = {{1, 3}, {1, 2}}}, {1, 2, 4, 8, 2, 2}},
    };
    for (int i = 0; i < COUNT_OF(trials); i++) {
        float result[6];
        distort(trials[i].shape, values, trials[i].distortion, result);
        assert_values(text_of_number(i).text, result, trials[i].expected, 6, 1e-6, 0);
    }
}

static void every_augmentation_changes_half_the_cases_of_any_shape(void **state) {
    const Shape shapes[] = {SHAPE(1, 24), SHAPE(1, 2, 12), SHAPE(1, 2, 1, 12)};
    float values[24], result[24];
    for (int i = 0; i < 24; i++)
        values[i] = (float)i;
    for (int i = 0; i < COUNT_OF(shapes); i++)
        for (Augment augment = 0; augment < AUGMENT_DRIFT; augment++) {
            Rng rng = rng_seed(5);
            int changed = 0;
            for (int draw = 0; draw < 400; draw++) {
                distort(shapes[i], values, augment_draw(1 << augment, shapes[i], &rng), result);
                changed += !values_agree(result, values, 24, 0, 0);
            }
            assert_in_range(changed, 100, 230); // half, less those that move by nothing
        }
}

// Three cases of class 0 in one split, and one of class 1 in another.
static void targets_are_smoothed_and_balanced_over_both_splits(void **state) {
    Cases cases = {.count = 4,
                   .shape = SHAPE(1, 1),
                   .values = (float[]){0, 0, 0, 1},
                   .classes = (int[]){0, 0, 0, 1}};
    Split first = {&cases, 3, (int[]){0, 1, 2}}, second = {&cases, 1, (int[]){3}};
    BatchOptions options = {{&first, &second},
                            .size = 4,
                            .encoding = {.width = 2, .smoothing = 0.2f},
                            .balances = true};
    Batcher batcher = batcher_create(&task_classification, options, rng_seed(0));
    Feeder feeder;
    Error error;
    assert_ok(feeder_create(&feeder, portable_backend(), 4, cases.shape, 2, NULL, &error), &error);
    float inputs[4], targets[4][2];
    batcher_load(&batcher, 0, &feeder);
    feeder_send(&feeder);
    feeder_gather(&feeder, inputs, targets[0]);
    const float expected[2][2] = {{0.9f, 0.1f}, {0.1f, 0.9f}};
    for (int place = 0; place < 4; place++)
        assert_values("target", targets[place], expected[(int)inputs[place]], 2, 1e-6, 0);
    assert_true(inputs[0] + inputs[1] + inputs[2] + inputs[3] == 2);
    int drawn[4] = {0};
    for (int step = 0; step < 1500; step++)
        for (int place = 0; place < 4; place++)
            drawn[batcher_case(&batcher, step, place)]++;
    assert_int_equal(drawn[3], 3000);
    for (int n = 0; n < 3; n++)
        assert_in_range(drawn[n], 900, 1100);
    feeder_free(&feeder);
    batcher_free(&batcher);
}

// Each case is constant at its own level, which is also its target.
static void load_made_cases(const Task *task, AugmentSet augment, int step, float inputs[4][2][10],
                            float targets[4][2]) {
    enum { COUNT = 4, LENGTH = 20 };
    float levels[COUNT] = {0, 1, 10, 11}, values[COUNT][LENGTH];
    for (int i = 0; i < COUNT * LENGTH; i++)
        values[i / LENGTH][i % LENGTH] = levels[i / LENGTH];
    int width = task->has_targets ? 1 : 2;
    Cases cases = {.count = COUNT,
                   .shape = SHAPE(2, 10),
                   .values = values[0],
                   .targets = levels,
                   .reader.targets.count = 1,
                   .classes = task->has_targets ? (int[COUNT]){0} : (int[]){0, 0, 1, 1}};
    Split all = {&cases, COUNT, (int[]){0, 1, 2, 3}};
    BatchOptions options = {{&all},
                            .size = COUNT,
                            .augment = augment,
                            .scaling = &(Scaling){.factor = (float[]){10, 1000}},
                            .encoding = {.width = width, .scaling = {(float[]){0}, (float[]){1}}}};
    Batcher batcher = batcher_create(task, options, rng_seed(0));
    Feeder feeder;
    Error error;
    assert_ok(feeder_create(&feeder, portable_backend(), COUNT, cases.shape, 2, NULL, &error),
              &error);
    batcher_load(&batcher, step, &feeder);
    feeder_send(&feeder);
    feeder_gather(&feeder, inputs[0][0], targets[0]);
    feeder_free(&feeder);
    batcher_free(&batcher);
}

static void a_blend_stays_in_its_class_and_carries_its_target(void **state) {
    float inputs[4][2][10], targets[4][2];
    int blended = 0;
    for (int step = 0; step < 50; step++) {
        load_made_cases(&task_classification, 1 << AUGMENT_BLEND, step, inputs, targets);
        for (int place = 0; place < 4; place++) {
            float level = inputs[place][1][9] - 10 * targets[place][1];
            assert_true(level >= 0 && level <= 1 && targets[place][0] * targets[place][1] == 0);
            blended += level > 0 && level < 1;
        }
        load_made_cases(&task_regression, 1 << AUGMENT_BLEND, step, inputs, targets);
        for (int place = 0; place < 4; place++)
            assert_values("target", targets[place], inputs[place][0], 1, 1e-6, 0);
    }
    assert_in_range(blended, 75, 125); // the others are blended with themselves
}

static void drift_follows_each_channels_deviation(void **state) {
    float inputs[4][2][10], targets[4][2];
    double squares[2] = {0};
    for (int step = 0; step < 200; step++) {
        load_made_cases(&task_regression, 1 << AUGMENT_DRIFT, step, inputs, targets);
        for (int i = 0; i < 4 * 2; i++)
            squares[i % 2] += pow(inputs[i / 2][i % 2][0] - targets[i / 2][0], 2) / 800;
    }
    assert_true(fabs(10 * sqrt(squares[0]) - hypot(0.4, 0.24)) < 0.04);
    assert_true(fabs(1000 * sqrt(squares[1]) - hypot(0.4, 0.24)) < 0.04);
}

enum { STEPS = 400, DRAWS = 400 };

// Gives a case of two sensors after one augmentation. Channel c is c + 1 throughout, its mean is 0,
// and its deviation 2. Returns false if the case was spared.
static bool augmented(Augment augment, int draw, float values[6][STEPS]) {
    const Scaling scaling = {.mean = (float[6]){0},
                             .factor = (float[]){0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f}};
    for (int c = 0; c < 6; c++)
        for (int t = 0; t < STEPS; t++)
            values[c][t] = (float)(c + 1);
    Rng rng = rng_seed(draw);
    float *noise =
        augment == AUGMENT_NOISE ? augment_draw_noise(SHAPE(6, STEPS), rng_seed(0)) : NULL;
    augment_values(1 << augment, values[0], SHAPE(6, STEPS), &scaling, noise, &rng);
    free(noise);
    bool has_changed = false;
    for (int t = 0; t < STEPS; t++)
        has_changed |= values[0][t] != 1;
    return has_changed;
}

static void a_rotation_keeps_lengths_and_angles(void **state) {
    float v[6][STEPS];
    double squares = 0, count = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        if (!augmented(AUGMENT_ROTATE, draw, v))
            continue;
        float products[3] = {0}, along = 0;
        for (int c = 0; c < 3; c++) {
            products[0] += v[c][7] * v[c][7];
            products[1] += v[c][7] * v[c + 3][7];
            products[2] += v[c + 3][7] * v[c + 3][7];
            along += v[c][7] * (float)(c + 1) / 14;
        }
        assert_values("products", products, (float[]){14, 32, 77}, 3, 1e-5, 0);
        squares += pow(acos(fmin(along, 1)), 2);
        count++;
    }
    assert_in_range(count, 0.4 * DRAWS, 0.6 * DRAWS);
    assert_true(fabs(sqrt(squares / count / 2) * 180 / M_PI - 8) < 1); // two axes turn a vector
}

static void levels_and_masks_stay_in_their_ranges(void **state) {
    float v[6][STEPS];
    double offsets = 0, count = 0, most_gain = 0, most_noise = 0, most_masked = 0;
    for (int draw = 0; draw < DRAWS / 2; draw++) {
        augmented(AUGMENT_GAIN, draw, v);
        assert_values("gain", &v[5][9], &(float){6 * v[0][0]}, 1, 1e-5, 0);
        most_gain = fmax(most_gain, fmaxf(v[0][0], 1 / v[0][0]));
        count += augmented(AUGMENT_OFFSET, draw, v);
        offsets += pow(v[2][5] - 3, 2);
        double noise = 0, masked = 0;
        augmented(AUGMENT_NOISE, draw, v);
        for (int t = 0; t < STEPS; t++)
            noise += pow(v[3][t] - 4, 2) / STEPS;
        augmented(AUGMENT_MASK, draw, v);
        for (int t = 0; t < STEPS; t++)
            masked += v[0][t] == 0 && v[5][t] == 0;
        most_noise = fmax(most_noise, sqrt(noise) / 2);
        most_masked = fmax(most_masked, masked / STEPS);
    }
    assert_true(most_gain > 2.7 && most_gain <= 3);
    assert_true(fabs(sqrt(offsets / count) / 2 - 0.3) < 0.06);
    assert_true(most_noise > 0.08 && most_noise < 0.11);
    assert_true(most_masked > 0.13 && most_masked <= 0.15);
}

// The power that a filter passes at a frequency, from its response to an impulse.
static double passed_power(const float *response, double radians) {
    double real = 0, imaginary = 0;
    for (int t = 0; t < STEPS; t++) {
        real += response[t] * cos(radians * t);
        imaginary += response[t] * sin(radians * t);
    }
    return real * real + imaginary * imaginary;
}

static void a_notch_removes_one_band_from_every_channel(void **state) {
    const Scaling scaling = {.mean = (float[]){0, 3}};
    int widest = 0, lowest = STEPS, highest = 0;
    for (int draw = 0; draw < 100; draw++) {
        float v[2][STEPS];
        for (int t = 0; t < STEPS; t++)
            v[1][t] = 3 + (v[0][t] = t == 0);
        Rng rng = rng_seed(draw);
        augment_values(1 << AUGMENT_NOTCH, v[0], SHAPE(2, STEPS), &scaling, NULL, &rng);
        int first = 0, count = 0;
        double least = 1;
        for (int k = 0; k < STEPS; k++) {
            double power = passed_power(v[0], M_PI * k / STEPS);
            assert_true(fabsf(v[1][k] - 3 - v[0][k]) < 1e-5f);
            least = fmin(least, power);
            first = count ? first : k;
            count += power < 0.5;
            assert_true(power >= 0.5 || k == first + count - 1);
        }
        if (count < STEPS / 20) // the response of a narrower band outlasts the case
            continue;
        assert_true(least < 0.05);
        widest = MAX(widest, count);
        lowest = MIN(lowest, first);
        highest = MAX(highest, first + count);
    }
    assert_in_range(widest, 0.13 * STEPS, 0.15 * STEPS + 1);
    assert_true(lowest < 0.1 * STEPS && highest > 0.9 * STEPS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distortions_have_known_results),
        cmocka_unit_test(a_blend_stays_in_its_class_and_carries_its_target),
        cmocka_unit_test(drift_follows_each_channels_deviation),
        cmocka_unit_test(a_rotation_keeps_lengths_and_angles),
        cmocka_unit_test(levels_and_masks_stay_in_their_ranges),
        cmocka_unit_test(a_notch_removes_one_band_from_every_channel),
        cmocka_unit_test(every_augmentation_changes_half_the_cases_of_any_shape),
        cmocka_unit_test(targets_are_smoothed_and_balanced_over_both_splits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
