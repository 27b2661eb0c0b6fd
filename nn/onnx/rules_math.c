// Elementwise operators, reductions and matrix products.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <math.h>

NodeId rule_unary(Translator *t) {
    static const float alphas[] = {
        [FUNCTION_ELU] = 1, [FUNCTION_HARD_SIGMOID] = 0.2f, [FUNCTION_LEAKY_RELU] = 0.01f};
    Function function = t->schema->variant;
    if (attribute_choice(t, "approximate", (const char *[]){"none", "tanh", NULL}))
        function = FUNCTION_GELU_TANH;
    float alpha = attribute_real(t, "alpha", function < COUNT_OF(alphas) ? alphas[function] : 0);
    float beta = attribute_real(t, "beta", function == FUNCTION_HARD_SIGMOID ? 0.5f : 0);
    return graph_function(t->graph, function, alpha, beta, t->inputs[0]);
}

NodeId rule_same_op(Translator *t) {
    return graph_add(t->graph, t->schema->variant, NULL, t->inputs, t->input_count);
}

NodeId rule_binary(Translator *t) {
    Function function = t->schema->variant;
    if (function == FUNCTION_POW && graph_value(t->graph, t->inputs[1]).type == TYPE_BOOL)
        return REFUSE(t, "the type bool is not supported for its exponent");
    NodeId y = t->inputs[0];
    for (int i = 1; i < t->input_count; i++)
        y = graph_binary(t->graph, function, y, t->inputs[i]);
    if (function == FUNCTION_DIV && !type_is_real(t->x.type)) {
        NodeId zero = graph_scalar(t->graph, t->x.type, 0);
        translator_forbid(t, graph_binary(t->graph, FUNCTION_EQUAL, t->inputs[1], zero),
                          "an integer is divided by zero");
    }
    return y;
}

NodeId rule_clip(Translator *t) {
    NodeId y = t->inputs[0], bounds[2] = {translator_input(t, 1), translator_input(t, 2)};
    for (int i = 0; i < 2; i++)
        if (shape_count(graph_shape(t->graph, bounds[i])) != 1)
            return REFUSE(t, "each bound must be a single value");
    if (graph_is_native(t->graph, y) && graph_is_filled(t->graph, bounds[0], -1) &&
        graph_is_filled(t->graph, bounds[1], 1))
        return graph_activation(t->graph, ACTIVATION_HARDTANH, y);
    for (int i = 0; i < 2; i++)
        if (bounds[i] != NO_NODE)
            y = graph_binary(t->graph, i ? FUNCTION_MIN : FUNCTION_MAX, y,
                             graph_reshape(t->graph, bounds[i], (Shape){0}));
    return y;
}

NodeId rule_where(Translator *t) {
    DataType yes = graph_value(t->graph, t->inputs[1]).type;
    DataType no = graph_value(t->graph, t->inputs[2]).type;
    if (yes != no)
        return REFUSE(t, "its inputs differ in type: %s and %s", type_names[yes], type_names[no]);
    return graph_add(t->graph, OP_MAP, &(Attributes){.general.function = FUNCTION_WHERE}, t->inputs,
                     3);
}

// Before opset 13 it works on all the axes from `axis` on, together.
NodeId rule_softmax(Translator *t) {
    Graph *graph = t->graph;
    NodeId x = t->inputs[0];
    bool is_old = t->wiring->opset < 13, reduced[MAX_RANK];
    int axis;
    if (!translator_axis(t, attribute_integer(t, "axis", is_old ? 1 : -1), t->x.shape.rank, &axis))
        return NO_NODE;
    if (axis == t->x.shape.rank - 1 && graph_is_native(graph, x))
        return GRAPH_ADD(graph, OP_SOFTMAX, NULL, x);
    for (int i = 0; i < MAX_RANK; i++)
        reduced[i] = is_old ? i >= axis : i == axis;
    x = graph_binary(graph, FUNCTION_SUB, x, graph_reduce(graph, REDUCE_MAX, x, reduced));
    x = graph_unary(graph, FUNCTION_EXP, 0, 0, x);
    return graph_binary(graph, FUNCTION_DIV, x, graph_reduce(graph, REDUCE_SUM, x, reduced));
}

