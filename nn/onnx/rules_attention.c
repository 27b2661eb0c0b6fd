// Scaled dot-product attention: softmax(Q·Kᵀ·scale + mask)·V, for each case and head.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, LENGTHS };
enum { CASES, HEADS, STEPS, WIDTH }; // the axes of Q, K and V

// Gives an input as [cases, heads, steps, width], after any earlier steps. It may have come as
// [cases, steps, heads · width].
static NodeId split_heads(Translator *t, int input) {
    Graph *graph = t->graph;
    NodeId x = t->inputs[input];
    NodeId past = input == QUERY ? NO_NODE : translator_input(t, PAST_KEY + input - KEY);
    Shape shape = graph_shape(graph, x);
    int64_t heads = attribute_integer(t, input == QUERY ? "q_num_heads" : "kv_num_heads", 0);
    if (shape.rank == 3 && heads > 0 && heads <= shape.dims[2] && shape.dims[2] % heads == 0) {
        shape = SHAPE(shape.dims[0], shape.dims[1], (int)heads, shape.dims[2] / (int)heads);
        x = graph_move_axis(graph, graph_reshape(graph, x, shape), STEPS, HEADS);
    } else if (shape.rank != 4) {
        return REFUSE(t, "cannot split the shape %s into heads", shape_phrase(shape).text);
    }
    if (past != NO_NODE && graph_value(graph, past).type != t->x.type)
        return REFUSE(t, "its past keys and values must be %s", type_names[t->x.type]);
    return past == NO_NODE ? x : graph_concat(graph, STEPS, (NodeId[]){past, x}, 2);
}

// a·b or a·bᵀ, where neighbouring heads of a share one head of b.
static NodeId multiply_heads(Graph *graph, NodeId a, NodeId b, bool transposed) {
    Shape shape = graph_shape(graph, a);
    int shared = graph_shape(graph, b).dims[HEADS];
    if (graph->failed)
        return NO_NODE;
    int rows = shape.dims[HEADS] / shared * shape.dims[STEPS];
    a = graph_reshape(graph, a, SHAPE(shape.dims[CASES], shared, rows, shape.dims[WIDTH]));
    NodeId y =
        GRAPH_ADD(graph, OP_MATMUL, &(Attributes){.general.transposed[1] = transposed}, a, b);
    shape.dims[WIDTH] = graph_shape(graph, y).dims[WIDTH];
    return graph_reshape(graph, y, shape);
}

static NodeId keep_where(Translator *t, NodeId scores, NodeId kept) {
    return graph_where(t->graph, kept, scores, graph_scalar(t->graph, t->x.type, -INFINITY));
}

// A mask that is too short hides the remaining keys.
static NodeId apply_mask(Translator *t, NodeId scores, int keys) {
    Graph *graph = t->graph;
    NodeId mask = translator_input(t, MASK);
    Value given = graph_value(graph, mask);
    if (mask == NO_NODE)
        return scores;
    if (given.type == TYPE_BOOL)
        mask = keep_where(t, graph_scalar(graph, t->x.type, 0), mask);
    int last = given.shape.rank - 1;
    mask = graph_cast(graph, mask, t->x.type);
    if (last >= 0 && given.shape.dims[last] < keys && given.shape.dims[last] != 1)
        mask = graph_pad(graph, mask, last, 0, keys - given.shape.dims[last],
                         graph_scalar(graph, t->x.type, -INFINITY));
    return graph_binary(graph, FUNCTION_ADD, scores, mask);
}

