#include "tests/support/op_cases.h"

#include "base/numbers.h"

#include "nn/rng.h"

// clang-format off
#define S(...) {sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}}
#define FILTER(...) {.parts = 1, .filters = {{__VA_ARGS__}}}
#define DEPTHWISE(...) {.parts = 1, .filters = {{__VA_ARGS__}}, .depthwise = true}
#define NORM(channels) S(channels), S(channels), S(channels), S(channels)
#define WEIGHTS(directions, gates, in, width) S(directions, (gates) * (width), in), S(directions, (gates) * (width), width), S(directions, 2 * (gates) * (width))
#define THREE_FILTERS .parts = 3, .filters = {{3, 1}, {5, 1, true}, {3, 4}}, .shares = {2, 0, 3}
#define X(ID, name, exponential, ...) {#name, OP_ACTIVATION, {S(3, 5, 7)}, {1, .activations = {ACTIVATION_##ID}}},

// Channel counts leave partial vectors, and reach every tile width of each instruction set.
const OpCase op_cases[] = {
    ACTIVATIONS(X)
    {"add", OP_ADD, {S(3, 5, 7), S(3, 5, 7)}},
    {"add a row", OP_ADD, {S(3, 5, 7), S(7)}},
    {"sub by channel", OP_SUB, {S(3, 5, 4, 2), S(5, 1, 1)}},
    {"sub from a scalar", OP_SUB, {S(1), S(3, 19)}},
    {"mul", OP_MUL, {S(3, 5, 7), S(3, 5, 7)}},
    {"mul both ways", OP_MUL, {S(3, 3, 5, 1), S(1, 1, 5, 18)}},
    {"mul single values", OP_MUL, {S(1), S(1)}},
    {"conv 1-D", OP_CONV, {S(5, 3, 11), S(7, 3, 5), S(7)}, FILTER(5, 1)},
    {"conv 1-D wider than its input", OP_CONV, {S(3, 2, 3), S(4, 2, 9), S(4)}, FILTER(9, 2)},
    {"conv 2-D dilated", OP_CONV, {S(3, 18, 5, 6), S(35, 18, 3, 3), S(35)}, FILTER(3, 2)},
    {"conv 3-D", OP_CONV, {S(2, 2, 3, 4, 5), S(3, 2, 3, 3, 3)}, FILTER(3, 1)},
    {"conv depthwise", OP_CONV, {S(3, 19, 4, 5), S(19, 1, 3, 3)}, DEPTHWISE(3, 1)},
    {"conv_transpose 1-D", OP_CONV_TRANSPOSE, {S(3, 4, 9), S(4, 6, 5), S(6)}, FILTER(5, 2, true)},
    {"conv_transpose 2-D", OP_CONV_TRANSPOSE, {S(3, 4, 3, 5), S(4, 9, 3, 3), S(9)}, FILTER(3, 1, true)},
    {"tap_conv pointwise", OP_TAP_CONV, {S(5, 16, 13), S(1, 16, 64), S(64)}, FILTER(1, 1)},
    {"tap_conv deep", OP_TAP_CONV, {S(2, 70, 9), S(9, 70, 83), S(83)}, FILTER(9, 1)},
    {"tap_conv long", OP_TAP_CONV, {S(3, 1, 601), S(3, 1, 24), S(24)}, FILTER(3, 8, true)},
    {"tap_conv many cases", OP_TAP_CONV, {S(23, 3, 31), S(3, 3, 1), S(1)}, FILTER(3, 1)},
    {"tap_conv merged", OP_TAP_CONV, {S(3, 5, 12), S(7, 5, 48), S(48)}, {THREE_FILTERS}},
    {"tap_conv merged, by transform", OP_TAP_CONV, {S(9, 24, 28), S(13, 24, 20), S(20)},
     {.parts = 2, .filters = {{9, 1}, {9, 2}}}},
    {"tap_conv 2-D, by transform", OP_TAP_CONV, {S(7, 17, 6, 7), S(5, 5, 17, 19), S(19)}, FILTER(5, 1)},
    {"tap_conv merged, far apart", OP_TAP_CONV, {S(3, 3, 7, 6), S(25, 3, 5), S(5)},
     {.parts = 4, .filters = {{3, 3}, {1, 1}, {3, 1}, {3, 2, true}}}},
    {"tap_conv depthwise", OP_TAP_CONV, {S(3, 21, 13), S(5, 21, 1)}, DEPTHWISE(5, 2)},
    {"max_pool", OP_MAX_POOL, {S(3, 5, 8)}, {.window = {2}, .stride = {2}}},
    {"max_pool overlapping", OP_MAX_POOL, {S(3, 17, 5, 7)}, {.window = {3, 3}, .stride = {1, 2}}},
    {"max_pool 3-D", OP_MAX_POOL, {S(2, 3, 4, 3, 5)}, {.window = {2, 1, 3}, .stride = {2, 1, 2}}},
    {"average_pool", OP_AVERAGE_POOL, {S(3, 17, 6, 4)}, {.window = {2, 2}, .stride = {2, 2}}},
    {"average_pool with gaps", OP_AVERAGE_POOL, {S(3, 5, 9)}, {.window = {2}, .stride = {3}}},
    {"average_pool much overlapping", OP_AVERAGE_POOL, {S(3, 5, 9, 8)}, {.window = {5, 4}, .stride = {1, 1}}},
    {"mix_pools much overlapping", OP_MIX_POOLS, {S(3, 17, 19), S(2)}, {2, .shares = {1, 0}, .window = {9}, .stride = {1}}},
    {"mix_pools", OP_MIX_POOLS, {S(3, 18, 9), S(2)}, {2, .shares = {1, 0}, .window = {3}, .stride = {2}}},
    {"batch_norm", OP_BATCH_NORM, {S(5, 19, 7), NORM(19)}, .mode = MODE_TRAIN_UNTRACKED},
    {"batch_norm of one position", OP_BATCH_NORM, {S(7, 3, 1), NORM(3)}, .mode = MODE_TRAIN_UNTRACKED},
    {"batch_norm evaluating", OP_BATCH_NORM, {S(3, 5, 2, 3), NORM(5)}},
    {"instance_norm", OP_INSTANCE_NORM, {S(3, 19, 4, 3)}},
    {"mix_norms", OP_MIX_NORMS, {S(5, 18, 7), NORM(18), S(2)}, {2, .shares = {1, 0}}, MODE_TRAIN_UNTRACKED},
    {"mix_norms evaluating", OP_MIX_NORMS, {S(3, 5, 7), NORM(5), S(2)}, {2, .shares = {0, 1}}},
    {"gemm", OP_GEMM, {S(5, 13), S(13, 7), S(7)}},
    {"gemm of one case", OP_GEMM, {S(1, 2), S(2, 3), S(3)}},
    {"softmax", OP_SOFTMAX, {S(3, 19)}},
    {"flatten", OP_FLATTEN, {S(3, 4, 5)}},
    {"transpose", OP_TRANSPOSE, {S(2, 3, 4, 5)}, {.permutation = {3, 2, 0, 1}}},
    {"rnn", OP_RECURRENT, {S(3, 5, 4), WEIGHTS(1, 1, 5, 19)}, {.recurrence = {UNIT_TANH}}},
    {"rnn with relu", OP_RECURRENT, {S(2, 4, 3), WEIGHTS(2, 1, 4, 3), S(2, 6)}, {.recurrence = {UNIT_RELU, RUNS_BOTH_WAYS}}},
    {"gru of many cases", OP_RECURRENT, {S(19, 1, 2), WEIGHTS(1, 3, 1, 2)}, {.recurrence = {UNIT_GRU, RUNS_BACKWARD}}},
    {"gru both ways", OP_RECURRENT, {S(2, 17, 3), WEIGHTS(2, 3, 17, 18), S(2, 36)}, {.recurrence = {UNIT_GRU, RUNS_BOTH_WAYS}}},
    {"lstm of many steps", OP_RECURRENT, {S(3, 2, 45), WEIGHTS(1, 4, 2, 5)}, {.recurrence = {UNIT_LSTM}}},
    {"lstm of one step", OP_RECURRENT, {S(1, 3, 1), WEIGHTS(1, 4, 3, 67), S(1, 134)}, {.recurrence = {UNIT_LSTM}}},
    {"lstm with its memory", OP_RECURRENT, {S(2, 3, 4), WEIGHTS(2, 4, 3, 9), S(2, 36)}, {.recurrence = {UNIT_LSTM, RUNS_BOTH_WAYS, true}}},
    {"crop", OP_CROP, {S(3, 19, 5)}, {.crop = {18, 2}}},
    {"crop to the last step", OP_CROP, {S(3, 4, 5)}, {.crop = {4, 1}}},
    {"view backward", OP_VIEW, {S(3, 5, 7)}, {.general.view = {S(2, 3, 4), 16, {-7, 35, 1}}}},
    {"view with repeats", OP_VIEW, {S(4, 5)}, {.general.view = {S(3, 6, 4), 1, {5, 0, 1}}}},
    {"concat", OP_CONCAT, {S(3, 2, 5), S(3, 1, 5), S(3, 4, 5)}, {.general.axis = 1}},
    {"cross_entropy", OP_CROSS_ENTROPY, {S(5, 7), S(5, 7)}},
    {"squared_error", OP_SQUARED_ERROR, {S(5, 3), S(5, 3)}},
    {"gumbel noise", OP_PERTURB, {S(12), S(2)}, {.noise = NOISE_GUMBEL}, MODE_TRAIN},
    {"dirichlet noise", OP_PERTURB, {S(12), S(2)}, {.noise = NOISE_DIRICHLET}, MODE_TRAIN},
    {"mix", OP_MIX, {S(3, 1500), S(3, 1500), S(3, 1500), S(4)}, {3, .shares = {3, WHOLE_SHARE, 1}}},
    {"mix_filters", OP_MIX_FILTERS, {S(3, 5, 7), S(5, 5, 7), S(3, 5, 7), S(4)}, {THREE_FILTERS}},
    {"mix_activations", OP_MIX_ACTIVATIONS, {S(3, 5, 77), S(4)},
     {4, .activations = {ACTIVATION_MISH, ACTIVATION_RELU, ACTIVATION_GELU, ACTIVATION_TANH},
      .shares = {0, 1, 2, 3}}},
};
#undef X

