#include "search/space/cost.h"

#include "search/firmware/instructions.h"
#include "search/firmware/quantize.h"
#include "search/space/export.h"

Cost cost_of_routine(const Routine *routine, const Graph *graph) {
    return (Cost){.params = (double)graph_count_values(graph, GROUP_WEIGHTS),
                  .macs = graph_count_macs(graph),
                  .flash = (double)routine_flash(routine),
                  .ram = (double)routine_ram(routine),
                  .instructions = instructions_of(routine),
                  .code = instructions_code_bytes(routine)};
}

bool cost_of_model(const Arch *const *archs, int count, Cost *cost, Error *error) {
    Graph graph;
    Routine routine = {0};
    bool is_int8 = archs[0]->precision == PRECISION_INT8;
    bool ok = export_graph(&graph, archs, NULL, count, error) &&
              routine_compile(&routine, &graph, is_int8 ? quantize_plan(&graph) : NULL, error);
    if (ok)
        *cost = cost_of_routine(&routine, &graph);
    routine_free(&routine);
    graph_free(&graph);
    return ok;
}

bool cost_of_arch(const Arch *arch, Cost *cost, Error *error) {
    return cost_of_model(&arch, 1, cost, error);
}
