// The CUDA back end against the CPU's, on a real card or an emulated one.
// Usage: test_card [PATTERN]. With a pattern of test names, a missing card is a failure.
#include "cli/config/config.h"
#include "search/experiment/hardware.h"
#include "search/schedule/effort.h"
#include "search/train/train.h"
#include "tests/support/check.h"
#include "tests/support/muon.h"
#include "tests/support/op_cases.h"
#include "tests/support/pass.h"

#include <stdio.h>
#include <stdlib.h>

#define TOLERANCE 1e-4

// In strict float32, and with every allocation apart.
static const Backend *card;

static const Backend *open_card(CudaOptions options) {
    Error error;
    const Backend *backend = cuda_open(ANY_CARD, options, &error);
    assert_ok(backend, &error);
    return backend;
}

static void run_case(Pass *pass, const OpCase *op_case, const Backend *backend, bool twice) {
    Graph graph = {0};
    NodeId output = op_case_build(op_case, twice, &graph);
    Mode mode = op_case->mode == MODE_TRAIN_UNTRACKED ? MODE_TRAIN : op_case->mode;
    pass_run(pass, &graph, backend,
             (PlanOptions){.output = output, .mode = mode, .threads = 1, .isolate = true});
    graph_free(&graph);
    Error error;
    assert_ok(backend->check(backend, &error), &error);
}

// Only the convolutions of training may round: an exported model's must not.
static void compare_cases(const OpCase *cases, int count, const Backend *backend, bool twice,
                          double tap_conv_tolerance) {
    for (const OpCase *op_case = cases; op_case < cases + count; op_case++) {
        Pass expected, actual;
        run_case(&expected, op_case, portable_backend(), twice);
        run_case(&actual, op_case, backend, twice);
        double tolerance = op_case->op == OP_TAP_CONV ? tap_conv_tolerance : TOLERANCE;
        assert_passes_agree(op_case->name, &actual, &expected, tolerance, 0.1);
        pass_free(&actual);
        pass_free(&expected);
    }
}

static void ops_match_the_cpu(void **state) {
    compare_cases(op_cases, op_case_count, card, false, TOLERANCE);
}

static void ops_of_several_tiles_match_the_cpu(void **state) {
    compare_cases(tiled_cases, tiled_case_count, card, false, TOLERANCE);
}

static void gradients_accumulate(void **state) {
    compare_cases(op_cases, op_case_count, card, true, TOLERANCE);
    compare_cases(tiled_cases, tiled_case_count, card, true, TOLERANCE);
}

static void compare_library_ops(const Backend *backend, bool twice) {
    for (const OpCase *op_case = op_cases; op_case < op_cases + op_case_count; op_case++)
        if (op_case->op == OP_CONV || op_case->op == OP_CONV_TRANSPOSE ||
            op_case->op == OP_TAP_CONV || op_case->op == OP_GEMM)
            compare_cases(op_case, 1, backend, twice, TOLERANCE);
}

static void ops_in_libraries_match_the_cpu(void **state) {
    const Backend *backend = open_card((CudaOptions){.isolates = true, .prefers_libraries = true});
    compare_library_ops(backend, false);
    compare_library_ops(backend, true);
    backend->close(backend);
}

static void tf32_stays_close(void **state) {
    for (int libraries = 0; libraries < 2; libraries++) {
        const Backend *backend =
            open_card((CudaOptions){.tf32 = true, .prefers_libraries = libraries});
        Error error;
        assert_ok(cuda_compare(backend, portable_backend(), &error), &error);
        compare_cases(op_cases, op_case_count, backend, false, 5e-3);
        if (!libraries)
            compare_cases(tiled_cases, tiled_case_count, backend, false, 5e-3);
        backend->close(backend);
    }
}

static void muon_matches_its_reference(void **state) {
    assert_muon_is_right(card, 1);
}

