// Normalisation by batch, instance, group, layer and neighbouring channels; and dropout.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <inttypes.h>

enum { X, SCALE, SHIFT, MEAN, VARIANCE };

// A vector counts as one channel.
static bool check_channels(Translator *t) {
    Shape channels = SHAPE(t->x.shape.rank > 1 ? t->x.shape.dims[1] : 1);
    if (!t->x.shape.rank)
        REFUSE(t, "cannot normalise a scalar");
    for (int i = SCALE; i < t->input_count; i++) {
        Value value = graph_value(t->graph, t->inputs[i]);
        if (!type_is_real(value.type) || !shape_equal(value.shape, channels))
            REFUSE(t, "its input %d must be real and of the shape %s, not %s", i,
                   shape_phrase(channels).text, value_phrase(value).text);
    }
    return !t->graph->failed;
}

static float epsilon_of(const Translator *t) {
    return attribute_real(t, "epsilon", 1e-5f);
}

static bool is_native(const Translator *t) {
    for (int i = 0; i < t->input_count; i++)
        if (!graph_is_native(t->graph, t->inputs[i]))
            return false;
    return t->x.shape.rank > 2 && t->x.shape.rank <= 2 + MAX_SPATIAL &&
           epsilon_of(t) == NORM_EPSILON;
}

static NodeId by_channel(Translator *t, int input) {
    return graph_along(t->graph, t->inputs[input], 1, t->x.shape.rank);
}

static NodeId scale_and_shift(Translator *t, NodeId x) {
    x = graph_binary(t->graph, FUNCTION_MUL, x, by_channel(t, SCALE));
    return graph_binary(t->graph, FUNCTION_ADD, x, by_channel(t, SHIFT));
}

// 1/√(variance + ε)
static NodeId inverse_deviation(Translator *t, NodeId variance) {
    return graph_unary(t->graph, FUNCTION_INVERSE_ROOT, epsilon_of(t), 0, variance);
}

static NodeId mean_square(Graph *graph, NodeId x, const bool reduced[MAX_RANK]) {
    return graph_reduce(graph, REDUCE_MEAN, graph_binary(graph, FUNCTION_MUL, x, x), reduced);
}

// (x − mean)/√(variance + ε) over some axes. It also yields the mean and the variance.
static NodeId standardize(Translator *t, NodeId x, const bool reduced[MAX_RANK],
                          NodeId statistics[2]) {
    Graph *graph = t->graph;
    statistics[0] = graph_reduce(graph, REDUCE_MEAN, x, reduced);
    NodeId centred = graph_binary(graph, FUNCTION_SUB, x, statistics[0]);
    statistics[1] = mean_square(graph, centred, reduced);
    return graph_binary(graph, FUNCTION_MUL, centred, inverse_deviation(t, statistics[1]));
}

// The same for each case and channel.
static NodeId standardize_channels(Translator *t, NodeId x) {
    int rank = graph_shape(t->graph, x).rank;
    if (graph_is_native(t->graph, x) && rank > 2 && rank <= 2 + MAX_SPATIAL &&
        epsilon_of(t) == NORM_EPSILON)
        return GRAPH_ADD(t->graph, OP_INSTANCE_NORM, NULL, x);
    return standardize(t, x, (bool[MAX_RANK]){false, false, true, true, true, true},
                       (NodeId[2]){0});
}

// momentum·running + (1 − momentum)·measured
static NodeId update(Translator *t, NodeId running, NodeId measured) {
    Graph *graph = t->graph;
    Value old = graph_value(graph, running);
    double momentum = attribute_real(t, "momentum", 0.9f);
    NodeId kept =
        graph_binary(graph, FUNCTION_MUL, running, graph_scalar(graph, old.type, momentum));
    NodeId added = graph_binary(graph, FUNCTION_MUL, graph_reshape(graph, measured, old.shape),
                                graph_scalar(graph, t->x.type, 1 - momentum));
    return graph_binary(graph, FUNCTION_ADD, kept, added);
}

