#include "search/space/cost.h"

#include "search/space/export.h"
#include "search/space/placement.h"

#include <stdlib.h>

Cost cost_of_graph(const Graph *graph) {
    Placement placement = placement_of(graph);
    free(placement.places);
    size_t inputs = shape_count(graph_shape(graph, 0));
    size_t outputs = shape_count(graph_shape(graph, graph->count - 1));
    size_t params = graph_count_values(graph, GROUP_WEIGHTS);
    size_t constants = params + graph_count_values(graph, GROUP_STATISTICS) + outputs;
    return (Cost){.params = (double)params,
                  .macs = graph_count_macs(graph),
                  .flash = (double)(sizeof(float) * constants),
                  .ram = (double)(sizeof(float) * (inputs + placement.workspace + outputs))};
}

bool cost_of_model(const Arch *const *archs, int count, Cost *cost, Error *error) {
    Graph graph;
    bool ok = export_graph(&graph, archs, NULL, count, error);
    if (ok)
        *cost = cost_of_graph(&graph);
    graph_free(&graph);
    return ok;
}

bool cost_of_arch(const Arch *arch, Cost *cost, Error *error) {
    return cost_of_model(&arch, 1, cost, error);
}