const OpCase tiled_cases[] = {
    {"tiled mul by channel", OP_MUL, {S(2, 7, 801), S(7, 1)}},
    {"tiled transpose", OP_TRANSPOSE, {S(2, 700, 9)}, {.permutation = {0, 2, 1}}},
    {"tiled tap_conv", OP_TAP_CONV, {S(2, 8, 701), S(7, 8, 12), S(12)}, {THREE_FILTERS}},
    {"tiled tap_conv 2-D", OP_TAP_CONV, {S(1, 4, 9, 10), S(3, 3, 4, 68), S(68)}, FILTER(3, 2)},
    {"tiled conv depthwise", OP_CONV, {S(1, 9, 25, 26), S(9, 1, 3, 3), S(9)}, DEPTHWISE(3, 2)},
    {"tiled mix_pools", OP_MIX_POOLS, {S(2, 9, 1301), S(2)}, {2, .shares = {1, 0}, .window = {3}, .stride = {2}}},
    {"tiled mix_norms", OP_MIX_NORMS, {S(2, 6, 901), NORM(6), S(2)}, {2, .shares = {0, 1}}, MODE_TRAIN_UNTRACKED},
    {"mix_norms of many channels", OP_MIX_NORMS, {S(9, 930, 2), NORM(930), S(2)}, {2, .shares = {0, 1}}, MODE_TRAIN_UNTRACKED},
    {"tiled softmax", OP_SOFTMAX, {S(2, 300, 3)}},
    {"tiled mix", OP_MIX, {S(2, 5200), S(2, 5200), S(2)}, {2, .shares = {1, 0}}},
    {"tiled mix_filters", OP_MIX_FILTERS, {S(3, 33, 35), S(5, 33, 35), S(3, 33, 35), S(4)}, {THREE_FILTERS}},
    {"tiled mix_activations", OP_MIX_ACTIVATIONS, {S(2, 3, 1800), S(2)},
     {2, .activations = {ACTIVATION_GELU, ACTIVATION_MISH}, .shares = {1, 0}}},
};
// clang-format on

