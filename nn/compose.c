#include "nn/compose.h"

#include "base/numbers.h"

bool graph_is_native(const Graph *graph, NodeId id) {
    Value value = graph_value(graph, id);
    return value.type == TYPE_FLOAT32 && shape_count(value.shape) > 0;
}

bool graph_is_filled(const Graph *graph, NodeId id, double value) {
    Value constant = graph_value(graph, id);
    for (size_t i = 0; constant.data && i < shape_count(constant.shape); i++)
        if (element_real(constant.data, constant.type, i) != value)
            return false;
    return constant.data != NULL;
}

NodeId graph_scalar(Graph *graph, DataType type, double value) {
    union {
        float float32;
        double float64;
        int32_t int32;
        int64_t int64;
    } element;
    element_set_real(&element, type, 0, value);
    return graph_constant(graph, (Value){type, {0}, &element});
}

NodeId graph_zeros(Graph *graph, DataType type, Shape shape) {
    return graph_view(graph, graph_scalar(graph, type, 0), (View){shape});
}

NodeId graph_unary(Graph *graph, Function function, float alpha, float beta, NodeId x) {
    Attributes attributes = {.general = {.function = function, .alpha = alpha, .beta = beta}};
    return GRAPH_ADD(graph, OP_MAP, &attributes, x);
}

// The search's activation that computes a function, or ACTIVATION_COUNT.
static Activation activation_of(Function function, float alpha, float beta) {
    static const struct {
        Function function;
        Activation activation;
        float alpha, beta;
    } equals[] = {
        {.function = FUNCTION_ASINH, .activation = ACTIVATION_ASINH},
        {.function = FUNCTION_GELU_TANH, .activation = ACTIVATION_GELU},
        {.function = FUNCTION_HARD_SIGMOID,
         .activation = ACTIVATION_HARDSIGMOID,
         .alpha = HARDSIGMOID_SLOPE,
         .beta = 0.5f},
        {.function = FUNCTION_LEAKY_RELU,
         .activation = ACTIVATION_LEAKYRELU,
         .alpha = LEAKYRELU_SLOPE},
        {.function = FUNCTION_MISH, .activation = ACTIVATION_MISH},
        {.function = FUNCTION_RELU, .activation = ACTIVATION_RELU},
        {.function = FUNCTION_SIGMOID, .activation = ACTIVATION_SIGMOID},
        {.function = FUNCTION_SOFTPLUS, .activation = ACTIVATION_SOFTPLUS},
        {.function = FUNCTION_TANH, .activation = ACTIVATION_TANH},
    };
    for (int i = 0; i < COUNT_OF(equals); i++)
        if (equals[i].function == function && equals[i].alpha == alpha && equals[i].beta == beta)
            return equals[i].activation;
    return ACTIVATION_COUNT;
}

NodeId graph_function(Graph *graph, Function function, float alpha, float beta, NodeId x) {
    Activation activation = activation_of(function, alpha, beta);
    return activation != ACTIVATION_COUNT && graph_is_native(graph, x)
               ? graph_activation(graph, activation, x)
               : graph_unary(graph, function, alpha, beta, x);
}

NodeId graph_binary(Graph *graph, Function function, NodeId a, NodeId b) {
    Op op = function == FUNCTION_ADD   ? OP_ADD
            : function == FUNCTION_SUB ? OP_SUB
            : function == FUNCTION_MUL ? OP_MUL
                                       : OP_MAP;
    if (!graph_is_native(graph, a) || !graph_is_native(graph, b))
        op = OP_MAP;
    return GRAPH_ADD(graph, op, &(Attributes){.general.function = function}, a, b);
}

NodeId graph_binary_scalar(Graph *graph, Function function, NodeId a, double b) {
    return graph_binary(graph, function, a, graph_scalar(graph, graph_value(graph, a).type, b));
}

NodeId graph_cast(Graph *graph, NodeId x, DataType type) {
    Attributes attributes = {.general = {.function = FUNCTION_CAST, .type = type}};
    return graph_value(graph, x).type == type ? x : GRAPH_ADD(graph, OP_MAP, &attributes, x);
}

