// Reductions, and what is built on them: softmax, norms of vectors and running sums.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

// The largest value is subtracted before an exponential, which then cannot overflow.
static NodeId subtract_largest(Graph *graph, NodeId x, const bool reduced[MAX_RANK]) {
    return graph_binary(graph, FUNCTION_SUB, x, graph_reduce(graph, REDUCE_MAX, x, reduced));
}

static NodeId log_sum_exp(Graph *graph, NodeId x, const bool reduced[MAX_RANK]) {
    x = graph_reduce(graph, REDUCE_SUM, graph_unary(graph, FUNCTION_EXP, 0, 0, x), reduced);
    return graph_unary(graph, FUNCTION_LOG, 0, 0, x);
}

NodeId softmax_over(Graph *graph, NodeId x, int first, int last) {
    if (first == graph_shape(graph, x).rank - 1 && graph_is_native(graph, x))
        return GRAPH_ADD(graph, OP_SOFTMAX, NULL, x);
    bool reduced[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        reduced[axis] = axis >= first && axis <= last;
    x = graph_unary(graph, FUNCTION_EXP, 0, 0, subtract_largest(graph, x, reduced));
    return graph_binary(graph, FUNCTION_DIV, x, graph_reduce(graph, REDUCE_SUM, x, reduced));
}

// The variant is true for LogSoftmax. Before opset 13, both work on all the axes from `axis` on.
NodeId rule_softmax(Translator *t) {
    bool is_old = t->wiring->opset < 13, reduced[MAX_RANK];
    int first;
    if (!translator_axis(t, attribute_integer(t, "axis", is_old ? 1 : -1), t->x.shape.rank, &first))
        return NO_NODE;
    int last = is_old ? MAX_RANK : first;
    if (!t->schema->variant)
        return softmax_over(t->graph, t->inputs[0], first, last);
    for (int axis = 0; axis < MAX_RANK; axis++)
        reduced[axis] = axis >= first && axis <= last;
    NodeId x = subtract_largest(t->graph, t->inputs[0], reduced);
    return graph_binary(t->graph, FUNCTION_SUB, x, log_sum_exp(t->graph, x, reduced));
}

// Replaces the zeros of x by ones.
static NodeId avoid_zeros(Graph *graph, NodeId x) {
    return graph_binary(graph, FUNCTION_ADD, x, graph_binary_scalar(graph, FUNCTION_EQUAL, x, 0));
}

static NodeId measure(Graph *graph, Measure kind, NodeId x, const bool reduced[MAX_RANK]) {
    DataType type = graph_value(graph, x).type;
    NodeId y;
    switch (kind) {
    case MEASURE_L1:
        return graph_reduce(graph, REDUCE_SUM, graph_unary(graph, FUNCTION_ABS, 0, 0, x), reduced);
    case MEASURE_SUM_SQUARE:
        return graph_reduce(graph, REDUCE_SUM, graph_binary(graph, FUNCTION_MUL, x, x), reduced);
    case MEASURE_L2: // The root's slope is infinite at zero, where the gradient is taken as zero.
        x = measure(graph, MEASURE_SUM_SQUARE, x, reduced);
        y = graph_unary(graph, FUNCTION_SQRT, 0, 0, avoid_zeros(graph, x));
        return graph_where(graph, graph_cast(graph, x, TYPE_BOOL), y, x);
    case MEASURE_LOG_SUM:
        return graph_unary(graph, FUNCTION_LOG, 0, 0, graph_reduce(graph, REDUCE_SUM, x, reduced));
    default: // An infinite maximum is not subtracted, since that would give NaN.
        y = graph_reduce(graph, REDUCE_MAX, x, reduced);
        NodeId zero = graph_scalar(graph, type, 0);
        y = graph_where(graph, graph_unary(graph, FUNCTION_IS_INF, 1, 1, y), zero, y);
        x = log_sum_exp(graph, graph_binary(graph, FUNCTION_SUB, x, y), reduced);
        return graph_binary(graph, FUNCTION_ADD, x, y);
    }
}

// No axes means all of them, unless noop_with_empty_axes is set.
static bool read_reduced(Translator *t, bool reduced[MAX_RANK]) {
    Integers axes = translator_list(t, 1);
    if (!translator_axes(t, axes, t->x.shape.rank, reduced))
        return false;
    for (int axis = 0; !axes.count && axis < t->x.shape.rank; axis++)
        reduced[axis] = !attribute_integer(t, "noop_with_empty_axes", 0);
    return true;
}

NodeId drop_reduced_axes(Translator *t, NodeId y, const bool reduced[MAX_RANK]) {
    Shape kept = {0};
    for (int axis = 0; axis < t->x.shape.rank; axis++)
        if (!reduced[axis])
            kept.dims[kept.rank++] = t->x.shape.dims[axis];
    return attribute_integer(t, "keepdims", 1) ? y : graph_reshape(t->graph, y, kept);
}

NodeId rule_reduce(Translator *t) {
    bool reduced[MAX_RANK];
    if (!read_reduced(t, reduced))
        return NO_NODE;
    return drop_reduced_axes(t, graph_reduce(t->graph, t->schema->variant, t->inputs[0], reduced),
                             reduced);
}

// Roots and logarithms of integers are found in float64, and then rounded toward zero.
NodeId rule_measure(Translator *t) {
    Measure kind = t->schema->variant;
    bool reduced[MAX_RANK], is_exact = kind == MEASURE_L1 || kind == MEASURE_SUM_SQUARE;
    if (!read_reduced(t, reduced))
        return NO_NODE;
    DataType type = is_exact || type_is_real(t->x.type) ? t->x.type : TYPE_FLOAT64;
    NodeId y = measure(t->graph, kind, graph_cast(t->graph, t->inputs[0], type), reduced);
    return drop_reduced_axes(t, graph_cast(t->graph, y, t->x.type), reduced);
}

// A vector of zeros stays as it is.
NodeId rule_lp_norm(Translator *t) {
    int64_t axis = attribute_integer(t, "axis", -1), p = attribute_integer(t, "p", 2);
    bool reduced[MAX_RANK];
    if (p != 1 && p != 2)
        return REFUSE(t, "its p must be 1 or 2");
    if (!translator_axes(t, (Integers){&axis, 1}, t->x.shape.rank, reduced))
        return NO_NODE;
    NodeId norm = measure(t->graph, p == 1 ? MEASURE_L1 : MEASURE_L2, t->inputs[0], reduced);
    return graph_binary(t->graph, FUNCTION_DIV, t->inputs[0], avoid_zeros(t->graph, norm));
}

// Moves x along an axis, forward or backward, and fills the places that it leaves with zeros.
static NodeId shift(Translator *t, NodeId x, int axis, int distance, bool backward) {
    int length = t->x.shape.dims[axis];
    x = graph_slice(t->graph, x, axis, backward ? distance : 0, length - !backward * distance, 1);
    return graph_pad(t->graph, x, axis, backward ? 0 : distance, backward ? distance : 0,
                     graph_scalar(t->graph, t->x.type, 0));
}

// After the round that shifts by d, each place holds the sum of the 2d values up to it.
NodeId rule_cumulative_sum(Translator *t) {
    Integers given = translator_list(t, 1);
    int axis;
    if (given.count != 1)
        return REFUSE(t, "needs one axis");
    if (!translator_axis(t, given.values[0], t->x.shape.rank, &axis))
        return NO_NODE;
    bool backward = attribute_integer(t, "reverse", 0);
    NodeId y = t->inputs[0];
    if (attribute_integer(t, "exclusive", 0) && t->x.shape.dims[axis])
        y = shift(t, y, axis, 1, backward);
    for (int64_t distance = 1; distance < t->x.shape.dims[axis]; distance *= 2)
        y = graph_binary(t->graph, FUNCTION_ADD, y, shift(t, y, axis, (int)distance, backward));
    return y;
}
