// Operators that pick or replace elements by their indices, or that yield indices.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

// The sizes of `depth` axes of x from `axis` on, as a constant. A run fails if the indices in the
// second input exceed them.
static NodeId check_indices(Translator *t, int axis, int depth) {
    DataType type = graph_value(t->graph, t->inputs[1]).type;
    if (type != TYPE_INT32 && type != TYPE_INT64)
        return REFUSE(t, "its indices must be integers, not %s", type_names[type]);
    Shape sizes = shape_tail(t->x.shape, axis);
    sizes.rank = depth;
    NodeId limits = translator_constants(t, TYPE_INT32, sizes.dims, depth);
    translator_forbid(
        t, graph_binary(t->graph, FUNCTION_OUTSIDE, t->inputs[1], limits),
        phrase_format("an index is out of range for the size %s", shape_phrase(sizes).text).text);
    return limits;
}

// Its indices address `depth` axes from `axis` on.
static NodeId gather(Translator *t, Op op, int axis, int depth) {
    NodeId y = graph_add(t->graph, op, &(Attributes){.general.axis = axis}, t->inputs, 2);
    return y == NO_NODE || check_indices(t, axis, depth) == NO_NODE ? NO_NODE : y;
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

// The row-major place in x of each element that has its own coordinates, except that along `axis`
// it has the value in `indices`.
static NodeId element_places(Translator *t, NodeId indices, int axis) {
    Graph *graph = t->graph;
    Shape shape = graph_shape(graph, indices);
    NodeId places = graph_scalar(graph, TYPE_INT64, 0);
    for (int i = 0; i < shape.rank; i++) {
        NodeId at = i == axis
                        ? indices
                        : graph_along(graph, translator_count(t, shape.dims[i]), i, shape.rank);
        places = graph_binary_scalar(graph, FUNCTION_MUL, places, t->x.shape.dims[i]);
        places = graph_binary(graph, FUNCTION_ADD, places, at);
    }
    return places;
}

static NodeId pick(Translator *t, NodeId places) {
    NodeId all = graph_reshape(t->graph, t->inputs[0], SHAPE((int)shape_count(t->x.shape)));
    return graph_gather(t->graph, all, 0, places);
}

// The places that the second input of GatherElements or ScatterElements names.
static NodeId given_places(Translator *t) {
    Shape indices = graph_shape(t->graph, t->inputs[1]), x = t->x.shape;
    int axis;
    if (!translator_axis(t, attribute_integer(t, "axis", 0), x.rank, &axis))
        return NO_NODE;
    bool fits = indices.rank == x.rank;
    for (int i = 0; i < x.rank; i++)
        fits = fits && (i == axis || indices.dims[i] <= x.dims[i]);
    if (!fits)
        return REFUSE(t, "indices of the shape %s do not suit the shape %s",
                      shape_phrase(indices).text, shape_phrase(x).text);
    NodeId size = check_indices(t, axis, 1);
    return element_places(t, graph_binary(t->graph, FUNCTION_MOD, t->inputs[1], size), axis);
}

NodeId rule_gather_elements(Translator *t) {
    return pick(t, given_places(t));
}

// `shape` is the one that the updates must have.
static NodeId scatter(Translator *t, NodeId places, Shape shape) {
    static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};
    static const Function functions[] = {FUNCTION_REPLACE, FUNCTION_ADD, FUNCTION_MUL, FUNCTION_MAX,
                                         FUNCTION_MIN};
    Value updates = graph_value(t->graph, t->inputs[2]), expected = {t->x.type, shape};
    if (!value_alike(updates, expected))
        return REFUSE(t, "its updates must be %s, not %s", value_phrase(expected).text,
                      value_phrase(updates).text);
    Attributes attributes = {.general.function =
                                 functions[attribute_choice(t, "reduction", reductions)]};
    return GRAPH_ADD(t->graph, OP_SCATTER, &attributes, t->inputs[0], places, t->inputs[2]);
}

NodeId rule_scatter_elements(Translator *t) {
    return scatter(t, given_places(t), graph_shape(t->graph, t->inputs[1]));
}