NodeId graph_where(Graph *graph, NodeId condition, NodeId a, NodeId b) {
    Attributes attributes = {.general.function = FUNCTION_WHERE};
    return GRAPH_ADD(graph, OP_MAP, &attributes, condition, a, b);
}

NodeId graph_gather(Graph *graph, NodeId x, int axis, NodeId indices) {
    return GRAPH_ADD(graph, OP_GATHER, &(Attributes){.general.axis = axis}, x, indices);
}

NodeId graph_slice(Graph *graph, NodeId x, int axis, int64_t start, int64_t end, int64_t step) {
    View view = view_whole(graph_shape(graph, x));
    view_slice(&view, axis, start, end, step);
    return graph_view(graph, x, view);
}

NodeId graph_view(Graph *graph, NodeId x, View view) {
    return GRAPH_ADD(graph, OP_VIEW, &(Attributes){.general.view = view}, x);
}

NodeId graph_reshape(Graph *graph, NodeId x, Shape shape) {
    return graph_view(graph, x, view_whole(shape));
}

NodeId graph_transpose(Graph *graph, NodeId x, const int *permutation) {
    if (x == NO_NODE)
        return NO_NODE;
    const Node *node = &graph->nodes[x];
    bool follows_one = node->op == OP_TRANSPOSE, moves = false;
    Attributes attributes = {0};
    for (int axis = 0; axis < node->shape.rank; axis++) {
        int from = permutation[axis];
        attributes.transpose.permutation[axis] =
            follows_one ? node->attributes.transpose.permutation[from] : from;
        moves |= attributes.transpose.permutation[axis] != axis;
    }
    x = follows_one ? node->inputs[0] : x;
    return !moves ? x
           : graph_is_native(graph, x)
               ? GRAPH_ADD(graph, OP_TRANSPOSE, &attributes, x)
               : graph_view(graph, x,
                            view_permute(graph_shape(graph, x), attributes.transpose.permutation));
}

NodeId graph_move_axis(Graph *graph, NodeId x, int from, int to) {
    int permutation[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) {
        int other = axis - (axis > to);
        permutation[axis] = axis == to ? from : other + (other >= from);
    }
    return graph_transpose(graph, x, permutation);
}

NodeId graph_pad(Graph *graph, NodeId x, int axis, int before, int after, NodeId value) {
    View margins[2] = {{graph_shape(graph, x)}, {graph_shape(graph, x)}};
    margins[0].shape.dims[axis] = before;
    margins[1].shape.dims[axis] = after;
    NodeId parts[3];
    int count = 0;
    if (before)
        parts[count++] = graph_view(graph, value, margins[0]);
    parts[count++] = x;
    if (after)
        parts[count++] = graph_view(graph, value, margins[1]);
    return graph_concat(graph, axis, parts, count);
}

// A node takes MAX_INPUTS parts, so more are joined in rounds.
NodeId graph_concat(Graph *graph, int axis, NodeId *parts, int count) {
    Attributes attributes = {.general.axis = axis};
    for (; count > 1; count = divide_up(count, MAX_INPUTS))
        for (int i = 0; i < count; i += MAX_INPUTS)
            parts[i / MAX_INPUTS] =
                graph_add(graph, OP_CONCAT, &attributes, parts + i, MIN(MAX_INPUTS, count - i));
    return parts[0];
}

NodeId graph_reduce(Graph *graph, Reduction reduction, NodeId x, const bool reduced[MAX_RANK]) {
    Attributes attributes = {.general.reduction = reduction};
    memcpy(attributes.general.reduced, reduced, sizeof attributes.general.reduced);
    return GRAPH_ADD(graph, OP_REDUCE, &attributes, x);
}

NodeId graph_reduce_from(Graph *graph, Reduction reduction, NodeId x, int first) {
    bool reduced[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        reduced[axis] = axis >= first;
    return graph_reduce(graph, reduction, x, reduced);
}

NodeId graph_along(Graph *graph, NodeId vector, int axis, int rank) {
    Shape shape = graph_shape(graph, vector);
    while (shape.rank < rank - axis)
        shape.dims[shape.rank++] = 1;
    return graph_reshape(graph, vector, shape);
}