const int op_case_count = COUNT_OF(op_cases), tiled_case_count = COUNT_OF(tiled_cases);

// Distinct values spread evenly over (−4, 4), in random order. None is near a kink of an activation
// or near another, where finite differences would fail.
static float *spaced_values(size_t count, Rng rng, Pool *pool) {
    float *values = POOL_NEW(pool, float, count);
    int *order = POOL_NEW(pool, int, count), per_unit = (int)count / 8 + 1;
    for (size_t i = 0; i < count; i++)
        order[i] = (int)i - (int)count / 2;
    rng_shuffle(&rng, order, (int)count);
    for (size_t i = 0; i < count; i++)
        values[i] = ((float)order[i] + 0.5f) / (float)per_unit;
    return values;
}

NodeId op_case_build(const OpCase *op_case, bool twice, Graph *graph) {
    bool has_statistics = op_case->op == OP_BATCH_NORM || op_case->op == OP_MIX_NORMS;
    NodeId inputs[MAX_CASE_INPUTS];
    int count = 0;
    for (; count < MAX_CASE_INPUTS && op_case->inputs[count].rank; count++) {
        Shape shape = op_case->inputs[count];
        bool is_statistic = (has_statistics && (count == 3 || count == 4)) ||
                            (op_case->op == OP_PERTURB && count == 1);
        Initial initial = {.centre = is_statistic ? 1.5f : 0, .spread = 1};
        if (op_case->op == OP_RECURRENT) // larger weights make a long sequence chaotic
            initial.spread = 0.25f;
        if (count == 0)
            initial.values = spaced_values(shape_count(shape), rng_seed(1), &graph->pool);
        inputs[count] = graph_parameter(graph, text_of_number(count).text, shape,
                                        is_statistic ? GROUP_STATISTICS : GROUP_WEIGHTS, initial);
    }
    NodeId output = graph_add(graph, op_case->op, &op_case->attributes, inputs, count);
    if (!twice)
        return output;
    NodeId again = graph_add(graph, op_case->op, &op_case->attributes, inputs, count);
    return GRAPH_ADD(graph, OP_ADD, NULL, output, again);
}
