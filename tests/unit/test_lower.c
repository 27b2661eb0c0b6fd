// The fused lowering against the plain one, which runs each candidate and then mixes.
#include "nn/cpu/cpu.h"
#include "search/space/lower.h"
#include "search/space/space.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

static void run_lowering(Pass *pass, const Arch *arch, Lowering lowering, const Backend *backend,
                         PlanOptions options) {
    Network network;
    Error error;
    assert_ok(lower(&network, arch, NULL, lowering, &error), &error);
    options.output = network.loss;
    options.batch = 5;
    pass_run(pass, &network.graph, backend, options);
    graph_free(&network.graph);
}

// The reference also has a buffer for each tensor, so this checks the arena's reuse as well.
static void compare_lowerings(const char *what, const Arch *arch, Mode mode) {
    Pass plain, fused;
    run_lowering(&plain, arch, LOWER_PLAIN, portable_backend(),
                 (PlanOptions){.mode = mode, .threads = 1, .isolate = true});
    for (int variant = 0; cpu_variant(variant); variant++) {
        run_lowering(&fused, arch, LOWER_FUSED, cpu_variant(variant),
                     (PlanOptions){.mode = mode, .threads = 2});
        assert_passes_agree(what, &fused, &plain, 1e-4, 0.1);
        pass_free(&fused);
    }
    pass_free(&plain);
}

// One cell: conv3, the ensemble and a pool on the left, and a pool on the right.
static Arch arch_around(Ensemble ensemble, Shape input) {
    Arch arch = {.input = input,
                 .task = &task_classification,
                 .outputs = 3,
                 .head = ensemble_of(KIND_HEAD, "mean max bins2")};
    Ensemble pool = ensemble_of(KIND_POOL, "mean");
    Cell cell = {"c",
                 input,
                 JOIN_PRODUCT,
                 {{FROM_INPUT, 3, {ensemble_of(KIND_CONV, "conv3"), ensemble, pool}},
                  {FROM_INPUT, 1, {pool}}}};
    cell.shape.dims[1] /= 2;
    Error error;
    assert_ok(arch_add_cell(&arch, cell, &error), &error);
    return arch;
}

static void every_fused_ensemble_matches(void **state) {
    const struct {
        Kind kind;
        const char *names;
        Op fused;
    } ensembles[] = {
        {KIND_CONV, "conv3 conv5 conv7 conv9 tconv3 tconv5 tconv7 tconv9", OP_MIX_FILTERS},
        {KIND_CONV, "conv1 conv3d2 tconv3d3 conv5d4", OP_MIX_FILTERS},
        {KIND_CONV, "sep3 skip conv5 sep5 sep3d2 conv1", OP_MIX_FILTERS},
        {KIND_CONV, "sep3 skip tconv3d2", OP_TAP_CONV},
        {KIND_ACTIVATION,
         "gelu hardsigmoid hardtanh lisht mish relu leakyrelu sigmoid softplus tanh asinh identity",
         OP_MIX_ACTIVATIONS},
        {KIND_POOL, "max mean", OP_MIX_POOLS},
        {KIND_POOL, "mean max", OP_MIX_POOLS},
        {KIND_NORM, "batch instance", OP_MIX_NORMS},
        {KIND_NORM, "instance batch", OP_MIX_NORMS},
    };
    const Shape inputs[] = {SHAPE(5, 13), SHAPE(3, 7, 6), SHAPE(2, 4, 3, 3)};
    for (int i = 0; i < COUNT_OF(ensembles); i++)
        for (int j = 0; j < COUNT_OF(inputs); j++) {
            Arch arch = arch_around(ensemble_of(ensembles[i].kind, ensembles[i].names), inputs[j]);
            compare_lowerings(ensembles[i].names, &arch, MODE_TRAIN);
            compare_lowerings(ensembles[i].names, &arch, MODE_EVALUATE);

            Network network;
            Error error;
            assert_ok(lower(&network, &arch, NULL, LOWER_FUSED, &error), &error);
            bool is_fused = false;
            for (NodeId id = 0; id < network.graph.count; id++)
                is_fused |= network.graph.nodes[id].op == ensembles[i].fused;
            assert_true(is_fused);
            graph_free(&network.graph);
            arch_free(&arch);
        }
}

// Smooth candidates only: at a kink, rounding could send the two lowerings different ways.
static void random_graphs_match(void **state) {
    for (int seed = 0; seed < 16; seed++) {
        Shape input = seed % 4 < 2 ? SHAPE(2, 19 + seed) : SHAPE(1, 9, 8);
        Space space = {
            .preset = seed % 2 ? PRESET_CLASSIC : PRESET_BLOCKS, .seed = seed, .depth = 3};
        space.ensembles[KIND_ACTIVATION] = ensemble_of(KIND_ACTIVATION, "gelu mish lisht");
        space.ensembles[KIND_POOL] = ensemble_of(KIND_POOL, "mean");
        space.ensembles[KIND_HEAD] = ensemble_of(KIND_HEAD, "mean bins3");
        space_fill_defaults(&space, input);
        Arch arch = {.input = input, .task = &task_classification, .outputs = 4};
        Error error;
        assert_ok(space_draw(&space, 1, &arch, &(Fault){&error}), &error);
        arch_prune(&arch);
        compare_lowerings(phrase_format("seed %d", seed).text, &arch, MODE_TRAIN);
        arch_free(&arch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fused_ensemble_matches),
        cmocka_unit_test(random_graphs_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
