#include "search/space/export.h"

#include "nn/fold.h"
#include "search/space/lower.h"

#include <stdlib.h>

// Lowers and folds one network. The Scaling is left empty, because its values are parameters like
// any other, and come from the store.
static bool fold_arch(Graph *folded, const Arch *arch, const Store *store, Error *error) {
    Network network;
    *folded = (Graph){0};
    bool ok = lower(&network, arch, &(Scaling){0}, LOWER_PLAIN, error) &&
              graph_fold(folded, &network.graph, network.output, store, error);
    graph_free(&network.graph);
    return ok;
}

// Copies one network into the graph of the average, and returns its output. All networks share node
// 0, the input. A prefix such as "net2." keeps their parameters' names apart.
static NodeId add_member(Graph *graph, const Graph *member, int number) {
    NodeId *ids = NEW(NodeId, member->count), last = NO_NODE;
    for (NodeId id = 1; id < member->count; id++) {
        Node node = member->nodes[id];
        Phrase name = phrase_format("net%d.%s", number, node.name ?: "");
        node.name = node.name ? name.text : NULL;
        last = ids[id] = graph_copy_node(graph, &node, ids);
    }
    free(ids);
    return last;
}

bool export_graph(Graph *graph, const Arch *const *archs, const Store *stores, int count,
                  Error *error) {
    if (count == 1)
        return fold_arch(graph, archs[0], stores, error);
    *graph = (Graph){0};
    graph_input(graph, "input", shape_join(SHAPE(1), archs[0]->input));
    NodeId sum = NO_NODE;
    for (int i = 0; i < count; i++) {
        Graph member;
        bool ok = fold_arch(&member, archs[i], stores ? &stores[i] : NULL, error);
        NodeId output = ok ? add_member(graph, &member, i + 1) : NO_NODE;
        graph_free(&member);
        if (!ok)
            return false;
        sum = i == 0 ? output : GRAPH_ADD(graph, OP_ADD, NULL, sum, output);
    }
    NodeId share = graph_parameter(graph, "share", SHAPE(1), GROUP_STATISTICS,
                                   (Initial){.values = &(float){1 / (float)count}});
    GRAPH_ADD(graph, OP_MUL, NULL, sum, share);
    return graph_check(graph, error);
}
