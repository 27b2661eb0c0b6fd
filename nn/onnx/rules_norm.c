// Batch and instance normalisation.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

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
    return graph_by_channel(t->graph, t->inputs[input], t->x.shape.rank);
}

static NodeId scale_and_shift(Translator *t, NodeId x) {
    x = graph_binary(t->graph, FUNCTION_MUL, x, by_channel(t, SCALE));
    return graph_binary(t->graph, FUNCTION_ADD, x, by_channel(t, SHIFT));
}

// (x − mean)/√(variance + ε), scaled and shifted
static NodeId normalize(Translator *t, NodeId centred, NodeId variance) {
    NodeId inverse = graph_unary(t->graph, FUNCTION_INVERSE_ROOT, epsilon_of(t), 0, variance);
    return scale_and_shift(t, graph_binary(t->graph, FUNCTION_MUL, centred, inverse));
}

// The same with x's own statistics over some axes, which it also yields.
static NodeId standardize(Translator *t, const bool reduced[MAX_RANK], NodeId statistics[2]) {
    Graph *graph = t->graph;
    statistics[0] = graph_reduce(graph, REDUCE_MEAN, t->inputs[X], reduced);
    NodeId centred = graph_binary(graph, FUNCTION_SUB, t->inputs[X], statistics[0]);
    statistics[1] = graph_reduce(graph, REDUCE_MEAN,
                                 graph_binary(graph, FUNCTION_MUL, centred, centred), reduced);
    return normalize(t, centred, statistics[1]);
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
    NodeId y = standardize(t, (bool[MAX_RANK]){true, false, true, true, true, true}, statistics);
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
    return normalize(t, centred, by_channel(t, VARIANCE));
}

NodeId rule_instance_norm(Translator *t) {
    if (!check_channels(t))
        return NO_NODE;
    if (!is_native(t))
        return standardize(t, (bool[MAX_RANK]){false, false, true, true, true, true},
                           (NodeId[2]){0});
    NodeId y = GRAPH_ADD(t->graph, OP_INSTANCE_NORM, NULL, t->inputs[X]);
    return graph_is_filled(t->graph, t->inputs[SCALE], 1) &&
                   graph_is_filled(t->graph, t->inputs[SHIFT], 0)
               ? y
               : scale_and_shift(t, y);
}