// It replaces what GatherND would pick, so that finds the places among the numbers 0, 1, ...
NodeId rule_scatter_nd(Translator *t) {
    Graph *graph = t->graph;
    Shape indices = graph_shape(graph, t->inputs[1]);
    NodeId all =
        graph_reshape(graph, translator_count(t, (int)shape_count(t->x.shape)), t->x.shape);
    NodeId places = GRAPH_ADD(graph, OP_GATHER_ND, NULL, all, t->inputs[1]);
    if (places == NO_NODE || check_indices(t, 0, indices.dims[indices.rank - 1]) == NO_NODE)
        return NO_NODE;
    return scatter(t, places, graph_shape(graph, places));
}

// Step i of a sequence of length n comes from step n − 1 − i, and later steps stay.
NodeId rule_reverse_sequence(Translator *t) {
    Graph *graph = t->graph;
    int64_t batch = attribute_integer(t, "batch_axis", 1);
    int64_t time = attribute_integer(t, "time_axis", 0);
    Shape x = t->x.shape;
    if (x.rank < 2 || (batch != 0 && batch != 1) || time != 1 - batch)
        return REFUSE(t, "its first two axes must be the batch_axis and the time_axis");
    Value given = graph_value(graph, t->inputs[1]), expected = {TYPE_INT64, SHAPE(x.dims[batch])};
    if (!value_alike(given, expected))
        return REFUSE(t, "its lengths must be %s, not %s", value_phrase(expected).text,
                      value_phrase(given).text);
    NodeId lengths = graph_along(graph, t->inputs[1], (int)batch, x.rank);
    NodeId within = graph_binary_scalar(graph, FUNCTION_MOD, lengths, x.dims[time] + 1.0);
    NodeId is_valid = graph_binary(graph, FUNCTION_EQUAL, lengths, within);
    translator_forbid(t, graph_unary(graph, FUNCTION_NOT, 0, 0, is_valid),
                      "a length is negative or exceeds the number of steps");
    NodeId steps = graph_along(graph, translator_count(t, x.dims[time]), (int)time, x.rank);
    NodeId last = graph_binary_scalar(graph, FUNCTION_SUB, within, 1);
    NodeId mirrored = graph_binary(graph, FUNCTION_SUB, last, steps);
    NodeId stays = graph_binary_scalar(graph, FUNCTION_LESS, mirrored, 0);
    NodeId sources = graph_where(graph, stays, steps, mirrored);
    sources = graph_view(graph, sources, view_broadcast(graph_shape(graph, sources), x));
    return pick(t, element_places(t, sources, (int)time));
}

// The indices of the `count` largest or smallest values along an axis. Of equals, the first wins.
static NodeId rank_along(Graph *graph, NodeId x, int axis, bool descending, int count) {
    int last = MAX(graph_shape(graph, x).rank - 1, 0);
    x = graph_move_axis(graph, x, axis, last);
    NodeId order = GRAPH_ADD(graph, OP_ARGSORT, &(Attributes){.general.descending = descending}, x);
    return graph_move_axis(graph, graph_slice(graph, order, last, 0, count, 1), last, axis);
}

// The variant is true for ArgMax.
NodeId rule_arg_extreme(Translator *t) {
    Graph *graph = t->graph;
    bool reduced[MAX_RANK] = {0}, prefers_last = attribute_integer(t, "select_last_index", 0);
    int axis;
    if (!translator_axis(t, attribute_integer(t, "axis", 0), t->x.shape.rank, &axis))
        return NO_NODE;
    if (!t->x.shape.dims[axis])
        return REFUSE(t, "its axis is empty");
    NodeId x =
        prefers_last ? graph_slice(graph, t->inputs[0], axis, -1, INT64_MIN, -1) : t->inputs[0];
    NodeId y = rank_along(graph, x, axis, t->schema->variant, 1);
    if (prefers_last)
        y = graph_binary(graph, FUNCTION_SUB,
                         graph_scalar(graph, TYPE_INT64, t->x.shape.dims[axis] - 1), y);
    reduced[axis] = true;
    return drop_reduced_axes(t, y, reduced);
}

