// Elementwise operators and matrix products.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <math.h>

// The attributes that give a function its alpha and beta, with their defaults.
static const struct {
    const char *name;
    float fallback;
} coefficients[][2] = {
    [FUNCTION_CELU] = {{"alpha", 1}},
    [FUNCTION_ELU] = {{"alpha", 1}},
    [FUNCTION_HARD_SIGMOID] = {{"alpha", 0.2f}, {"beta", 0.5f}},
    [FUNCTION_IS_INF] = {{"detect_negative", 1}, {"detect_positive", 1}},
    [FUNCTION_LEAKY_RELU] = {{"alpha", 0.01f}},
    [FUNCTION_SELU] = {{"alpha", 1.67326319f}, {"gamma", 1.05070102f}},
    [FUNCTION_SHRINK] = {{"lambd", 0.5f}, {"bias", 0}},
    [FUNCTION_SWISH] = {{"alpha", 1}},
    [FUNCTION_THRESHOLDED_RELU] = {{"alpha", 1}},
};

NodeId rule_unary(Translator *t) {
    Function function = t->schema->variant;
    if (attribute_choice(t, "approximate", (const char *[]){"none", "tanh", NULL}))
        function = FUNCTION_GELU_TANH;
    float values[2] = {0};
    for (int i = 0; i < 2 && function < COUNT_OF(coefficients); i++)
        if (coefficients[function][i].name)
            values[i] = attribute_real(t, coefficients[function][i].name,
                                       coefficients[function][i].fallback);
    return graph_function(t->graph, function, values[0], values[1], t->inputs[0]);
}

NodeId rule_same_op(Translator *t) {
    return graph_add(t->graph, t->schema->variant, NULL, t->inputs, t->input_count);
}

NodeId rule_binary(Translator *t) {
    Function function = attribute_integer(t, "fmod", 0) ? FUNCTION_FMOD : t->schema->variant;
    if (function == FUNCTION_POW && graph_value(t->graph, t->inputs[1]).type == TYPE_BOOL)
        return REFUSE(t, "the type bool is not supported for its exponent");
    NodeId y = t->inputs[0];
    for (int i = 1; i < t->input_count; i++)
        y = graph_binary(t->graph, function, y, t->inputs[i]);
    bool divides =
        function == FUNCTION_DIV || function == FUNCTION_MOD || function == FUNCTION_FMOD;
    if (divides && !type_is_real(t->x.type))
        translator_forbid(t, graph_binary_scalar(t->graph, FUNCTION_EQUAL, t->inputs[1], 0),
                          "an integer is divided by zero");
    return function == FUNCTION_PRELU ? translator_expect_shape(t, y, t->x.shape) : y;
}

NodeId rule_mean(Translator *t) {
    return graph_binary_scalar(t->graph, FUNCTION_DIV, rule_binary(t), t->input_count);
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
    return graph_where(t->graph, t->inputs[0], t->inputs[1], t->inputs[2]);
}

// A vector is a row on the left and a column on the right, and that axis then goes.
static NodeId multiply(Graph *graph, NodeId a, NodeId b, bool transposes_a, bool transposes_b) {
    Shape left = graph_shape(graph, a), right = graph_shape(graph, b);
    Attributes attributes = {.general.transposed = {transposes_a, transposes_b}};
    if (left.rank == 1)
        a = graph_reshape(graph, a, SHAPE(1, left.dims[0]));
    if (right.rank == 1)
        b = graph_reshape(graph, b, SHAPE(right.dims[0], 1));
    NodeId y = GRAPH_ADD(graph, OP_MATMUL, &attributes, a, b);
    if (y == NO_NODE || (left.rank > 1 && right.rank > 1))
        return y;
    Shape shape = graph_shape(graph, y);
    if (left.rank == 1)
        shape.dims[shape.rank - 2] = shape.dims[shape.rank - 1];
    shape.rank -= (left.rank == 1) + (right.rank == 1);
    return graph_reshape(graph, y, shape);
}

NodeId rule_matmul(Translator *t) {
    return t->x.shape.rank && graph_shape(t->graph, t->inputs[1]).rank
               ? multiply(t->graph, t->inputs[0], t->inputs[1], false, false)
               : REFUSE(t, "cannot multiply a scalar");
}

static NodeId scale(Graph *graph, NodeId x, float factor, DataType type) {
    x = graph_cast(graph, x, type);
    return factor == 1 ? x : graph_binary_scalar(graph, FUNCTION_MUL, x, factor);
}

// From opset 29, the first input may be a vector or have leading axes.
NodeId rule_gemm(Translator *t) {
    Graph *graph = t->graph;
    NodeId a = t->inputs[0], b = t->inputs[1], c = translator_input(t, 2);
    Shape right = graph_shape(graph, b), bias = graph_shape(graph, c);
    int rank = t->x.shape.rank;
    if ((t->wiring->opset < 29 ? rank != 2 : !rank) || right.rank != 2)
        return REFUSE(t, "needs two matrices, not the shapes %s and %s",
                      shape_phrase(t->x.shape).text, shape_phrase(right).text);
    bool of_a = rank > 1 && attribute_integer(t, "transA", 0),
         of_b = attribute_integer(t, "transB", 0);
    float alpha = attribute_real(t, "alpha", 1), beta = attribute_real(t, "beta", 1);
    if (graph_is_native(graph, a) && graph_is_native(graph, b) && rank == 2 && !of_a && !of_b &&
        t->x.shape.dims[1] == right.dims[0] && shape_equal(bias, SHAPE(right.dims[1])) &&
        alpha == 1 && beta == 1)
        return GRAPH_ADD(graph, OP_GEMM, NULL, a, b, c);
    // Integers with a fractional factor are rounded once, at the end.
    bool are_whole = alpha == truncf(alpha) && beta == truncf(beta);
    DataType type = type_is_real(t->x.type) || are_whole ? t->x.type : TYPE_FLOAT64;
    NodeId product = scale(graph, multiply(graph, a, b, of_a, of_b), alpha, type);
    NodeId y = c == NO_NODE || beta == 0
                   ? product
                   : graph_binary(graph, FUNCTION_ADD, product, scale(graph, c, beta, type));
    return graph_cast(graph, translator_expect_shape(t, y, graph_shape(graph, product)), t->x.type);
}
