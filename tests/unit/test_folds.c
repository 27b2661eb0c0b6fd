// Folds, samples of a split, and how the scores of several folds rank a graph.
#include "search/data/folds.h"
#include "search/schedule/standing.h"
#include "tests/support/check.h"

#include <math.h>
#include <stdlib.h>

enum { CASES = 240, GROUPS = 12, WINDOW = 10, STRIDE = 4 };

typedef enum { PLAIN, GROUPED, OVERLAPPING, KINDS } Dealing;

static void check_apart(const Cases *cases, const Fold *fold) {
    for (int v = 0; v < fold->valid.count; v++)
        for (int t = 0; t < fold->train.count; t++) {
            int a = fold->valid.places[v], b = fold->train.places[t];
            assert_int_not_equal(a, b);
            assert_true(!cases->group_ids || cases->group_ids[a] != cases->group_ids[b]);
            assert_true(!cases->starts || labs(cases->starts[a] - cases->starts[b]) >= WINDOW);
        }
}

static void every_case_validates_once_and_apart_from_its_like(void **state) {
    for (int seed = 0; seed < 60; seed++) {
        Dealing kind = seed % KINDS;
        Rng rng = rng_seed(seed);
        int classes[CASES], groups[CASES], validated[CASES] = {0};
        long starts[CASES];
        for (int n = 0; n < CASES; n++) {
            classes[n] = kind == OVERLAPPING ? n / 40 % 3 : n % 3;
            groups[n] = n < GROUPS ? n : rng_between(&rng, 0, GROUPS - 1);
            starts[n] = (long)n * STRIDE;
        }
        Cases cases = {.count = CASES,
                       .classes = classes,
                       .group_ids = kind == GROUPED ? groups : NULL,
                       .starts = kind == OVERLAPPING ? starts : NULL,
                       .reader.groups.count = kind == GROUPED ? GROUPS : 0};
        DataSettings settings = {.seed = seed,
                                 .options = {.window = WINDOW, .stride = STRIDE},
                                 .folds = rng_between(&rng, 2, 7)};
        Partition partition = {.splits[PART_TRAIN] = split_of_all(&cases)};
        assert_true(folds_possible(&partition, &settings) >= settings.folds);
        Folds folds;
        folds_draw(&folds, &partition, &settings);
        assert_int_equal(folds.count, settings.folds);
        for (const Fold *fold = folds.items + 1; fold < folds.items + folds.count; fold++) {
            check_apart(&cases, fold);
            assert_true(fold->valid.count > 0);
            assert_true(kind == OVERLAPPING || fold->train.count + fold->valid.count == CASES);
            int of_first_class = 0;
            for (int n = 0; n < fold->valid.count; n++) {
                validated[fold->valid.places[n]]++;
                of_first_class += split_class(&fold->valid, n) == 0;
            }
            assert_true(kind == GROUPED ||
                        fabs(of_first_class - CASES / 3.0 / (folds.count - 1)) <= 1);
        }
        for (int n = 0; n < CASES; n++)
            assert_int_equal(validated[n], 1);
        folds_free(&folds);
        partition_free(&partition);
    }
}

static void a_sample_keeps_proportions_and_rare_classes(void **state) {
    enum { COUNT = 9000 };
    static int classes[COUNT];
    for (int n = 0; n < COUNT; n++)
        classes[n] = n % 1000 == 999 ? 2 : n % 3 == 0;
    Cases cases = {.count = COUNT, .classes = classes};
    Split all = split_of_all(&cases), sample = split_sample(&all, 900),
          whole = split_sample(&all, COUNT);
    int count, *sizes = split_class_sizes(&sample, &count);
    assert_int_equal(count, 3);
    assert_int_equal(sizes[0], 600);
    assert_int_equal(sizes[1], 300);
    assert_int_equal(sizes[2], 9);
    assert_true(sample.places[sample.count / 2] > COUNT / 3); // not just the first cases
    assert_int_equal(whole.count, COUNT);
    free(sizes);
    split_free(&all);
    split_free(&sample);
    split_free(&whole);
}

static Standing add_fold(Standing standing, int correct, int cases, float loss, float stressed) {
    Job job = {.valid = {.count = cases, .correct = correct, .loss = loss}, .stressed = stressed};
    standing_add(&standing, &job, METRIC_ACCURACY);
    return standing;
}

static Standing on_one_fold(int correct, float loss, float stressed) {
    return add_fold((Standing){0}, correct, 400, loss, stressed);
}

static void stress_decides_only_between_flawless_networks(void **state) {
    Standing perfect = on_one_fold(400, 0.1f, 0.6f);
    assert_true(standing_beats(on_one_fold(398, 0.2f, 0.9f), perfect));
    assert_false(standing_beats(perfect, on_one_fold(398, 0.2f, 0.9f)));
    assert_true(standing_beats(perfect, on_one_fold(397, 0.2f, 0.9f)));
    assert_true(standing_beats(perfect, on_one_fold(400, 0.2f, NAN)));
    assert_true(standing_beats(on_one_fold(300, 0.1f, 0.2f), on_one_fold(300, 0.2f, 0.7f)));
}

static void folds_count_by_their_cases(void **state) {
    Standing lucky = add_fold(on_one_fold(390, 0.1f, NAN), 300, 600, 0.6f, NAN);
    assert_float_equal(lucky.merit, 0.69, 1e-6);
    assert_float_equal(lucky.loss, 0.4, 1e-6);
    assert_true(standing_beats(add_fold(on_one_fold(300, 0.5f, NAN), 400, 600, 0.5f, NAN), lucky));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_validates_once_and_apart_from_its_like),
        cmocka_unit_test(a_sample_keeps_proportions_and_rare_classes),
        cmocka_unit_test(stress_decides_only_between_flawless_networks),
        cmocka_unit_test(folds_count_by_their_cases)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
