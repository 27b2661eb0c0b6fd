// Operators that make, reshape, select or join tensors without arithmetic.
#include "base/numbers.h"
#include "nn/onnx/rules.h"
#include "nn/onnx/tensor.h"

#include <inttypes.h>
#include <stdlib.h>

static NodeId constant_of_tensor(Translator *t, const Attribute *given) {
    Value value;
    Error error;
    if (given->type == ATTRIBUTE_TYPE(TENSOR) ? !tensor_read(given->t, &value, &error)
                                              : !sparse_read(given->sparse_tensor, &value, &error))
        return REFUSE(t, "%s", error.message);
    NodeId id = graph_constant(t->graph, value);
    free(value.data);
    return id;
}

static NodeId constant_list(Translator *t, DataType type, const void *values, size_t count) {
    return graph_constant(t->graph, (Value){type, SHAPE((int)count), count ? (void *)values : ""});
}

NodeId rule_constant(Translator *t) {
    if (t->operation->n_attribute != 1)
        return REFUSE(t, "needs exactly one value");
    Attribute *value = t->operation->attribute[0];
    switch (value->type) {
    case ATTRIBUTE_TYPE(FLOAT):
        return graph_constant(t->graph, (Value){TYPE_FLOAT32, {0}, &value->f});
    case ATTRIBUTE_TYPE(INT):
        return graph_constant(t->graph, (Value){TYPE_INT64, {0}, &value->i});
    case ATTRIBUTE_TYPE(FLOATS):
        return constant_list(t, TYPE_FLOAT32, value->floats, value->n_floats);
    case ATTRIBUTE_TYPE(INTS):
        return constant_list(t, TYPE_INT64, value->ints, value->n_ints);
    default:
        return constant_of_tensor(t, value);
    }
}

static bool read_shape(Translator *t, Integers sizes, Shape *shape) {
    Error error;
    if (!shape_from_sizes(shape, sizes.values, sizes.count, &error))
        REFUSE(t, "%s", error.message);
    return !t->graph->failed;
}

NodeId rule_constant_of_shape(Translator *t) {
    const Attribute *given = operation_attribute(t->operation, "value");
    NodeId value = given ? constant_of_tensor(t, given) : graph_scalar(t->graph, TYPE_FLOAT32, 0);
    View view = {0};
    if (shape_count(graph_shape(t->graph, value)) != 1)
        return REFUSE(t, "its value must be a single one");
    return read_shape(t, translator_list(t, 0), &view.shape) ? graph_view(t->graph, value, view)
                                                             : NO_NODE;
}

NodeId rule_shape(Translator *t) {
    View view = view_whole(SHAPE(t->x.shape.rank));
    view_slice(&view, 0, attribute_integer(t, "start", 0), attribute_integer(t, "end", MAX_RANK),
               1);
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < view.shape.dims[0]; i++)
        sizes[i] = t->x.shape.dims[view.offset + i];
    return constant_list(t, TYPE_INT64, sizes, view.shape.dims[0]);
}

NodeId rule_identity(Translator *t) {
    return t->inputs[0];
}

NodeId rule_flatten(Translator *t) {
    Shape head = t->x.shape;
    int64_t given = attribute_integer(t, "axis", 1);
    if (given != head.rank && !translator_axis(t, given, t->x.shape.rank, &head.rank))
        return NO_NODE;
    if (head.rank == 1 && graph_is_native(t->graph, t->inputs[0]))
        return GRAPH_ADD(t->graph, OP_FLATTEN, NULL, t->inputs[0]);
    return graph_reshape(
        t->graph, t->inputs[0],
        SHAPE((int)shape_count(head), (int)shape_count_from(t->x.shape, head.rank)));
}

// True if the node is a whole tensor of that shape, reshaped.
static bool is_reshaped_from(const Graph *graph, const Node *node, Shape shape) {
    const View *view = &node->attributes.general.view;
    return node->op == OP_VIEW && view->offset == 0 && view_is_dense(view) &&
           shape_equal(graph_shape(graph, node->inputs[0]), shape);
}

