// The generators, and the two kinds of training step on what they draw.
#include "nn/layout.h"
#include "search/schedule/effort.h"
#include "search/space/derive.h"
#include "search/train/train.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

enum { SEEDS = 100, DEPTH = 15, CASES = 20 };

// With a batch as large as both splits, every step sees the same cases.
static void open_classic(Experiment *experiment, int seed) {
    Optimizer sgd = {.kind = OPTIMIZER_SGD, .schedule = SCHEDULE_CONSTANT};
    Settings settings = {
        .seed = seed,
        .threads = 1,
        .data = {.sources = {[PART_VALID].fraction = 0.5},
                 .synthetic = {SHAPE(1, 10), 2, 2 * CASES},
                 .seed = seed},
        .space = {.preset = PRESET_CLASSIC, .seed = seed, .depth = DEPTH},
        .graphs = 1,
        .logits = sgd,
        .search = {10, CASES, 0, sgd},
        .retrain = {10, CASES, 0, sgd},
    };
    Error error;
    assert_ok(experiment_load(experiment, &settings, &error) && effort_plan(experiment, &error),
              &error);
    assert_ok(experiment_draw_graphs(experiment, &(Fault){&error}), &error);
}

static void classic_graphs_end_in_two_numbers(void **state) {
    for (int seed = 0; seed < SEEDS; seed++) {
        Experiment experiment;
        open_classic(&experiment, seed);
        Arch arch = experiment_empty_arch(&experiment);
        Error error;
        assert_ok(space_draw(&experiment.settings.space, 1, &arch, &(Fault){&error}), &error);
        assert_int_equal(arch.cell_count, DEPTH + 2);
        assert_int_equal(arch.cells[0].shape.dims[1], 10);
        for (int i = 0; i < arch.cell_count; i++)
            assert_in_range(arch.cells[i].shape.dims[0], 1, 10);

        Network network;
        LaidOut batched;
        assert_ok(lower(&network, &arch, NULL, LOWER_FUSED, &error), &error);
        assert_ok(layout_assign(&batched, &network.graph, &network.features, 1, CASES, &error),
                  &error);
        assert_string_equal(shape_phrase(graph_shape(&batched.graph, batched.outputs[0])).text,
                            "[20, 1, 2]");
        layout_free(&batched);
        graph_free(&network.graph);
        arch_free(&arch);
        experiment_free(&experiment);
    }
}

static uint64_t hash_of(const Store *store, ParameterGroup group) {
    return XXH64(store->groups[group].planes[PLANE_VALUE],
                 store->groups[group].length * sizeof(float), 0);
}

// One step of a group from the initial values. True if it lowers the loss.
static bool step_descends(Experiment *experiment, ParameterGroup group, double rate) {
    Recipe recipe = effort_search_recipe(experiment, 1);
    Trainer trainer;
    Error error;
    assert_ok(trainer_create(&trainer, experiment, &recipe, experiment->devices, 1, &error),
              &error);
    Optimizer *optimizer = &trainer.store.groups[group].optimizer;
    Learner *learner = group == GROUP_WEIGHTS ? &trainer.weights : &trainer.logits;
    ParameterGroup other = group == GROUP_WEIGHTS ? GROUP_LOGITS : GROUP_WEIGHTS;
    uint64_t own = hash_of(&trainer.store, group), others = hash_of(&trainer.store, other);
    uint64_t statistics = hash_of(&trainer.store, GROUP_STATISTICS);
    optimizer->rate = rate;
    float before = train_half_step(&trainer, learner, 0);
    optimizer->rate = 0;
    bool descends = train_half_step(&trainer, learner, 0) < before;
    assert_true(hash_of(&trainer.store, other) == others);
    assert_true(!descends || hash_of(&trainer.store, group) != own);
    assert_true(group == GROUP_WEIGHTS || hash_of(&trainer.store, GROUP_STATISTICS) == statistics);
    trainer_free(&trainer);
    return descends;
}

