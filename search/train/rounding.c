#include "search/train/rounding.h"

#include <stdlib.h>

static bool is_learned_layer(const Graph *graph, const Node *node) {
    return (node->op == OP_TAP_CONV || node->op == OP_GEMM) &&
           graph->nodes[node->inputs[1]].group == GROUP_WEIGHTS;
}

static NodeId add_round(Graph *graph, NodeId x, int channels) {
    return GRAPH_ADD(graph, OP_ROUND, &(Attributes){.rounding = {channels}}, x);
}

NodeId rounding_add(Graph *graph, NodeId loss) {
    NodeId *copies = NEW(NodeId, loss + 1), copy = NO_NODE;
    for (NodeId id = 0; id <= loss; id++) {
        Node node = graph->nodes[id];
        bool rounds = is_learned_layer(graph, &node);
        for (int i = 0; i < node.input_count; i++)
            node.inputs[i] = copies[node.inputs[i]];
        if (rounds) {
            node.inputs[0] = add_round(graph, node.inputs[0], 0);
            node.inputs[1] = add_round(graph, node.inputs[1], node.shape.dims[1]);
        }
        copy = copies[id] = op_info(node.op) ? graph_add(graph, node.op, &node.attributes,
                                                         node.inputs, node.input_count)
                                             : id;
    }
    free(copies);
    return copy;
}