// A size of 0 copies the input's, and one of −1 takes what is left.
NodeId rule_reshape(Translator *t) {
    Integers given = translator_list(t, 1);
    int64_t sizes[MAX_RANK];
    int open = -1;
    Phrase asked = {0};
    for (int i = 0; (size_t)i < given.count && i < MAX_RANK; i++) {
        sizes[i] = given.values[i];
        phrase_list(&asked, phrase_format("%" PRId64, sizes[i]).text);
        if (sizes[i] == -1 && open >= 0)
            return REFUSE(t, "only one size can be -1");
        if (sizes[i] == -1)
            sizes[open = i] = 1;
        if (sizes[i] == 0 && !attribute_integer(t, "allowzero", 0)) {
            if (i >= t->x.shape.rank)
                return REFUSE(t, "the input has no axis %d, whose size a 0 would copy", i);
            sizes[i] = t->x.shape.dims[i];
        }
    }
    Shape shape;
    if (!read_shape(t, (Integers){sizes, given.count}, &shape))
        return NO_NODE;
    size_t count = shape_count(t->x.shape), rest = shape_count(shape);
    if (open >= 0 && rest)
        shape.dims[open] = (int)(count / rest);
    if (shape_count(shape) != count || (open >= 0 && !rest))
        return REFUSE(t, "cannot reshape %s to [%s]", shape_phrase(t->x.shape).text, asked.text);
    const Node *x = &t->graph->nodes[t->inputs[0]];
    return is_reshaped_from(t->graph, x, shape) ? x->inputs[0]
                                                : graph_reshape(t->graph, t->inputs[0], shape);
}

NodeId rule_squeeze(Translator *t) {
    Integers axes = translator_list_or_attribute(t, "axes");
    bool chosen[MAX_RANK];
    if (!translator_axes(t, axes, t->x.shape.rank, chosen))
        return NO_NODE;
    Shape shape = {0};
    for (int axis = 0; axis < t->x.shape.rank; axis++) {
        int size = t->x.shape.dims[axis];
        if (chosen[axis] && size != 1)
            return REFUSE(t, "axis %d has the size %d, not 1", axis, size);
        if (axes.values ? !chosen[axis] : size != 1)
            shape.dims[shape.rank++] = size;
    }
    return graph_reshape(t->graph, t->inputs[0], shape);
}

NodeId rule_unsqueeze(Translator *t) {
    Integers axes = translator_list_or_attribute(t, "axes");
    if (!axes.values)
        return REFUSE(t, "needs axes");
    if (t->x.shape.rank + axes.count > MAX_RANK)
        return REFUSE(t, "the result has more than %d axes", MAX_RANK);
    Shape shape = {t->x.shape.rank + (int)axes.count};
    bool chosen[MAX_RANK];
    if (!translator_axes(t, axes, shape.rank, chosen))
        return NO_NODE;
    for (int axis = 0, from = 0; axis < shape.rank; axis++)
        shape.dims[axis] = chosen[axis] ? 1 : t->x.shape.dims[from++];
    return graph_reshape(t->graph, t->inputs[0], shape);
}