static bool is_fixed(const Translator *t, int input) {
    const Node *node = &t->graph->nodes[t->inputs[input]];
    return node->op == OP_CONSTANT || (node->op == OP_PARAMETER && node->group == GROUP_STATISTICS);
}

// The further outputs are the running mean and variance, and then the batch's own.
static NodeId train_batch_norm(Translator *t) {
    NodeId statistics[2];
    NodeId y = scale_and_shift(t, standardize(t, t->inputs[X],
                                              (bool[MAX_RANK]){true, false, true, true, true, true},
                                              statistics));
    for (int i = 0; i < t->output_count - 1; i++)
        t->outputs[1 + i] = i < COUNT_OF(statistics)
                                ? update(t, t->inputs[MEAN + i], statistics[i])
                                : graph_reshape(t->graph, statistics[i - COUNT_OF(statistics)],
                                                graph_shape(t->graph, t->inputs[MEAN]));
    return y;
}

// Before opset 14 there is no training_mode: further outputs ask for it, and there may be four.
NodeId rule_batch_norm(Translator *t) {
    bool is_old = t->wiring->opset < 14, yields_more = false;
    for (int i = 1; i < t->output_count; i++)
        yields_more |= t->operation->output[i][0] != 0;
    if (!is_old && t->output_count > 3)
        return REFUSE(t, "from opset 14 it cannot have %d outputs", t->output_count);
    if (!check_channels(t))
        return NO_NODE;
    if (attribute_integer(t, "training_mode", is_old && yields_more))
        return train_batch_norm(t);
    if (yields_more)
        return REFUSE(t, "has further outputs, but no training_mode");
    // The search's op follows the plan's mode, and has no gradient for its statistics.
    if (is_native(t) && t->mode == MODE_EVALUATE && is_fixed(t, MEAN) && is_fixed(t, VARIANCE))
        return graph_add(t->graph, OP_BATCH_NORM, NULL, t->inputs, t->input_count);
    NodeId centred = graph_binary(t->graph, FUNCTION_SUB, t->inputs[X], by_channel(t, MEAN));
    NodeId inverse = inverse_deviation(t, by_channel(t, VARIANCE));
    return scale_and_shift(t, graph_binary(t->graph, FUNCTION_MUL, centred, inverse));
}

NodeId rule_instance_norm(Translator *t) {
    if (!check_channels(t))
        return NO_NODE;
    NodeId y = standardize_channels(t, t->inputs[X]);
    return graph_is_filled(t->graph, t->inputs[SCALE], 1) &&
                   graph_is_filled(t->graph, t->inputs[SHIFT], 0)
               ? y
               : scale_and_shift(t, y);
}

// Before opset 21, the scale and the shift have a value for each group, and not for each channel.
NodeId rule_group_norm(Translator *t) {
    Graph *graph = t->graph;
    Shape x = t->x.shape;
    int64_t groups = attribute_integer(t, "num_groups", 0);
    if (x.rank < 2 || groups < 1 || groups > x.dims[1] || x.dims[1] % groups)
        return REFUSE(t, "cannot split the channels of %s into %" PRId64 " groups",
                      shape_phrase(x).text, groups);
    int members = x.dims[1] / (int)groups;
    for (int i = SCALE; i <= SHIFT; i++)
        if (t->wiring->opset < 21 &&
            shape_equal(graph_shape(graph, t->inputs[i]), SHAPE((int)groups))) {
            View repeated = {SHAPE((int)groups, members), .strides = {1, 0}};
            t->inputs[i] =
                graph_reshape(graph, graph_view(graph, t->inputs[i], repeated), SHAPE(x.dims[1]));
        }
    if (!check_channels(t))
        return NO_NODE;
    Shape grouped = SHAPE(x.dims[0], (int)groups, members * shape_positions(x));
    NodeId y = standardize_channels(t, graph_reshape(graph, t->inputs[X], grouped));
    return scale_and_shift(t, graph_reshape(graph, y, x));
}

