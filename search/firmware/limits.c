#include "search/firmware/limits.h"

// True if broadcasting the operand to the shape y repeats each of its values in one block. That is
// so if it has y's sizes up to some axis, and the size 1 from there on.
static bool repeats_in_blocks(Shape operand, Shape y) {
    bool is_repeated = false;
    for (int axis = 0; axis < y.rank; axis++) {
        int own = axis - (y.rank - operand.rank), size = own < 0 ? 1 : operand.dims[own];
        if (is_repeated && size > 1)
            return false;
        is_repeated |= size < y.dims[axis];
    }
    return true;
}

static const char *check_arithmetic(const Graph *graph, const Node *node) {
    Shape a = graph_shape(graph, node->inputs[0]), b = graph_shape(graph, node->inputs[1]);
    size_t count = shape_count(node->shape);
    if (shape_count(a) < count && shape_count(b) < count)
        return "it broadcasts both of its operands";
    if (shape_count(a) < count && node->op == OP_SUB)
        return "it broadcasts its first operand";
    if (node->inputs[0] == 0 && shape_count(b) != (size_t)a.dims[1])
        return "it centres the input by other than a mean for each channel";
    if (!repeats_in_blocks(a, node->shape) || !repeats_in_blocks(b, node->shape))
        return "it broadcasts an operand along other axes than the last ones";
    return NULL;
}

static const char *check_conv(const Node *node, Shape x) {
    bool has_bias = node->input_count > 2;
    if (!shape_equal(shape_tail(x, 2), shape_tail(node->shape, 2)))
        return "it changes the size of its input";
    if (node->attributes.conv.depthwise)
        return has_bias ? "it is depthwise and has a bias" : NULL;
    return has_bias ? NULL : "it is dense and has no bias";
}

// The template is given only the sizes before and after, and derives the window and the stride.
static const char *check_pool(const Node *node, Shape x) {
    for (int axis = 0; axis < x.rank - 2; axis++) {
        int size = x.dims[2 + axis], new_size = node->shape.dims[2 + axis];
        int stride = size / new_size, window = size - (new_size - 1) * stride;
        if (node->attributes.pool.window[axis] != window ||
            (new_size > 1 && node->attributes.pool.stride[axis] != stride))
            return "its windows do not cover the input at the largest stride that fits";
    }
    return NULL;
}

static const char *check_recurrent(const Node *node) {
    if (node->input_count > RECURRENT_START)
        return "it starts from a given state";
    if (node->attributes.recurrence.outputs_cell_state)
        return "it outputs its cell state";
    return node->attributes.recurrence.unit == UNIT_RELU ? "its unit is a ReLU" : NULL;
}

// Only parameters and computed values have a place in the C file. The input may hold NaN, and the
// gaps are filled after a Sub has centred it, so nothing else may read it but a spectrogram that
// centres it by itself.
static const char *check_inputs(const Graph *graph, const Node *node) {
    bool centres =
        node->op == OP_SUB || (node->op == OP_SPECTROGRAM && node->input_count > SPECTROGRAM_MEAN);
    for (int i = 0; i < node->input_count; i++) {
        Op op = graph->nodes[node->inputs[i]].op;
        if (node->inputs[i] != 0 && op != OP_PARAMETER && !op_info(op))
            return "it reads a constant or a second input";
        if (node->inputs[i] == 0 && (!centres || i > 0))
            return "it reads the input before that is centred and its gaps are filled";
    }
    return NULL;
}

const char *limits_obstacle(const Graph *graph, NodeId id) {
    const Node *node = &graph->nodes[id];
    Shape x = graph_shape(graph, node->inputs[0]), y = node->shape;
    const char *obstacle = check_inputs(graph, node);
    if (obstacle)
        return obstacle;
    if (y.rank < 2 || y.dims[0] != 1)
        return "its output is not a single case";
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        return check_arithmetic(graph, node);
    case OP_CONV:
        return check_conv(node, x);
    case OP_MAX_POOL:
    case OP_AVERAGE_POOL:
        return check_pool(node, x);
    case OP_RECURRENT:
        return check_recurrent(node);
    case OP_SOFTMAX:
        return shape_count(y) == (size_t)y.dims[y.rank - 1] ? NULL : "a case has several rows";
    default:
        return NULL;
    }
}
