#include "search/space/budget.h"

#include <math.h>

const char *const resource_names[] = {"params", "macs", "flash", "ram", "instructions"};
const char *const resource_units[] = {"", "", " bytes", " bytes", ""};

// Prices each candidate by building it alone, and returns the output's shape. Norms cost nothing
// here, since the export usually folds them away.
static Shape price_ensemble(Prices *prices, const Ensemble *ensemble, Shape input, Shape target,
                            Precision precision) {
    const double instructions_a_mac = precision == PRECISION_INT8 ? 2.5 : 6;
    Shape output = input;
    for (int i = 0; i < ensemble->count && ensemble->kind != KIND_NORM; i++) {
        Graph graph = {0};
        Site site = {.graph = &graph,
                     .name = "",
                     .x = graph_input(&graph, "x", shape_join(SHAPE(1), input)),
                     .channels = target.dims[0],
                     .size = shape_tail(target, 1)};
        output =
            shape_tail(graph_shape(&graph, candidate_build(&site, ensemble->candidates[i])), 1);
        double params = (double)graph_count_values(&graph, GROUP_WEIGHTS);
        double macs = graph_count_macs(&graph);
        prices->of[i] = (Cost){.params = params,
                               .macs = macs,
                               .flash = precision_bytes(precision) * params,
                               .instructions = instructions_a_mac * macs};
        graph_free(&graph);
    }
    return output;
}

Prices *cost_prices(const Arch *arch) {
    Prices *prices = NEW(Prices, (size_t)arch->cell_count * 2 * MAX_CHAIN + 1), *next = prices;
    for (const Cell *cell = arch->cells; cell < arch->cells + arch->cell_count; cell++)
        for (const Chain *chain = cell->chains; chain < cell->chains + 2; chain++) {
            Shape shape = arch_shape_of(arch, chain->from);
            for (int step = 0; step < chain->count; step++)
                shape = price_ensemble(next++, &chain->steps[step], shape, cell->shape,
                                       arch->precision);
        }
    price_ensemble(next, &arch->head, arch_shape_of(arch, arch->cell_count - 1),
                   SHAPE(arch->outputs), arch->precision);
    return prices;
}

// Averaging adds one constant, and room for the scores of each network after the first.
enum { AVERAGING_FLASH = sizeof(float), AVERAGING_RAM = 256, AVERAGING_INSTRUCTIONS = 1000 };

Cost cost_of_several(Cost each, int count) {
    return count == 1
               ? each
               : (Cost){.params = each.params * count,
                        .macs = each.macs * count,
                        .flash = each.flash * count + AVERAGING_FLASH,
                        .ram = each.ram + AVERAGING_RAM,
                        .instructions = (each.instructions + AVERAGING_INSTRUCTIONS) * count};
}

Budget budget_for_one_of(Budget budget, int count) {
    Budget own = {.params = budget.params / count,
                  .macs = budget.macs / count,
                  .flash = (budget.flash - AVERAGING_FLASH) / count,
                  .ram = budget.ram - AVERAGING_RAM,
                  .instructions = budget.instructions / count - AVERAGING_INSTRUCTIONS};
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        own.of[resource] = budget.of[resource] ? fmax(own.of[resource], 0.5) : 0;
    return own;
}

bool budget_is_set(Budget budget) {
    return budget.params || budget.flash || budget.ram || budget_limits_work(budget);
}

bool budget_limits_work(Budget budget) {
    return budget.macs || budget.instructions;
}

int budget_excess(Budget budget, Cost cost) {
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (budget.of[resource] && cost.of[resource] > budget.of[resource])
            return resource;
    return -1;
}

double budget_share(Budget budget, Cost cost) {
    double share = 0;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        share += budget.of[resource] ? cost.of[resource] / budget.of[resource] : 0;
    return share;
}