NodeId rule_top_k(Translator *t) {
    Integers k = translator_list(t, 1);
    int axis;
    if (!translator_axis(t, attribute_integer(t, "axis", -1), t->x.shape.rank, &axis))
        return NO_NODE;
    if (k.count != 1 || k.values[0] < 0 || k.values[0] > t->x.shape.dims[axis])
        return REFUSE(t, "its k must be one number from 0 to %d", t->x.shape.dims[axis]);
    NodeId indices = rank_along(t->graph, t->inputs[0], axis, attribute_integer(t, "largest", 1),
                                (int)k.values[0]);
    if (t->output_count > 1)
        t->outputs[1] = indices;
    return pick(t, element_places(t, indices, axis));
}

// The result is [axes, count], so x's values decide its shape.
NodeId rule_non_zero(Translator *t) {
    Graph *graph = t->graph;
    Shape x = t->x.shape;
    NodeId truths = graph_cast(graph, t->inputs[0], TYPE_BOOL);
    truths =
        graph_cast(graph, graph_reshape(graph, truths, SHAPE((int)shape_count(x))), TYPE_INT64);
    int count = (int)translator_number(t, graph_reduce_from(graph, REDUCE_SUM, truths, 0), 0);
    int strides[MAX_RANK];
    for (int axis = 0; axis < x.rank; axis++)
        strides[axis] = (int)shape_count_from(x, axis + 1);
    NodeId y = rank_along(graph, truths, 0, true, count);
    y = graph_binary(
        graph, FUNCTION_DIV, y,
        graph_along(graph, translator_constants(t, TYPE_INT32, strides, x.rank), 0, 2));
    return graph_binary(
        graph, FUNCTION_MOD, y,
        graph_along(graph, translator_constants(t, TYPE_INT32, x.dims, x.rank), 0, 2));
}

// Its inputs are the indices, the number of classes, and the values for off and on.
NodeId rule_one_hot(Translator *t) {
    Graph *graph = t->graph;
    double depth = translator_number(t, t->inputs[1], 1);
    int axis, rank = t->x.shape.rank;
    if (!(depth >= 1 && depth <= INT_MAX) ||
        !shape_equal(graph_shape(graph, t->inputs[2]), SHAPE(2)))
        return REFUSE(t, "needs a positive depth and two values");
    if (rank == MAX_RANK)
        return REFUSE(t, "the result has more than %d axes", MAX_RANK);
    if (!translator_axis(t, attribute_integer(t, "axis", -1), rank + 1, &axis))
        return NO_NODE;
    NodeId indices = graph_reshape(graph, graph_cast(graph, t->inputs[0], TYPE_INT64),
                                   shape_join(t->x.shape, SHAPE(1)));
    NodeId is_negative = graph_binary_scalar(graph, FUNCTION_LESS, indices, 0);
    indices = graph_where(graph, is_negative,
                          graph_binary_scalar(graph, FUNCTION_ADD, indices, depth), indices);
    NodeId is_on = graph_binary(graph, FUNCTION_EQUAL, indices, translator_count(t, (int)depth));
    return graph_gather(graph, t->inputs[2], 0, graph_move_axis(graph, is_on, rank, axis));
}

NodeId rule_triangle(Translator *t) {
    Graph *graph = t->graph;
    Shape x = t->x.shape;
    if (x.rank < 2)
        return REFUSE(t, "needs matrices, not the shape %s", shape_phrase(x).text);
    Function side =
        attribute_integer(t, "upper", 1) ? FUNCTION_GREATER_OR_EQUAL : FUNCTION_LESS_OR_EQUAL;
    NodeId diagonals = diagonal_numbers(t, x.dims[x.rank - 2], x.dims[x.rank - 1]);
    NodeId kept = graph_binary(graph, side, diagonals, translator_scalar(t, 1, TYPE_INT64, 0));
    return graph_where(graph, kept, t->inputs[0], graph_scalar(graph, t->x.type, 0));
}