NodeId rule_transpose(Translator *t) {
    Integers order = attribute_list(t, "perm");
    int rank = t->x.shape.rank;
    bool chosen[MAX_RANK];
    if (order.values && order.count != (size_t)rank)
        return REFUSE(t, "needs a permutation of %d axes", rank);
    if (!translator_axes(t, order, rank, chosen))
        return NO_NODE;
    int permutation[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        translator_axis(t, order.values ? order.values[axis] : -1 - axis, rank, &permutation[axis]);
    return graph_transpose(t->graph, t->inputs[0], permutation);
}

NodeId rule_expand(Translator *t) {
    Shape shape;
    Error error;
    if (!read_shape(t, translator_list(t, 1), &shape))
        return NO_NODE;
    if (!shape_broadcast(t->x.shape, shape, &shape, &error))
        return REFUSE(t, "%s", error.message);
    return graph_view(t->graph, t->inputs[0], view_broadcast(t->x.shape, shape));
}

NodeId rule_slice(Translator *t) {
    Integers starts = translator_list(t, 1), ends = translator_list(t, 2);
    Integers axes = translator_list(t, 3), steps = translator_list(t, 4);
    bool chosen[MAX_RANK];
    if (!translator_axes(t, axes, t->x.shape.rank, chosen))
        return NO_NODE;
    if (ends.count != starts.count || (axes.values && axes.count != starts.count) ||
        (steps.values && steps.count != starts.count))
        return REFUSE(t, "its starts, ends, axes and steps differ in length");
    View view = view_whole(t->x.shape);
    for (size_t i = 0; i < starts.count; i++) {
        int axis;
        if (!translator_axis(t, axes.values ? axes.values[i] : (int64_t)i, view.shape.rank, &axis))
            return NO_NODE;
        if (steps.values && !steps.values[i])
            return REFUSE(t, "a step cannot be 0");
        view_slice(&view, axis, starts.values[i], ends.values[i],
                   steps.values ? steps.values[i] : 1);
    }
    return graph_view(t->graph, t->inputs[0], view);
}

// Without sizes the parts are equal, except that with num_outputs the last may be smaller.
NodeId rule_split(Translator *t) {
    Integers sizes = translator_list_or_attribute(t, "split");
    int axis, parts = t->output_count;
    if (!translator_axis(t, attribute_integer(t, "axis", 0), t->x.shape.rank, &axis))
        return NO_NODE;
    int64_t length = t->x.shape.dims[axis], start = 0, even = divide_up((int)length, parts);
    bool may_be_uneven = operation_attribute(t->operation, "num_outputs");
    if (attribute_integer(t, "num_outputs", parts) != parts ||
        (sizes.count && sizes.count != (size_t)parts))
        return REFUSE(t, "its split or num_outputs disagrees with its %d outputs", parts);
    for (int i = 0; i < parts && start <= length; i++) {
        int64_t size = sizes.count     ? sizes.values[i]
                       : may_be_uneven ? MIN(even, length - start)
                                       : even;
        if (size < 0 || size > length)
            return REFUSE(t, "a part of %" PRId64 " does not fit the size %" PRId64, size, length);
        View view = view_whole(t->x.shape);
        view_slice(&view, axis, start, start + size, 1);
        t->outputs[i] = graph_view(t->graph, t->inputs[0], view);
        start += size;
    }
    return start == length
               ? t->outputs[0]
               : REFUSE(t, "its %d parts do not add up to the size %" PRId64, parts, length);
}

NodeId rule_concat(Translator *t) {
    int axis;
    if (!operation_attribute(t->operation, "axis"))
        return REFUSE(t, "needs the attribute 'axis'");
    return translator_axis(t, attribute_integer(t, "axis", 0), t->x.shape.rank, &axis)
               ? graph_concat(t->graph, axis, t->inputs, t->input_count)
               : NO_NODE;
}

// Its indices address `depth` axes from `axis` on.
static NodeId gather(Translator *t, Op op, int axis, int depth) {
    Graph *graph = t->graph;
    DataType type = graph_value(graph, t->inputs[1]).type;
    if (type != TYPE_INT32 && type != TYPE_INT64)
        return REFUSE(t, "its indices must be integers, not %s", type_names[type]);
    NodeId y = graph_add(graph, op, &(Attributes){.general.axis = axis}, t->inputs, 2);
    if (y == NO_NODE)
        return NO_NODE;
    Shape sizes = shape_tail(t->x.shape, axis);
    sizes.rank = depth;
    NodeId limits = constant_list(t, TYPE_INT32, sizes.dims, depth);
    translator_forbid(
        t, graph_binary(graph, FUNCTION_OUTSIDE, t->inputs[1], limits),
        phrase_format("an index is out of range for the size %s", shape_phrase(sizes).text).text);
    return y;
}

NodeId rule_gather(Translator *t) {
    int axis;
    return translator_axis(t, attribute_integer(t, "axis", 0), t->x.shape.rank, &axis)
               ? gather(t, OP_GATHER, axis, 1)
               : NO_NODE;
}

NodeId rule_gather_nd(Translator *t) {
    Shape indices = graph_shape(t->graph, t->inputs[1]);
    int64_t batches = attribute_integer(t, "batch_dims", 0);
    if (batches < 0 || batches >= indices.rank)
        return REFUSE(t, "batch_dims must be below the %d axes of its indices", indices.rank);
    return gather(t, OP_GATHER_ND, (int)batches, indices.dims[indices.rank - 1]);
}
