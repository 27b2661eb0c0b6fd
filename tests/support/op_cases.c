#include "tests/support/op_cases.h"

#include "base/numbers.h"
#include "nn/rng.h"

// clang-format off
#define S(...) {sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}}
#define FILTER(...) .attributes.conv = {.filter_count = 1, .filters = {{__VA_ARGS__}}}
#define DEPTHWISE(...) .attributes.conv = {.filter_count = 1, .filters = {{__VA_ARGS__}}, .depthwise = true}
#define NORM(channels) S(channels), S(channels), S(channels), S(channels)
#define WEIGHTS(directions, gates, in, width) S(directions, (gates) * (width), in), S(directions, (gates) * (width), width), S(directions, 2 * (gates) * (width))
#define RUNNING_STATISTICS {[3] = true, [4] = true}
#define THREE_FILTERS .filters = {{3, 1}, {5, 1, true}, {3, 4}}
#define X(ID, word, ...) \
    {.name = #word, .op = OP_ACTIVATION, .inputs = {S(3, 5, 7)}, \
     .attributes.activation = ACTIVATION_##ID, .has_kinks = true},

// The channel counts are chosen to leave partly filled vectors, and to reach every tile width of
// each instruction set.
const OpCase op_cases[] = {
    ACTIVATIONS(X)
    {.name = "add", .op = OP_ADD, .inputs = {S(3, 5, 7), S(3, 5, 7)}},
    {.name = "add a row", .op = OP_ADD, .inputs = {S(3, 5, 7), S(7)}},
    {.name = "sub by channel", .op = OP_SUB, .inputs = {S(3, 5, 4, 2), S(5, 1, 1)}},
    {.name = "sub from a scalar", .op = OP_SUB, .inputs = {S(1), S(3, 19)}},
    {.name = "mul", .op = OP_MUL, .inputs = {S(3, 5, 7), S(3, 5, 7)}},
    {.name = "mul both ways", .op = OP_MUL, .inputs = {S(3, 3, 5, 1), S(1, 1, 5, 18)}},
    {.name = "mul single values", .op = OP_MUL, .inputs = {S(1), S(1)}},
    {.name = "conv 1-D", .op = OP_CONV, .inputs = {S(5, 3, 11), S(7, 3, 5), S(7)},
     FILTER(.size = 5, .dilation = 1)},
    {.name = "conv 1-D wider than its input", .op = OP_CONV,
     .inputs = {S(3, 2, 3), S(4, 2, 9), S(4)}, FILTER(.size = 9, .dilation = 2)},
    {.name = "conv 2-D dilated", .op = OP_CONV, .inputs = {S(3, 18, 5, 6), S(35, 18, 3, 3), S(35)},
     FILTER(.size = 3, .dilation = 2)},
    {.name = "conv 3-D", .op = OP_CONV, .inputs = {S(2, 2, 3, 4, 5), S(3, 2, 3, 3, 3)},
     FILTER(.size = 3, .dilation = 1)},
    {.name = "conv depthwise", .op = OP_CONV, .inputs = {S(3, 19, 4, 5), S(19, 1, 3, 3)},
     DEPTHWISE(.size = 3, .dilation = 1)},
    {.name = "conv_transpose 1-D", .op = OP_CONV_TRANSPOSE,
     .inputs = {S(3, 4, 9), S(4, 6, 5), S(6)},
     FILTER(.size = 5, .dilation = 2, .transposed = true)},
    {.name = "conv_transpose 2-D", .op = OP_CONV_TRANSPOSE,
     .inputs = {S(3, 4, 3, 5), S(4, 9, 3, 3), S(9)},
     FILTER(.size = 3, .dilation = 1, .transposed = true)},
    {.name = "tap_conv pointwise", .op = OP_TAP_CONV,
     .inputs = {S(5, 16, 13), S(1, 16, 64), S(64)}, FILTER(.size = 1, .dilation = 1)},
    {.name = "tap_conv deep", .op = OP_TAP_CONV, .inputs = {S(2, 70, 9), S(9, 70, 83), S(83)},
     FILTER(.size = 9, .dilation = 1)},
    {.name = "tap_conv long", .op = OP_TAP_CONV, .inputs = {S(3, 1, 601), S(3, 1, 24), S(24)},
     FILTER(.size = 3, .dilation = 8, .transposed = true)},
    {.name = "tap_conv many cases", .op = OP_TAP_CONV, .inputs = {S(23, 3, 31), S(3, 3, 1), S(1)},
     FILTER(.size = 3, .dilation = 1)},
    {.name = "tap_conv merged", .op = OP_TAP_CONV, .inputs = {S(3, 5, 12), S(7, 5, 48), S(48)},
     .attributes.conv = {.filter_count = 3, THREE_FILTERS}},
    {.name = "tap_conv merged, by transform", .op = OP_TAP_CONV,
     .inputs = {S(9, 24, 28), S(13, 24, 20), S(20)},
     .attributes.conv = {.filter_count = 2, .filters = {{9, 1}, {9, 2}}}},
    {.name = "tap_conv 2-D, by transform", .op = OP_TAP_CONV,
     .inputs = {S(7, 17, 6, 7), S(5, 5, 17, 19), S(19)}, FILTER(.size = 5, .dilation = 1)},
    {.name = "tap_conv merged, far apart", .op = OP_TAP_CONV,
     .inputs = {S(3, 3, 7, 6), S(25, 3, 5), S(5)},
     .attributes.conv = {.filter_count = 4, .filters = {{3, 3}, {1, 1}, {3, 1}, {3, 2, true}}}},
    {.name = "tap_conv depthwise", .op = OP_TAP_CONV, .inputs = {S(3, 21, 13), S(5, 21, 1)},
     DEPTHWISE(.size = 5, .dilation = 2)},
    {.name = "tap_conv depthwise, 3 taps", .op = OP_TAP_CONV, .inputs = {S(2, 1, 11), S(3, 1, 1)},
     DEPTHWISE(.size = 3, .dilation = 1)},
    {.name = "tap_conv depthwise, dilated past the end", .op = OP_TAP_CONV,
     .inputs = {S(2, 4, 5), S(7, 4, 1)}, DEPTHWISE(.size = 7, .dilation = 6)},
    {.name = "conv depthwise, 9 taps", .op = OP_CONV, .inputs = {S(3, 17, 14), S(17, 1, 9)},
     DEPTHWISE(.size = 9, .dilation = 1)},
    {.name = "tap_conv depthwise, 11 taps", .op = OP_TAP_CONV, .inputs = {S(2, 5, 9), S(11, 5, 1)},
     DEPTHWISE(.size = 11, .dilation = 1)},
    {.name = "max_pool", .op = OP_MAX_POOL, .inputs = {S(3, 5, 8)},
     .attributes.pool = {.window = {2}, .stride = {2}}, .has_kinks = true},
    {.name = "max_pool overlapping", .op = OP_MAX_POOL, .inputs = {S(3, 17, 5, 7)},
     .attributes.pool = {.window = {3, 3}, .stride = {1, 2}}, .has_kinks = true},
    {.name = "max_pool 3-D", .op = OP_MAX_POOL, .inputs = {S(2, 3, 4, 3, 5)},
     .attributes.pool = {.window = {2, 1, 3}, .stride = {2, 1, 2}}, .has_kinks = true},
    {.name = "average_pool", .op = OP_AVERAGE_POOL, .inputs = {S(3, 17, 6, 4)},
     .attributes.pool = {.window = {2, 2}, .stride = {2, 2}}},
    {.name = "average_pool with gaps", .op = OP_AVERAGE_POOL, .inputs = {S(3, 5, 9)},
     .attributes.pool = {.window = {2}, .stride = {3}}},
    {.name = "average_pool much overlapping", .op = OP_AVERAGE_POOL, .inputs = {S(3, 5, 9, 8)},
     .attributes.pool = {.window = {5, 4}, .stride = {1, 1}}},
    {.name = "mix_pools much overlapping", .op = OP_MIX_POOLS, .inputs = {S(3, 17, 19), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {1, 0}, .pool = {.window = {9}, .stride = {1}}},
     .has_kinks = true},
    {.name = "mix_pools", .op = OP_MIX_POOLS, .inputs = {S(3, 18, 9), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {1, 0}, .pool = {.window = {3}, .stride = {2}}},
     .has_kinks = true},
    {.name = "batch_norm", .op = OP_BATCH_NORM, .inputs = {S(5, 19, 7), NORM(19)},
     .mode = MODE_TRAIN_UNTRACKED, .fixed = RUNNING_STATISTICS},
    {.name = "batch_norm of one position", .op = OP_BATCH_NORM, .inputs = {S(7, 3, 1), NORM(3)},
     .mode = MODE_TRAIN_UNTRACKED, .fixed = RUNNING_STATISTICS},
    {.name = "batch_norm evaluating", .op = OP_BATCH_NORM, .inputs = {S(3, 5, 2, 3), NORM(5)},
     .fixed = RUNNING_STATISTICS},
    {.name = "instance_norm", .op = OP_INSTANCE_NORM, .inputs = {S(3, 19, 4, 3)}},
    {.name = "mix_norms", .op = OP_MIX_NORMS, .inputs = {S(5, 18, 7), NORM(18), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {1, 0}}, .mode = MODE_TRAIN_UNTRACKED,
     .fixed = RUNNING_STATISTICS},
    {.name = "mix_norms evaluating", .op = OP_MIX_NORMS, .inputs = {S(3, 5, 7), NORM(5), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {0, 1}}, .fixed = RUNNING_STATISTICS},
    {.name = "gemm", .op = OP_GEMM, .inputs = {S(5, 13), S(13, 7), S(7)}},
    {.name = "gemm of one case", .op = OP_GEMM, .inputs = {S(1, 2), S(2, 3), S(3)}},
    {.name = "softmax", .op = OP_SOFTMAX, .inputs = {S(3, 19)}},
    {.name = "flatten", .op = OP_FLATTEN, .inputs = {S(3, 4, 5)}},
    {.name = "transpose", .op = OP_TRANSPOSE, .inputs = {S(2, 3, 4, 5)},
     .attributes.transpose.permutation = {3, 2, 0, 1}},
    {.name = "rnn", .op = OP_RECURRENT, .inputs = {S(3, 5, 4), WEIGHTS(1, 1, 5, 19)},
     .attributes.recurrence = {.unit = UNIT_TANH}},
    {.name = "rnn with relu", .op = OP_RECURRENT,
     .inputs = {S(2, 4, 3), WEIGHTS(2, 1, 4, 3), S(2, 6)},
     .attributes.recurrence = {.unit = UNIT_RELU, .direction = RUNS_BOTH_WAYS}},
    {.name = "gru of many cases", .op = OP_RECURRENT, .inputs = {S(19, 1, 2), WEIGHTS(1, 3, 1, 2)},
     .attributes.recurrence = {.unit = UNIT_GRU, .direction = RUNS_BACKWARD}},
    {.name = "gru both ways", .op = OP_RECURRENT,
     .inputs = {S(2, 17, 3), WEIGHTS(2, 3, 17, 18), S(2, 36)},
     .attributes.recurrence = {.unit = UNIT_GRU, .direction = RUNS_BOTH_WAYS}},
    {.name = "lstm of many steps", .op = OP_RECURRENT,
     .inputs = {S(3, 2, 45), WEIGHTS(1, 4, 2, 5)}, .attributes.recurrence = {.unit = UNIT_LSTM}},
    {.name = "lstm of one step", .op = OP_RECURRENT,
     .inputs = {S(1, 3, 1), WEIGHTS(1, 4, 3, 67), S(1, 134)},
     .attributes.recurrence = {.unit = UNIT_LSTM}},
    {.name = "lstm with its memory", .op = OP_RECURRENT,
     .inputs = {S(2, 3, 4), WEIGHTS(2, 4, 3, 9), S(2, 36)},
     .attributes.recurrence = {.unit = UNIT_LSTM, .direction = RUNS_BOTH_WAYS, .outputs_cell_state = true}},
    {.name = "crop", .op = OP_CROP, .inputs = {S(3, 19, 5)},
     .attributes.crop = {.channels = 18, .steps = 2}},
    {.name = "crop to the last step", .op = OP_CROP, .inputs = {S(3, 4, 5)},
     .attributes.crop = {.channels = 4, .steps = 1}},
    {.name = "round a tensor", .op = OP_ROUND, .inputs = {S(3, 5, 70)}},
    {.name = "round a weight", .op = OP_ROUND, .inputs = {S(5, 40)}, .attributes.rounding = {40}},
    {.name = "spectrogram", .op = OP_SPECTROGRAM, .inputs = {S(3, 2, 70), S(32), S(17, 1)},
     .attributes.spectrogram = {.hop = 9, .frames = 5, .bands = 3}, .fixed = {true, true, true}},
    {.name = "spectrum, with scaling", .op = OP_SPECTROGRAM,
     .inputs = {S(2, 3, 40), S(16), S(9, 1), S(3, 1), S(3, 1)},
     .attributes.spectrogram = {.hop = 4, .frames = 7, .bands = 2, .averages = true},
     .fixed = {true, true, true, true, true}},
    {.name = "view backward", .op = OP_VIEW, .inputs = {S(3, 5, 7)},
     .attributes.general.view = {.shape = S(2, 3, 4), .offset = 16, .strides = {-7, 35, 1}}},
    {.name = "view with repeats", .op = OP_VIEW, .inputs = {S(4, 5)},
     .attributes.general.view = {.shape = S(3, 6, 4), .offset = 1, .strides = {5, 0, 1}}},
    {.name = "concat", .op = OP_CONCAT, .inputs = {S(3, 2, 5), S(3, 1, 5), S(3, 4, 5)},
     .attributes.general.axis = 1},
    {.name = "cross_entropy", .op = OP_CROSS_ENTROPY, .inputs = {S(5, 7), S(5, 7)}},
    {.name = "squared_error", .op = OP_SQUARED_ERROR, .inputs = {S(5, 3), S(5, 3)}},
    {.name = "gumbel noise", .op = OP_PERTURB, .inputs = {S(12), S(2)},
     .attributes.perturb.noise = NOISE_GUMBEL, .mode = MODE_TRAIN, .fixed = {[1] = true}},
    {.name = "dirichlet noise", .op = OP_PERTURB, .inputs = {S(12), S(2)},
     .attributes.perturb.noise = NOISE_DIRICHLET, .mode = MODE_TRAIN, .fixed = {[1] = true}},
    {.name = "mix", .op = OP_MIX, .inputs = {S(3, 1500), S(3, 1500), S(3, 1500), S(4)},
     .attributes.mixture = {.parts = 3, .shares = {3, WHOLE_SHARE, 1}}},
    {.name = "mix_filters", .op = OP_MIX_FILTERS,
     .inputs = {S(3, 5, 7), S(5, 5, 7), S(3, 5, 7), S(4)},
     .attributes.mixture = {.parts = 3, .shares = {2, 0, 3}, THREE_FILTERS}},
    {.name = "mix_activations", .op = OP_MIX_ACTIVATIONS, .inputs = {S(3, 5, 77), S(4)},
     .attributes.mixture = {.parts = 4,
       .activations = {ACTIVATION_MISH, ACTIVATION_RELU, ACTIVATION_GELU, ACTIVATION_TANH},
       .shares = {0, 1, 2, 3}},
     .has_kinks = true},
};
#undef X

const OpCase tiled_cases[] = {
    {.name = "tiled mul by channel", .op = OP_MUL, .inputs = {S(2, 7, 801), S(7, 1)}},
    {.name = "tiled transpose", .op = OP_TRANSPOSE, .inputs = {S(2, 700, 9)},
     .attributes.transpose.permutation = {0, 2, 1}},
    {.name = "tiled tap_conv", .op = OP_TAP_CONV, .inputs = {S(2, 8, 701), S(7, 8, 12), S(12)},
     .attributes.conv = {.filter_count = 3, THREE_FILTERS}},
    {.name = "tiled tap_conv 2-D", .op = OP_TAP_CONV,
     .inputs = {S(1, 4, 9, 10), S(3, 3, 4, 68), S(68)}, FILTER(.size = 3, .dilation = 2)},
    {.name = "tiled conv depthwise", .op = OP_CONV,
     .inputs = {S(1, 9, 25, 26), S(9, 1, 3, 3), S(9)}, DEPTHWISE(.size = 3, .dilation = 2)},
    {.name = "tiled mix_pools", .op = OP_MIX_POOLS, .inputs = {S(2, 9, 1301), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {1, 0}, .pool = {.window = {3}, .stride = {2}}},
     .has_kinks = true},
    {.name = "tiled mix_norms", .op = OP_MIX_NORMS, .inputs = {S(2, 6, 901), NORM(6), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {0, 1}}, .mode = MODE_TRAIN_UNTRACKED,
     .fixed = RUNNING_STATISTICS},
    {.name = "mix_norms of many channels", .op = OP_MIX_NORMS,
     .inputs = {S(9, 930, 2), NORM(930), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {0, 1}}, .mode = MODE_TRAIN_UNTRACKED,
     .fixed = RUNNING_STATISTICS},
    {.name = "tiled softmax", .op = OP_SOFTMAX, .inputs = {S(2, 300, 3)}},
    {.name = "tiled mix", .op = OP_MIX, .inputs = {S(2, 5200), S(2, 5200), S(2)},
     .attributes.mixture = {.parts = 2, .shares = {1, 0}}},
    {.name = "tiled mix_filters", .op = OP_MIX_FILTERS,
     .inputs = {S(3, 33, 35), S(5, 33, 35), S(3, 33, 35), S(4)},
     .attributes.mixture = {.parts = 3, .shares = {2, 0, 3}, THREE_FILTERS}},
    {.name = "tiled mix_activations", .op = OP_MIX_ACTIVATIONS, .inputs = {S(2, 3, 1800), S(2)},
     .attributes.mixture = {.parts = 2, .activations = {ACTIVATION_GELU, ACTIVATION_MISH},
                            .shares = {1, 0}},
     .has_kinks = true},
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
    NodeId inputs[MAX_CASE_INPUTS];
    int count = 0;
    for (; count < MAX_CASE_INPUTS && op_case->inputs[count].rank; count++) {
        Shape shape = op_case->inputs[count];
        bool is_fixed = op_case->fixed[count];
        Initial initial = {.centre = is_fixed ? 1.5f : 0, .spread = 1};
        if (op_case->op == OP_RECURRENT) // larger weights make a long sequence chaotic
            initial.spread = 0.25f;
        if (count == 0)
            initial.values = spaced_values(shape_count(shape), rng_seed(1), &graph->pool);
        inputs[count] = graph_parameter(graph, text_of_number(count).text, shape,
                                        is_fixed ? GROUP_STATISTICS : GROUP_WEIGHTS, initial);
    }
    NodeId output = graph_add(graph, op_case->op, &op_case->attributes, inputs, count);
    if (!twice)
        return output;
    NodeId again = graph_add(graph, op_case->op, &op_case->attributes, inputs, count);
    return GRAPH_ADD(graph, OP_ADD, NULL, output, again);
}
