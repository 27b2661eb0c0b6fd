// Convolution by Fourier transform, against the direct kind that ONNX's own op always takes.
#include "base/numbers.h"
#include "nn/cpu/conv_cost.h"
#include "nn/cpu/cpu.h"
#include "nn/cpu/fft_plan.h"
#include "nn/cpu/tiling.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

#include <stdlib.h>

enum { TRIALS = 90 };

typedef struct {
    Shape x;
    int out, threads;
    Filter filter;
} Trial;

static Trial draw_trial(int seed) {
    Rng rng = rng_seed(seed);
    int rank = 1 + seed % 3;
    Trial trial = {.x = {2 + rank, {rng_between(&rng, 1, 11), rng_between(&rng, 5, 26)}}};
    trial.out = rng_between(&rng, 5, 36);
    trial.threads = rng_between(&rng, 1, 3);
    for (int axis = 0; axis < rank; axis++)
        trial.x.dims[2 + axis] =
            rng_between(&rng, 1, (int[]){seed % 2 ? 900 : 60, 24, 5}[rank - 1]);
    if (seed % 30 == 0) // more tiles than are transformed at once
        trial.x.dims[0] = 141 * trial.threads;
    trial.filter.size = 1 + 2 * rng_between(&rng, rank == 1 ? 4 : 1, (int[]){9, 3, 2}[rank - 1]);
    trial.filter.dilation = rng_between(&rng, 1, rank == 1 ? 3 : 2);
    trial.filter.transposed = rng_between(&rng, 0, 1);
    return trial;
}

static void run_trial(Pass *pass, Trial trial, bool direct, const Backend *backend) {
    Graph graph = {0};
    int rank = trial.x.rank - 2;
    Shape shape = shape_join(filter_shape(trial.filter, rank), SHAPE(trial.x.dims[1], trial.out));
    Initial initial = {.spread = 1};
    NodeId x = graph_parameter(&graph, "x", trial.x, GROUP_WEIGHTS, initial);
    NodeId weight = graph_parameter(&graph, "weight", shape, GROUP_WEIGHTS, initial);
    NodeId bias = graph_parameter(&graph, "bias", SHAPE(trial.out), GROUP_WEIGHTS, initial);
    Op op = OP_TAP_CONV;
    if (direct) {
        bool in_first = trial.filter.transposed;
        Attributes order = {.transpose.permutation = {rank + !in_first, rank + in_first, 0, 1, 2}};
        weight = GRAPH_ADD(&graph, OP_TRANSPOSE, &order, weight);
        op = trial.filter.transposed ? OP_CONV_TRANSPOSE : OP_CONV;
    }
    Attributes attributes = {.conv = {.filter_count = 1, .filters = {trial.filter}}};
    NodeId y = GRAPH_ADD(&graph, op, &attributes, x, weight, bias);
    pass_run(pass, &graph, backend,
             (PlanOptions){.output = y, .threads = trial.threads, .isolate = true});
    graph_free(&graph);
}

static void random_shapes_match_direct_convolution(void **state) {
    for (int seed = 0; seed < TRIALS; seed++) {
        Pass expected, actual;
        run_trial(&expected, draw_trial(seed), true, cpu_variant(0));
        for (int variant = 0; cpu_variant(variant); variant++) {
            run_trial(&actual, draw_trial(seed), false, cpu_variant(variant));
            assert_passes_agree(phrase_format("seed %d", seed).text, &actual, &expected, 5e-6, 0.1);
            pass_free(&actual);
        }
        pass_free(&expected);
    }
}

typedef struct {
    bool radices[MAX_RADIX + 1], ranks[MAX_SPATIAL + 1];
    bool many_tiles, many_rounds, odd_tiles, idle_taps;
} Coverage;

static void cover(Coverage *coverage, Trial trial, int lanes) {
    Pool pool = {0};
    ConvShape shape = {.size = shape_tail(trial.x, 2),
                       .cases = divide_up(trial.x.dims[0], trial.threads),
                       .in = trial.x.dims[1],
                       .out = trial.out,
                       .taps = taps_of_filters(&trial.filter, 1, trial.x.rank - 2)};
    pool_adopt(&pool, shape.taps.taps);
    Shape tile = conv_choose_tile(&shape, lanes);
    if (tile.rank) {
        FftPlan fft = fft_plan(tile, &pool);
        for (int i = 0; i < fft.pass_count; i++)
            coverage->radices[fft.passes[i].radix] = true;
        int tiles =
            tiling_create(shape.size, tiling_reach(shape.taps, shape.size), tile, &pool).count;
        coverage->ranks[tile.rank] = true;
        coverage->many_tiles |= tiles > 1;
        coverage->many_rounds |=
            conv_tiles_at_once(&shape, tiles, fft.points) < tiles * shape.cases;
        coverage->odd_tiles |= tiles * shape.cases % 2;
        coverage->idle_taps |= !tiling_tap_matters(shape.taps.taps[0], shape.size);
    }
    pool_free(&pool);
}

static void the_trials_reach_every_path(void **state) {
    for (int lanes = 4; lanes <= 16; lanes *= 2) {
        Coverage coverage = {0};
        for (int seed = 0; seed < TRIALS; seed++)
            cover(&coverage, draw_trial(seed), lanes);
#define X(radix) assert_true(coverage.radices[radix]);
        FFT_RADICES(X)
#undef X
        for (int rank = 1; rank <= MAX_SPATIAL; rank++)
            assert_true(coverage.ranks[rank]);
        assert_true(coverage.many_tiles);
        assert_true(coverage.many_rounds);
        assert_true(coverage.odd_tiles);
        assert_true(coverage.idle_taps);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_trials_reach_every_path),
        cmocka_unit_test(random_shapes_match_direct_convolution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
