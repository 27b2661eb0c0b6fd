#include "search/firmware/quantize.h"

#include "base/numbers.h"

#include <stdlib.h>

// Sums of more terms than this could overflow 32 bits.
enum { MOST_TERMS = 60000 };

static bool is_pool(Op op) {
    return op == OP_MAX_POOL || op == OP_AVERAGE_POOL;
}

static bool holds_codes(const Coding *coding) {
    return coding->is_integer && coding->as == CODED_VALUES;
}

static bool has_integer_form(const Graph *graph, const Node *layer, const Coding *codings) {
    const Node *weight = &graph->nodes[layer->inputs[1]];
    return weight->op == OP_PARAMETER &&
           (weight->group == GROUP_WEIGHTS || holds_codes(&codings[layer->inputs[0]])) &&
           shape_count(weight->shape) / layer->shape.dims[1] <= MOST_TERMS;
}

// True for the scaled input, if no view reads it. It can then be quantised as it is read.
static bool is_plain_input(const Graph *graph, NodeId id, const Coding *codings) {
    const Node *node = &graph->nodes[id];
    if (node->op != OP_MUL || graph->nodes[node->inputs[0]].op != OP_SUB ||
        graph->nodes[node->inputs[0]].inputs[0] != 0)
        return false;
    for (const Node *reader = node; reader < graph->nodes + graph->count; reader++)
        for (int i = 0; i < reader->input_count; i++)
            if (reader->inputs[i] == id && !is_pool(reader->op) &&
                !(reader->op == OP_CONV && has_integer_form(graph, reader, codings)))
                return false;
    return true;
}

static bool reads_codes(const Graph *graph, const Node *node, const Coding *codings) {
    NodeId x = node->inputs[0];
    if (node->op == OP_CONV || node->op == OP_GEMM)
        return has_integer_form(graph, node, codings);
    if (is_pool(node->op))
        return shape_positions(graph_shape(graph, x)) / shape_positions(node->shape) <=
                   MOST_TERMS &&
               (holds_codes(&codings[x]) || is_plain_input(graph, x, codings));
    if (node->op == OP_ADD) {
        const Node *a = &graph->nodes[x], *b = &graph->nodes[node->inputs[1]];
        return op_info(a->op) && op_info(b->op) && shape_equal(a->shape, b->shape) &&
               (holds_codes(&codings[x]) || holds_codes(&codings[node->inputs[1]]));
    }
    return (node->op == OP_ACTIVATION || node->op == OP_BATCH_NORM || node->op == OP_FLATTEN) &&
           holds_codes(&codings[x]);
}

static void plan_parameters(Graph *graph, const Node *layer, Coding *codings) {
    for (int i = 1; i < layer->input_count; i++)
        codings[layer->inputs[i]] =
            (Coding){.as = i == 1 ? CODED_WEIGHTS : CODED_BIAS,
                     .axis = i == 1 && layer->op == OP_GEMM,
                     .scales = POOL_NEW(&graph->pool, float, layer->shape.dims[1])};
}

Coding *quantize_plan(Graph *graph) {
    Coding *codings = POOL_NEW(&graph->pool, Coding, graph->count);
    int *uses = graph_count_uses(graph, graph->count - 1);
    for (NodeId id = 0; id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        if (!op_info(node->op) || !reads_codes(graph, node, codings))
            continue;
        codings[id] = (Coding){node->op == OP_GEMM ? CODED_NOT : CODED_VALUES, .is_integer = true};
        NodeId x = node->inputs[0];
        Op before = graph->nodes[x].op;
        bool is_fused = node->op == OP_ACTIVATION &&
                        node->attributes.activation == ACTIVATION_RELU && uses[x] == 1 &&
                        (before == OP_CONV || before == OP_ADD || before == OP_BATCH_NORM);
        codings[x].as = is_fused ? CODED_NOT : CODED_VALUES;
        if (node->op == OP_ADD)
            codings[node->inputs[1]].as = CODED_VALUES;
        else if (node->op == OP_CONV || node->op == OP_GEMM)
            plan_parameters(graph, node, codings);
    }
    free(uses);
    return codings;
}