// After a few product joins a gradient can be as small as 1e-6, so "small enough" differs from
// graph to graph: the step, rate·|gradient|², must still be large enough to change a float32 loss.
static void each_kind_of_step_moves_its_own_group_downhill(void **state) {
    const double rates[] = {1e-2, 1e-3, 1e-4, 1e-5, 1e-1, 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    for (int seed = 0; seed < SEEDS; seed++) {
        Experiment experiment;
        open_classic(&experiment, seed);
        for (ParameterGroup group = GROUP_WEIGHTS; group <= GROUP_LOGITS; group++) {
            int i = 0;
            while (i < COUNT_OF(rates) && !step_descends(&experiment, group, rates[i]))
                i++;
            if (i == COUNT_OF(rates))
                fail_msg("seed %d: no step on group %d lowers the loss", seed, group);
        }
        experiment_free(&experiment);
    }
}

static void check_blocks(const Arch *arch) {
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        const Chain *spine = &cell->chains[0];
        Shape before = arch_shape_of(arch, i - 1);
        assert_int_equal(spine->from, i - 1);
        assert_int_equal(spine->steps[spine->count - 1].kind, KIND_ACTIVATION);
        assert_int_equal(cell->join, JOIN_SUM);
        assert_int_equal(cell->shape.dims[0] % 8, 0);
        assert_true(i == 0 || cell->shape.dims[0] >= before.dims[0]);
        bool is_stem = i == 0 && before.rank == 2 && before.dims[1] >= 225;
        if (is_stem)
            assert_in_range(cell->shape.dims[1], 112, before.dims[1]);
        for (int axis = 1; !is_stem && axis < before.rank; axis++)
            assert_true(cell->shape.dims[axis] == before.dims[axis] ||
                        cell->shape.dims[axis] == before.dims[axis] / 2);
    }
}

static void assert_json_round_trip(const Arch *arch) {
    cJSON *json = cJSON_CreateObject(), *again = cJSON_CreateObject();
    Arch read = {.input = arch->input, .task = &task_classification, .outputs = arch->outputs};
    Error error;
    arch_to_json(arch, json);
    assert_ok(arch_from_json(&read, json, &error), &error);
    arch_to_json(&read, again);
    assert_true(cJSON_Compare(json, again, true));
    cJSON_Delete(json);
    cJSON_Delete(again);
    arch_free(&read);
}

static void blocks_graphs_are_sensible_at_any_size(void **state) {
    Rng rng = rng_seed(5);
    for (int seed = 0; seed < SEEDS; seed++) {
        int channels = rng_between(&rng, 1, 12), size = 1 + seed * seed % 1999;
        Shape input = seed % 3 ? SHAPE(channels, size) : SHAPE(channels, 1 + size % 70, 1 + seed);
        Space space = {.seed = seed, .depth = AUTO};
        space_fill_defaults(&space, input);
        for (int id = PLAIN_GRAPH; id <= 2; id++) {
            Arch arch = {.input = input, .task = &task_classification, .outputs = 2 + seed};
            Network network;
            Error error;
            assert_ok(space_draw(&space, id, &arch, &(Fault){&error}), &error);
            assert_true(arch_has_choices(&arch) == (id != PLAIN_GRAPH));
            check_blocks(&arch);
            assert_json_round_trip(&arch);
            assert_ok(lower(&network, &arch, NULL, LOWER_FUSED, &error), &error);
            graph_free(&network.graph);
            arch_free(&arch);
        }
    }
}

static void deriving_keeps_the_most_probable(void **state) {
    Arch arch = {.input = SHAPE(1, 8),
                 .task = &task_classification,
                 .outputs = 2,
                 .head = ensemble_of(KIND_HEAD, "mean")};
    Cell cell = {"c",
                 SHAPE(1, 8),
                 JOIN_SUM,
                 {{FROM_INPUT, 1, {ensemble_of(KIND_CONV, "conv3 sep5d2 skip")}}, {FROM_INPUT}}};
    Network network;
    Store store;
    Error error;
    assert_ok(arch_add_cell(&arch, cell, &error), &error);
    assert_ok(lower(&network, &arch, NULL, LOWER_FUSED, &error), &error);
    assert_ok(store_create(&store, &network.graph, portable_backend(), rng_seed(0), &error),
              &error);
    store_write(&store, store_find(&store, "c.left.0.logits"), PLANE_VALUE,
                (float[]){0, logf(2), 0});
    cJSON *learnt = derive_probabilities(&arch, &store);
    Arch derived = derive_arch(&arch, learnt, (Budget){0});
    cJSON_Delete(learnt);
    assert_false(arch_has_choices(&derived));
    assert_string_equal(candidate_name(derived.cells[0].chains[0].steps[0].candidates[0]).text,
                        "sep5d2");
    cJSON *probabilities = derive_probabilities(&arch, &store);
    char *text = cJSON_PrintUnformatted(probabilities);
    assert_string_equal(text, "{\"c.left.0\":{\"conv3\":0.25,\"sep5d2\":0.5,\"skip\":0.25}}");
    free(text);
    cJSON_Delete(probabilities);
    arch_free(&derived);
    arch_free(&arch);
    store_free(&store);
    graph_free(&network.graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classic_graphs_end_in_two_numbers),
        cmocka_unit_test(each_kind_of_step_moves_its_own_group_downhill),
        cmocka_unit_test(blocks_graphs_are_sensible_at_any_size),
        cmocka_unit_test(deriving_keeps_the_most_probable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