// Hides the keys beyond a case's length, and those too far ahead of a query or behind it. The first
// query stands after the past keys, or with lengths so that the last stands at the last key.
static NodeId limit_keys(Translator *t, NodeId scores, int queries, int keys) {
    Graph *graph = t->graph;
    NodeId lengths = translator_input(t, LENGTHS);
    int past = graph_shape(graph, translator_input(t, PAST_KEY)).dims[STEPS];
    NodeId first = graph_scalar(graph, TYPE_INT64, past);
    if (lengths != NO_NODE) {
        lengths = graph_along(graph, graph_cast(graph, lengths, TYPE_INT64), CASES, 4);
        first = graph_binary_scalar(graph, FUNCTION_SUB, lengths, queries);
        scores = keep_where(t, scores,
                            graph_binary(graph, FUNCTION_LESS, translator_count(t, keys), lengths));
    }
    NodeId ahead = graph_binary(graph, FUNCTION_SUB, diagonal_numbers(t, queries, keys), first);
    double left = attribute_real(t, "left_window_size", -1);
    double right =
        attribute_integer(t, "is_causal", 0) ? 0 : attribute_real(t, "right_window_size", -1);
    if (right >= 0)
        scores =
            keep_where(t, scores, graph_binary_scalar(graph, FUNCTION_LESS_OR_EQUAL, ahead, right));
    if (left >= 0)
        scores = keep_where(t, scores,
                            graph_binary_scalar(graph, FUNCTION_GREATER_OR_EQUAL, ahead, -left));
    return scores;
}

// A query that may see no key gets zeros, where a softmax would give NaN.
static NodeId weigh_keys(Translator *t, NodeId scores) {
    Graph *graph = t->graph;
    NodeId best = graph_reduce_from(graph, REDUCE_MAX, scores, WIDTH);
    NodeId is_blind = graph_binary_scalar(graph, FUNCTION_EQUAL, best, -INFINITY);
    NodeId zero = graph_scalar(graph, t->x.type, 0);
    NodeId weights = softmax_over(graph, graph_where(graph, is_blind, zero, scores), WIDTH, WIDTH);
    return graph_where(graph, is_blind, zero, weights);
}

// The further outputs are all the keys, all the values, and one stage of the scores.
NodeId rule_attention(Translator *t) {
    Graph *graph = t->graph;
    NodeId q = split_heads(t, QUERY), k = split_heads(t, KEY), v = split_heads(t, VALUE);
    Shape queries = graph_shape(graph, q), keys = graph_shape(graph, k),
          values = graph_shape(graph, v);
    int64_t stage = attribute_integer(t, "qk_matmul_output_mode", 0);
    if (!keys.dims[HEADS] || queries.dims[HEADS] % keys.dims[HEADS] ||
        queries.dims[CASES] != keys.dims[CASES] ||
        memcmp(keys.dims, values.dims, WIDTH * sizeof(int)) != 0)
        return REFUSE(t, "queries of %s, keys of %s and values of %s do not suit each other",
                      shape_phrase(queries).text, shape_phrase(keys).text,
                      shape_phrase(values).text);
    if (stage < 0 || stage > 3)
        return REFUSE(t, "its qk_matmul_output_mode must be from 0 to 3");
    double scale = attribute_real(t, "scale", 1 / sqrtf((float)queries.dims[WIDTH]));
    double cap = attribute_real(t, "softcap", 0);
    NodeId stages[4];
    stages[0] = stages[1] =
        multiply_heads(graph, graph_binary_scalar(graph, FUNCTION_MUL, q, scale), k, true);
    if (cap) {
        NodeId scaled = graph_binary_scalar(graph, FUNCTION_DIV, stages[0], cap);
        stages[1] = graph_binary_scalar(graph, FUNCTION_MUL,
                                        graph_unary(graph, FUNCTION_TANH, 0, 0, scaled), cap);
    }
    stages[2] = limit_keys(t, apply_mask(t, stages[1], keys.dims[STEPS]), queries.dims[STEPS],
                           keys.dims[STEPS]);
    stages[3] = weigh_keys(t, translator_expect_shape(t, stages[2], graph_shape(graph, stages[0])));
    for (int i = 1; i < t->output_count; i++)
        t->outputs[i] = i == KEY ? k : i == VALUE ? v : stages[stage];
    NodeId y = multiply_heads(graph, stages[3], v, false);
    if (t->x.shape.rank == 4 || y == NO_NODE)
        return y;
    return graph_reshape(
        graph, graph_move_axis(graph, y, HEADS, STEPS),
        SHAPE(queries.dims[CASES], queries.dims[STEPS], queries.dims[HEADS] * values.dims[WIDTH]));
}
