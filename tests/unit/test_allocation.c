// Training and evaluation allocate nothing, in the libraries either. This program counts by
// standing in for glibc's allocator, which a sanitizer's build does not allow.
#include "cli/config/config.h"
#include "search/schedule/effort.h"
#include "search/train/train.h"
#include "tests/support/check.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int allocations;

#ifndef NAS_SANITIZE
// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), *memalign(size_t, size_t);

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    allocations++;
    return __libc_realloc(block, size);
}

void *memalign(size_t alignment, size_t size) {
    allocations++;
    return __libc_memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    return (*block = memalign(alignment, size)) ? 0 : ENOMEM;
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
#endif

static void train_and_count(const char *path, int threads) {
    Error error;
    Config config;
    Experiment experiment = {0};
    Trainer trainer;
    allocations = 0;
    assert_ok(config_load(&config, path, NULL, 0, false, &error) &&
                  experiment_load(&experiment, &config.settings, &error) &&
                  effort_plan(&experiment, &error) &&
                  experiment_draw_graphs(&experiment, &(Fault){&error}),
              &error);
    experiment.settings.warmup = 0;
    Recipe recipe = effort_search_recipe(&experiment, 1);
    assert_ok(trainer_create(&trainer, &experiment, &recipe, experiment.devices, threads, &error),
              &error);
    assert_int_equal(trainer.threads, threads);
    train_step(&trainer, 0); // the libraries start their threads and buffers
    assert_true(allocations > 0);

    allocations = 0;
    for (int step = 1; step < 3; step++)
        train_step(&trainer, step * recipe.steps_per_epoch); // each shuffles anew
    trainer_validate(&trainer);
    assert_int_equal(allocations, 0);
    trainer_free(&trainer);
    experiment_free(&experiment);
    config_free(&config);
}

static void steps_allocate_nothing(void **state) {
#ifdef NAS_SANITIZE
    print_message("skipped: the sanitizer owns the allocator\n");
    skip();
#endif
    for (int threads = 1; threads <= 2; threads++) {
        train_and_count(CONFIGS "/digits.yaml", threads);
        train_and_count(CONFIGS "/bench/odd-signal.yaml", threads);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(steps_allocate_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