NodeId rule_reduce(Translator *t) {
    Integers axes = translator_list_or_attribute(t, "axes");
    bool reduced[MAX_RANK];
    if (!translator_axes(t, axes, t->x.shape.rank, reduced))
        return NO_NODE;
    if (!axes.count && attribute_integer(t, "noop_with_empty_axes", 0))
        return t->inputs[0];
    Shape kept = {0};
    for (int axis = 0; axis < t->x.shape.rank; axis++) {
        reduced[axis] |= !axes.count;
        if (!reduced[axis])
            kept.dims[kept.rank++] = t->x.shape.dims[axis];
    }
    NodeId y = graph_reduce(t->graph, t->schema->variant, t->inputs[0], reduced);
    return attribute_integer(t, "keepdims", 1) ? y : graph_reshape(t->graph, y, kept);
}

// A vector is a row on the left and a column on the right, and that axis then goes.
NodeId rule_matmul(Translator *t) {
    Graph *graph = t->graph;
    NodeId a = t->inputs[0], b = t->inputs[1];
    Shape left = t->x.shape, right = graph_shape(graph, b);
    if (!left.rank || !right.rank)
        return REFUSE(t, "cannot multiply a scalar");
    if (left.rank == 1)
        a = graph_reshape(graph, a, SHAPE(1, left.dims[0]));
    if (right.rank == 1)
        b = graph_reshape(graph, b, SHAPE(right.dims[0], 1));
    NodeId y = GRAPH_ADD(graph, OP_MATMUL, NULL, a, b);
    if (y == NO_NODE || (left.rank > 1 && right.rank > 1))
        return y;
    Shape shape = graph_shape(graph, y);
    if (left.rank == 1)
        shape.dims[shape.rank - 2] = shape.dims[shape.rank - 1];
    shape.rank -= (left.rank == 1) + (right.rank == 1);
    return graph_reshape(graph, y, shape);
}

// Converts x to another type. This relies on OP_MAP, whose result has the type of its first
// operand.
static NodeId convert(Graph *graph, NodeId x, DataType type) {
    return graph_value(graph, x).type == type
               ? x
               : graph_binary(graph, FUNCTION_ADD, graph_scalar(graph, type, 0), x);
}

static NodeId scale(Graph *graph, NodeId x, float factor, DataType type) {
    x = convert(graph, x, type);
    return factor == 1 ? x
                       : graph_binary(graph, FUNCTION_MUL, x, graph_scalar(graph, type, factor));
}

NodeId rule_gemm(Translator *t) {
    Graph *graph = t->graph;
    NodeId a = t->inputs[0], b = t->inputs[1], c = translator_input(t, 2);
    Shape right = graph_shape(graph, b), bias = graph_shape(graph, c);
    if (t->x.shape.rank != 2 || right.rank != 2)
        return REFUSE(t, "needs two matrices, not the shapes %s and %s",
                      shape_phrase(t->x.shape).text, shape_phrase(right).text);
    bool of_a = attribute_integer(t, "transA", 0), of_b = attribute_integer(t, "transB", 0);
    float alpha = attribute_real(t, "alpha", 1), beta = attribute_real(t, "beta", 1);
    if (graph_is_native(graph, a) && graph_is_native(graph, b) && !of_a && !of_b &&
        t->x.shape.dims[1] == right.dims[0] && shape_equal(bias, SHAPE(right.dims[1])) &&
        alpha == 1 && beta == 1)
        return GRAPH_ADD(graph, OP_GEMM, NULL, a, b, c);
    // Integers with a fractional factor are rounded once, at the end.
    bool are_whole = alpha == truncf(alpha) && beta == truncf(beta);
    DataType type = type_is_real(t->x.type) || are_whole ? t->x.type : TYPE_FLOAT64;
    Attributes attributes = {.general.transposed = {of_a, of_b}};
    NodeId product = scale(graph, GRAPH_ADD(graph, OP_MATMUL, &attributes, a, b), alpha, type);
    NodeId y = c == NO_NODE || beta == 0
                   ? product
                   : graph_binary(graph, FUNCTION_ADD, product, scale(graph, c, beta, type));
    return shape_equal(graph_shape(graph, y), graph_shape(graph, product))
               ? convert(graph, y, t->x.type)
               : REFUSE(t, "the shape %s does not broadcast to the product's",
                        shape_phrase(bias).text);
}