typedef struct {
    Config config;
    Experiment experiment;
    Trainer trainer;
} Rig;

// It takes the backend over, and NULL stands for the CPU.
// Kinks are left out: a value that rounds to their other side changes a gradient by a whole term.
static void open_rig(Rig *rig, const char *shape, const char *method, const Backend *backend) {
    Phrase data = phrase_format("data.synthetic={shape: %s, classes: 3, cases: 30}", shape);
    Phrase how = phrase_format("search.method=%s", method);
    char *overrides[] = {data.text,
                         how.text,
                         "budget.params=30k",
                         "device=cpu",
                         "threads=1",
                         "space.depth=2",
                         "space.ensembles.activation=[gelu, mish, tanh]",
                         "search={batch_size: 5, epochs: 1, warmup: 0}",
                         "search.weights={optimizer: sgd, lr: 0.01, schedule: cosine}",
                         "search.logits={lr: 0.0001}"};
    Experiment *experiment = &rig->experiment;
    Error error;
    assert_ok(config_load(&rig->config, "configs/waves.yaml", overrides, COUNT_OF(overrides), false,
                          &error) &&
                  experiment_load(experiment, &rig->config.settings, &error) &&
                  effort_plan(experiment, &error) &&
                  experiment_draw_graphs(experiment, &(Fault){&error}),
              &error);
    if (backend)
        experiment_add_card(experiment, backend, 0);
    Recipe recipe = effort_search_recipe(experiment, 1);
    recipe.augment = (1 << AUGMENT_COUNT) - 1;
    assert_ok(
        experiment_move_to_devices(experiment, &error) &&
            trainer_create(&rig->trainer, experiment, &recipe, experiment->devices, 1, &error),
        &error);
}

static void close_rig(Rig *rig) {
    Error error;
    assert_ok(rig->trainer.backend->check(rig->trainer.backend, &error), &error);
    trainer_free(&rig->trainer);
    experiment_free(&rig->experiment);
    config_free(&rig->config);
}

static void assert_stores_agree(const Store *actual, const Store *expected, double tolerance) {
    for (ParameterGroup group = 0; group < MAX_PARAMETER_GROUPS; group++)
        for (Plane plane = 0; plane < PLANE_COUNT; plane++) {
            float *a = store_read_plane(actual, group, plane),
                  *b = store_read_plane(expected, group, plane);
            assert_values(phrase_format("group %d, plane %d", group, plane).text, a, b,
                          expected->groups[group].length, tolerance, 0);
            free(a);
            free(b);
        }
}

enum { STEPS = 3 }; // a plain one, the one that is recorded, and a replay

static void train(Rig *rig) {
    for (int step = 0; step < STEPS; step++)
        train_step(&rig->trainer, step);
}

static Score score_of(Rig *rig) {
    return trainer_validate(&rig->trainer);
}

static void whole_steps_match_the_cpu(void **state) {
    const char *shapes[] = {"[2, 21]", "[3, 7, 6]", "[1, 3, 4, 3]", "[1, 16]"};
    const char *methods[] = {"gumbel", "darts", "dirichlet", "darts2"};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        Rig cpu, gpu;
        open_rig(&cpu, shapes[i], methods[i], NULL);
        open_rig(&gpu, shapes[i], methods[i], open_card((CudaOptions){0}));
        assert_false(gpu.trainer.backend->is_host);
        train(&cpu);
        train(&gpu);
        assert_stores_agree(&gpu.trainer.store, &cpu.trainer.store, TOLERANCE);
        float actual[] = {trainer_loss_sum(&gpu.trainer), score_of(&gpu).loss};
        float expected[] = {trainer_loss_sum(&cpu.trainer), score_of(&cpu).loss};
        assert_values("losses", actual, expected, 2, TOLERANCE, 0);
        close_rig(&cpu);
        close_rig(&gpu);
    }
}

