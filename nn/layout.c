#include "nn/layout.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    LaidOut *result;
    NodeId *converted; // by node: its copy in the other layout, or 0 while it has none
} Assigner;

static bool layouts_coincide(Shape shape) {
    return shape.rank < 3 || shape.dims[1] == 1 || shape_positions(shape) == 1;
}

static NodeId in_layout(Assigner *assigner, NodeId id, Layout layout) {
    LaidOut *result = assigner->result;
    if (result->layouts[id] == layout || layouts_coincide(result->graph.nodes[id].shape))
        return id;
    if (!assigner->converted[id]) {
        assigner->converted[id] = GRAPH_ADD(&result->graph, OP_RELAYOUT, NULL, id);
        result->layouts[assigner->converted[id]] = layout;
    }
    return assigner->converted[id];
}

// True if an input spans the whole output of an elementwise node, not being broadcast.
static bool spans(const Graph *source, const Node *node, int input) {
    return shape_equal(source->nodes[node->inputs[input]].shape, node->shape);
}

// A transpose reads its input in either layout. If the input's innermost axis becomes the channel
// axis, the output is channels-last, so that the kernel copies contiguous runs.
static NodeId add_transpose(LaidOut *result, const Node *node) {
    NodeId x = result->ids[node->inputs[0]];
    int innermost = result->layouts[x] == LAYOUT_CHANNELS_LAST ? 1 : node->shape.rank - 1;
    result->graph.label = node->name;
    NodeId id = GRAPH_ADD(&result->graph, OP_TRANSPOSE, &node->attributes, x);
    if (id != NO_NODE && node->shape.rank > 2 &&
        node->attributes.transpose.permutation[1] == innermost &&
        result->graph.nodes[x].op != OP_PARAMETER)
        result->layouts[id] = LAYOUT_CHANNELS_LAST;
    return id;
}

static NodeId add_computed(Assigner *assigner, const Graph *source, const Node *node) {
    LaidOut *result = assigner->result;
    LayoutRule rule = op_info(node->op)->layout;
    Layout layout = rule == WANTS_CHANNELS_LAST ? LAYOUT_CHANNELS_LAST : LAYOUT_PLAIN;
    NodeId inputs[MAX_INPUTS];
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = result->ids[node->inputs[i]];
        if (rule == WANTS_ONE_LAYOUT && spans(source, node, i) &&
            result->layouts[inputs[i]] == LAYOUT_CHANNELS_LAST)
            layout = LAYOUT_CHANNELS_LAST;
    }
    for (int i = 0; i < node->input_count; i++) {
        bool follows = rule == WANTS_ONE_LAYOUT ? spans(source, node, i) : i == 0;
        inputs[i] = in_layout(assigner, inputs[i], follows ? layout : LAYOUT_PLAIN);
    }
    result->graph.label = node->name;
    NodeId id = graph_add(&result->graph, node->op, &node->attributes, inputs, node->input_count);
    if (id != NO_NODE)
        result->layouts[id] = layout;
    return id;
}

// The two chains of a cell often begin by pooling the same tensor, which need be done only once.
// Returns an earlier node that equals this pool, or NO_NODE. Outputs must keep their own gradients.
static NodeId find_same_pool(const LaidOut *result, const Graph *source, NodeId id,
                             const NodeId *outputs) {
    const Node *node = &source->nodes[id];
    if ((node->op != OP_AVERAGE_POOL && node->op != OP_MAX_POOL) || result->output_count > 1 ||
        id == outputs[0])
        return NO_NODE;
    for (NodeId earlier = node->inputs[0] + 1; earlier < id; earlier++) {
        const Node *other = &source->nodes[earlier];
        if (other->op == node->op && other->inputs[0] == node->inputs[0] &&
            result->ids[earlier] != NO_NODE &&
            memcmp(&other->attributes.pool, &node->attributes.pool, sizeof(PoolAttributes)) == 0)
            return earlier;
    }
    return NO_NODE;
}

static NodeId add_leaf(Graph *graph, const Node *node, int batch) {
    if (node->op == OP_PARAMETER)
        return graph_parameter(graph, node->name, node->shape, node->group, (Initial){0});
    if (node->op == OP_CONSTANT || !batch)
        return graph_copy_node(graph, node, NULL);
    Shape shape = node->shape;
    shape.dims[0] = batch;
    return graph_input(graph, node->name, shape);
}

bool layout_assign(LaidOut *result, const Graph *source, const NodeId *outputs, int output_count,
                   int batch, Error *error) {
    *result = (LaidOut){.outputs = NEW(NodeId, output_count), .output_count = output_count};
    if (!graph_check(source, error))
        return false;
    int most_nodes = 2 * source->count;
    result->layouts = NEW(Layout, most_nodes);
    result->ids = NEW(NodeId, source->count);
    Assigner assigner = {result, NEW(NodeId, most_nodes)};
    int *uses = graph_count_uses_of(source, outputs, output_count);
    for (NodeId id = 0; id < source->count && !result->graph.failed; id++) {
        const Node *node = &source->nodes[id];
        NodeId same = find_same_pool(result, source, id, outputs);
        if (!uses[id])
            result->ids[id] = NO_NODE;
        else if (same != NO_NODE)
            result->ids[id] = result->ids[same];
        else if (node->op == OP_TRANSPOSE)
            result->ids[id] = add_transpose(result, node);
        else if (op_info(node->op))
            result->ids[id] = add_computed(&assigner, source, node);
        else
            result->ids[id] = add_leaf(&result->graph, node, batch);
    }
    result->graph.label = NULL;
    for (int i = 0; i < output_count && !result->graph.failed; i++)
        result->outputs[i] = in_layout(&assigner, result->ids[outputs[i]], LAYOUT_PLAIN);
    free(uses);
    free(assigner.converted);
    return graph_check(&result->graph, error);
}

void layout_free(LaidOut *laid_out) {
    graph_free(&laid_out->graph);
    free(laid_out->layouts);
    free(laid_out->ids);
    free(laid_out->outputs);
}