// The variant is true for RMSNormalization, which subtracts no mean. The further outputs are the
// mean and 1/√(variance + ε).
NodeId rule_layer_norm(Translator *t) {
    Graph *graph = t->graph;
    bool reduced[MAX_RANK];
    int first;
    if (!translator_axis(t, attribute_integer(t, "axis", -1), t->x.shape.rank, &first))
        return NO_NODE;
    for (int axis = 0; axis < MAX_RANK; axis++)
        reduced[axis] = axis >= first;
    NodeId y = t->inputs[X], statistics[2] = {NO_NODE, NO_NODE};
    y = t->schema->variant ? graph_binary(graph, FUNCTION_MUL, y,
                                          inverse_deviation(t, mean_square(graph, y, reduced)))
                           : standardize(t, y, reduced, statistics);
    for (int i = 1; i < t->output_count; i++)
        t->outputs[i] =
            graph_cast(graph, i == 1 ? statistics[0] : inverse_deviation(t, statistics[1]),
                       attribute_type(t, "stash_type", TYPE_FLOAT32));
    y = graph_binary(graph, FUNCTION_MUL, y, t->inputs[SCALE]);
    if (translator_input(t, SHIFT) != NO_NODE)
        y = graph_binary(graph, FUNCTION_ADD, y, t->inputs[SHIFT]);
    return translator_expect_shape(t, y, t->x.shape);
}

// x / (bias + alpha·m)^beta, where m is the mean square over `size` neighbouring channels.
NodeId rule_local_response_norm(Translator *t) {
    Graph *graph = t->graph;
    Shape x = t->x.shape;
    int64_t size = attribute_integer(t, "size", 0);
    if (x.rank < 2 || size < 1 || size > INT_MAX)
        return REFUSE(t, "needs channels and a positive size");
    int positions = shape_positions(x);
    Attributes pool = {.general.reduction = REDUCE_PADDED_MEAN};
    pool.general.slides[0] =
        (Slide){(int)size, 1, 1, (int)(size - 1) / 2, (int)size / 2, x.dims[1]};
    pool.general.slides[1] = (Slide){.taps = 1, .stride = 1, .dilation = 1, .positions = positions};
    NodeId y = graph_binary(graph, FUNCTION_MUL, t->inputs[X], t->inputs[X]);
    y = graph_reshape(graph, y, SHAPE(x.dims[0], 1, x.dims[1], positions));
    y = graph_reshape(graph, GRAPH_ADD(graph, OP_WINDOW_POOL, &pool, y), x);
    y = graph_binary_scalar(graph, FUNCTION_MUL, y, attribute_real(t, "alpha", 1e-4f));
    y = graph_binary_scalar(graph, FUNCTION_ADD, y, attribute_real(t, "bias", 1));
    y = graph_binary_scalar(graph, FUNCTION_POW, y, attribute_real(t, "beta", 0.75f));
    return graph_binary(graph, FUNCTION_DIV, t->inputs[X], y);
}

NodeId dropout_mask(Translator *t, double rate) {
    bool drops = t->mode != MODE_EVALUATE && rate && shape_count(t->x.shape);
    return drops ? translator_mask(t, t->x.shape, (float)rate, 1 / (1 - (float)rate)) : NO_NODE;
}

// Its further inputs are the rate and whether it is training. The second output marks what is kept.
NodeId rule_onnx_dropout(Translator *t) {
    Graph *graph = t->graph;
    bool is_training = translator_number(t, translator_input(t, 2), false);
    double rate = is_training ? translator_number(t, translator_input(t, 1), 0.5) : 0;
    if (!(rate >= 0 && rate < 1))
        return REFUSE(t, "its ratio must be at least 0 and below 1, not %g", rate);
    NodeId mask = dropout_mask(t, rate);
    if (t->output_count > 1)
        t->outputs[1] =
            graph_cast(graph,
                       mask != NO_NODE ? mask
                                       : graph_view(graph, graph_scalar(graph, TYPE_BOOL, true),
                                                    (View){t->x.shape}),
                       t->wiring->opset < 10 ? t->x.type : TYPE_BOOL);
    return mask == NO_NODE ? t->inputs[X] : graph_binary(graph, FUNCTION_MUL, t->inputs[X], mask);
}