static void replays_and_streamed_data_change_no_bit(void **state) {
    Rig replayed, plain;
    open_rig(&replayed, "[2, 21]", "gumbel", open_card((CudaOptions){0}));
    open_rig(&plain, "[2, 21]", "gumbel", open_card((CudaOptions){0}));
    Mirror *mirrors = plain.experiment.devices[0].mirrors;
    assert_true(mirrors[0].count > 0);
    mirrors[0].count = 0;
    train(&replayed);
    for (int step = 0; step < STEPS; step++) {
        train_half_step(&plain.trainer, &plain.trainer.logits, step);
        train_half_step(&plain.trainer, &plain.trainer.weights, step);
    }
    assert_stores_agree(&replayed.trainer.store, &plain.trainer.store, 0);
    close_rig(&replayed);
    close_rig(&plain);
}

// A task that touches memory which it has not declared would be launched too early.
static void steps_are_the_same_fused_or_not(void **state) {
    const char *shapes[] = {"[2, 21]", "[1, 330]"}; // the second has several tiles in a case
    const char *methods[] = {"darts2", "gumbel"};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        Rig fused, unfused;
        open_rig(&fused, shapes[i], methods[i], open_card((CudaOptions){.tf32 = true}));
        open_rig(&unfused, shapes[i], methods[i],
                 open_card((CudaOptions){.tf32 = true, .unfused = true}));
        train_step(&fused.trainer, 0);
        train_step(&unfused.trainer, 0);
        assert_stores_agree(&fused.trainer.store, &unfused.trainer.store, 0);
        close_rig(&fused);
        close_rig(&unfused);
    }
}

// More than all the pinned slots hold, and not a whole number of them.
static void long_copies_arrive_whole(void **state) {
    enum { COUNT = 5000011 };
    int *sent = NEW(int, COUNT), *received = NEW(int, COUNT);
    for (int i = 0; i < COUNT; i++)
        sent[i] = i;
    DevicePool pool = {card};
    Error error;
    const void *copy = device_pool_copy(&pool, sent, COUNT * sizeof(int), &error);
    assert_ok(copy, &error);
    card->download(card, received, copy, COUNT * sizeof(int));
    assert_true(memcmp(received, sent, COUNT * sizeof(int)) == 0);
    assert_refused(device_pool_allocate(&pool, (size_t)1 << 50, &error), &error,
                   "not enough memory on cuda:");
    assert_ok(card->check(card, &error), &error);
    device_pool_free(&pool);
    free(sent);
    free(received);
}

static void forget_work(const Backend *self, Recording **recording, void (*work)(void *),
                        void *argument) {
}

static void the_first_use_notices_a_wrong_result(void **state) {
    Backend idle = *portable_backend();
    idle.repeat = forget_work;
    Error error;
    assert_refused(cuda_compare(&idle, portable_backend(), &error), &error, "a test step wrongly");
}

int main(int argc, char **argv) {
    Error error;
    card = cuda_open(ANY_CARD, (CudaOptions){.isolates = true}, &error);
    if (!card) {
        printf("%s: %s\n", argc > 1 ? "failed" : "skipped", error.message);
        return argc > 1;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(ops_match_the_cpu),
                                       cmocka_unit_test(ops_of_several_tiles_match_the_cpu),
                                       cmocka_unit_test(gradients_accumulate),
                                       cmocka_unit_test(ops_in_libraries_match_the_cpu),
                                       cmocka_unit_test(tf32_stays_close),
                                       cmocka_unit_test(muon_matches_its_reference),
                                       cmocka_unit_test(whole_steps_match_the_cpu),
                                       cmocka_unit_test(replays_and_streamed_data_change_no_bit),
                                       cmocka_unit_test(steps_are_the_same_fused_or_not),
                                       cmocka_unit_test(long_copies_arrive_whole),
                                       cmocka_unit_test(the_first_use_notices_a_wrong_result)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    card->close(card);
    return failures;
}
