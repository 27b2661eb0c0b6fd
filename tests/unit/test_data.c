// Splits, scaling and batches.
#include "base/memory.h"
#include "search/data/partition.h"
#include "search/train/batch.h"
#include "tests/support/check.h"

#include <math.h>
#include <stdlib.h>

static void splits_are_stratified_and_disjoint(void **state) {
    for (int seed = 0; seed < 200; seed++) {
        Rng rng = rng_seed(seed);
        int classes = rng_between(&rng, 2, 8), sizes[8], taken_sizes[8] = {0}, seen[400] = {0};
        Cases cases = {.classes = (int[400]){0}};
        for (int k = 0; k < classes; k++) {
            sizes[k] = rng_between(&rng, seed % 2 ? 1 : 10, 50);
            for (int i = 0; i < sizes[k]; i++)
                cases.classes[cases.count++] = k;
        }
        int count = cases.count, wanted = count / 5;
        Split rest = split_of_all(&cases);
        Split taken = split_take(&rest, (Strata){cases.classes, classes}, wanted, rng);
        for (int n = 0; n < taken.count; n++) {
            taken_sizes[split_class(&taken, n)]++;
            seen[taken.places[n]]++;
        }
        for (int n = 0; n < rest.count; n++)
            seen[rest.places[n]]++;
        for (int n = 0; n < count; n++)
            assert_int_equal(seen[n], 1);
        for (int k = 0; k < classes; k++)
            assert_true(taken_sizes[k] < sizes[k]);
        if (seed % 2 == 0) { // no class is too small to give its share
            assert_int_equal(taken.count, wanted);
            for (int k = 0; k < classes; k++)
                assert_true(fabs(taken_sizes[k] - (double)sizes[k] * wanted / count) <= 1);
        }
        split_free(&taken);
        split_free(&rest);
    }
}

static DataSettings waves(int seed) {
    return (DataSettings){.sources = {[PART_VALID].fraction = 0.3, [PART_TEST].fraction = 0.2},
                          .synthetic = {SHAPE(2, 5), 2, 20},
                          .seed = seed};
}

static void load_waves(Dataset *dataset, Partition *partition) {
    DataSettings settings = waves(0);
    Error error;
    assert_ok(partition_load(partition, dataset, &settings, &error), &error);
}

static void a_dataset_has_many_partitions(void **state) {
    Dataset dataset;
    Partition partition;
    load_waves(&dataset, &partition);
    uint64_t first = partition_hash(&partition, &dataset);
    for (int seed = 0; seed < 5; seed++) {
        DataSettings settings = waves(seed);
        Partition other;
        Error error;
        assert_ok(partition_draw(&other, &dataset, &settings, &error), &error);
        assert_int_equal(partition_hash(&other, &dataset) == first, seed == 0);
        for (Part part = PART_TRAIN; part < PART_COUNT; part++)
            assert_ptr_equal(other.splits[part].cases, &dataset.sources[PART_TRAIN]);
        partition_free(&other);
    }
    assert_true(partition_hash(&partition, &dataset) == first);
    partition_free(&partition);
    dataset_free(&dataset);
}

static void scaling_fits_the_training_split_alone(void **state) {
    Dataset dataset;
    Partition partition;
    load_waves(&dataset, &partition);
    const Split *train = &partition.splits[PART_TRAIN];
    assert_int_equal(train->count, 10);
    for (int c = 0; c < 2; c++) {
        float moments[2] = {0};
        for (int n = 0; n < train->count; n++)
            for (int i = 0; i < 5; i++) {
                float x = (split_values(train, n)[c * 5 + i] - partition.scaling.mean[c]) *
                          partition.scaling.factor[c];
                moments[0] += x / 50;
                moments[1] += x * x / 50;
            }
        assert_values("mean and variance", moments, (float[]){0, 1}, 2, 1e-5, 0);
    }
    partition_free(&partition);
    dataset_free(&dataset);
}

static void batches_cycle_evenly_and_depend_on_the_step_alone(void **state) {
    enum { SIZE = 4 };
    Dataset dataset;
    Partition partition;
    load_waves(&dataset, &partition);
    const Split *train = &partition.splits[PART_TRAIN];
    BatchOptions options = {{train}, .size = SIZE, .encoding = {.width = 2}};
    Batcher batcher = batcher_create(dataset.task, options, rng_seed(1));
    Batcher fresh = batcher_create(dataset.task, options, rng_seed(1));
    int seen[10] = {0};
    for (int step = 0; step < 5; step++)
        for (int place = 0; place < SIZE; place++)
            seen[batcher_case(&batcher, step, place)]++;
    for (int n = 0; n < train->count; n++)
        assert_int_equal(seen[n], 2);
    for (int place = 0; place < SIZE; place++)
        assert_int_equal(batcher_case(&fresh, 4, place), batcher_case(&batcher, 4, place));
    batcher_free(&batcher);
    batcher_free(&fresh);
    partition_free(&partition);
    dataset_free(&dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_are_stratified_and_disjoint),
        cmocka_unit_test(a_dataset_has_many_partitions),
        cmocka_unit_test(scaling_fits_the_training_split_alone),
        cmocka_unit_test(batches_cycle_evenly_and_depend_on_the_step_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
