// Operators that reshape, slice, repeat, pad or join tensors without arithmetic.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <inttypes.h>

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
    if (!translator_shape(t, (Integers){sizes, given.count}, &shape))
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
    Integers axes = translator_list(t, 1);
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
    Integers axes = translator_list(t, 1);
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
    if (!translator_shape(t, translator_list(t, 1), &shape))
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
    Integers sizes = translator_list(t, 1);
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
        t->outputs[i] = graph_slice(t->graph, t->inputs[0], axis, start, start + size, 1);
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

NodeId rule_tile(Translator *t) {
    Integers repeats = translator_list(t, 1);
    Shape shape = t->x.shape, counts;
    if (repeats.count != (size_t)shape.rank)
        return REFUSE(t, "needs a number of repeats for each of its %d axes", shape.rank);
    if (!translator_shape(t, repeats, &counts))
        return NO_NODE;
    NodeId y = t->inputs[0];
    for (int axis = 0; axis < shape.rank && y != NO_NODE; axis++) {
        if (counts.dims[axis] == 1)
            continue;
        int run = (int)shape_count_from(shape, axis),
            rows = run ? (int)shape_count(shape) / run : 0;
        int64_t size = (int64_t)shape.dims[axis] * counts.dims[axis];
        if (size > INT_MAX)
            return REFUSE(t, "the result has more than 2^31 values");
        shape.dims[axis] = (int)size;
        View copies = {SHAPE(rows, counts.dims[axis], run), .strides = {run, 0, 1}};
        y = graph_reshape(t->graph, graph_view(t->graph, y, copies), shape);
    }
    return y;
}

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } PadMode;

// The place in an axis of `size` values from which each padded place is copied.
static NodeId pad_sources(Translator *t, PadMode mode, int size, int before, int after) {
    Graph *graph = t->graph;
    NodeId at = translator_count(t, before + size + after);
    at = graph_binary_scalar(graph, FUNCTION_SUB, at, before);
    if (mode == PAD_WRAP)
        return graph_binary_scalar(graph, FUNCTION_MOD, at, size);
    if (mode == PAD_REFLECT && size > 1) { // a triangular wave
        at = graph_binary_scalar(graph, FUNCTION_ADD, at, size - 1);
        at = graph_binary_scalar(graph, FUNCTION_MOD, at, 2.0 * (size - 1));
        at = graph_binary_scalar(graph, FUNCTION_SUB, at, size - 1);
        return graph_unary(graph, FUNCTION_ABS, 0, 0, at);
    }
    at = graph_binary_scalar(graph, FUNCTION_MAX, at, 0);
    return graph_binary_scalar(graph, FUNCTION_MIN, at, size - 1);
}

// Negative pads remove values, before the others add any. Where they remove more than there are,
// the rest comes off a constant margin at the other end.
static NodeId pad_axis(Translator *t, NodeId x, int axis, int64_t before, int64_t after) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    PadMode mode = attribute_choice(t, "mode", modes);
    int64_t size = t->x.shape.dims[axis];
    if (MIN(before, after) < -INT_MAX || MAX(before, after) > INT_MAX ||
        size + before + after < 0 || size + MAX(before, 0) + MAX(after, 0) > INT_MAX)
        return REFUSE(t, "pads of %" PRId64 " and %" PRId64 " do not suit the size %" PRId64,
                      before, after, size);
    if (before < 0 || after < 0)
        x = graph_slice(t->graph, x, axis, MAX(-before, 0), MAX(size + MIN(after, 0), 0), 1);
    int kept = graph_shape(t->graph, x).dims[axis];
    int first = (int)MAX(before + MIN(size + after, 0), 0);
    int last = (int)MAX(after + MIN(size + before, 0), 0);
    if (!first && !last)
        return x;
    if (mode == PAD_CONSTANT)
        return graph_pad(t->graph, x, axis, first, last, translator_scalar(t, 2, t->x.type, 0));
    return kept ? graph_gather(t->graph, x, axis, pad_sources(t, mode, kept, first, last))
                : REFUSE(t, "the mode '%s' cannot pad an empty axis", modes[mode]);
}

NodeId rule_pad(Translator *t) {
    Integers pads = translator_list(t, 1);
    int axes[MAX_RANK], count = translator_axis_list(t, translator_list(t, 3), axes);
    if (pads.count != 2 * (size_t)count)
        return REFUSE(t, "needs %d pads, not %zu", 2 * count, pads.count);
    NodeId y = t->inputs[0];
    for (int i = 0; i < count; i++)
        y = pad_axis(t, y, axes[i], pads.values[i], pads.values[count + i]);
    return y;
}

// The variant is true for SpaceToDepth, the inverse of DepthToSpace. Both split a tensor into six
// axes, of which the spatial side has [cases, channels, rows, block, columns, block].
NodeId rule_blocks(Translator *t) {
    static const int to_space[][MAX_RANK] = {{0, 3, 4, 1, 5, 2}, {0, 1, 4, 2, 5, 3}};
    const int *order = to_space[attribute_choice(t, "mode", (const char *[]){"DCR", "CRD", NULL})];
    int64_t given = attribute_integer(t, "blocksize", 0);
    const int *x = t->x.shape.dims, block = given > 0 && given < 1 << 15 ? (int)given : 0;
    bool to_depth = t->schema->variant;
    if (t->x.shape.rank != 4 || !block ||
        (to_depth ? x[2] % block || x[3] % block : x[1] % (block * block)))
        return REFUSE(t, "a blocksize of %" PRId64 " does not suit the shape %s", given,
                      shape_phrase(t->x.shape).text);
    Shape space = to_depth ? SHAPE(x[0], x[1], x[2] / block, block, x[3] / block, block)
                           : SHAPE(x[0], x[1] / (block * block), x[2], block, x[3], block);
    Shape depth = space;
    int inverse[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) {
        depth.dims[order[axis]] = space.dims[axis];
        inverse[order[axis]] = axis;
    }
    NodeId y = graph_reshape(t->graph, t->inputs[0], to_depth ? space : depth);
    if ((y = graph_transpose(t->graph, y, to_depth ? inverse : order)) == NO_NODE)
        return NO_NODE;
    return graph_reshape(t->graph, y,
                         to_depth ? SHAPE(x[0], x[1] * block * block, space.dims[2], space.dims[4])
                                  : SHAPE(x[0], space.dims[1], x[2] * block, x[3] * block));
}
