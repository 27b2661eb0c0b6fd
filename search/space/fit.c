#include "search/space/fit.h"

#include "base/numbers.h"
#include "search/space/candidates/banks.h"
#include "search/space/derive.h"

#include <math.h>

// A graph is shrunk until HEADROOM times its cheapest cost fits the budget, so that the search can
// afford more than the cheapest candidates.
#define HEADROOM 1.8
#define SHRINKING 0.93

enum { CLASSIC_ATTEMPTS = 200 };

// Draws and prunes a graph. If there is a budget, `cheapest` gets the cost of its cheapest network.
static bool draw(const Space *space, int id, Budget budget, Arch *arch, Cost *cheapest,
                 Fault *fault) {
    Arch empty = arch_emptied(arch);
    arch_free(arch);
    *arch = empty;
    if (!space_draw(space, id, arch, fault))
        return false;
    arch_prune(arch);
    if (!budget_is_set(budget))
        return true;
    Arch derived = derive_cheapest(arch, budget);
    bool ok = cost_of_arch(&derived, cheapest, fault->error);
    arch_free(&derived);
    return ok;
}

static bool can_narrow(const Arch *arch) {
    for (int i = arch_first_sized_cell(arch); i < arch->cell_count; i++)
        if (arch->cells[i].shape.dims[0] > 1)
            return true;
    return false;
}

static double largest_cell(const Arch *arch) {
    double largest = 0;
    for (int i = arch_first_sized_cell(arch); i < arch->cell_count; i++)
        if (arch->cells[i].shape.dims[0] > 1)
            largest = fmax(largest, (double)shape_count(arch->cells[i].shape));
    return largest;
}

// Makes the next draw smaller, or returns false if it cannot be. Too much RAM narrows only the
// largest cells. A graph that is already thin loses a cell instead of more channels.
static bool shrink(Space *space, const Arch *arch, bool is_ram) {
    if (!space->is_fine) {
        space->is_fine = true;
        return true;
    }
    bool is_thin = arch->cells[arch->cell_count - 1].shape.dims[0] <= 4;
    int depth = arch->cell_count - arch_first_sized_cell(arch);
    if (depth > 1 && (is_thin || !can_narrow(arch))) {
        space->depth = depth - 1;
        space->is_shallow = true;
        return true;
    }
    if (!can_narrow(arch))
        return false;
    if (is_ram)
        space->most_cell_values = SHRINKING * largest_cell(arch);
    else
        space->narrowing = 1 - SHRINKING * (1 - space->narrowing);
    return true;
}

static bool draw_shrinking(Space space, int id, Budget budget, Arch *arch, Cost *cost,
                           Fault *fault) {
    for (;;) {
        if (!draw(&space, id, budget, arch, cost, fault))
            return false;
        double room = arch_has_choices(arch) ? HEADROOM : 1;
        Cost wanted = {.params = cost->params * room,
                       .macs = cost->macs * room,
                       .flash = cost->flash * room,
                       .ram = cost->ram,
                       .instructions = cost->instructions * room};
        int excess = budget_excess(budget, wanted);
        if (excess < 0 || !shrink(&space, arch, &wanted.of[excess] == &wanted.ram))
            return true;
    }
}

// Draws again until a graph fits the budget. If none does, it keeps the one that came closest.
static bool draw_classic(Space space, int id, Budget budget, Arch *arch, Cost *cost, Fault *fault) {
    Space closest = space;
    double least = INFINITY;
    for (; space.attempt < CLASSIC_ATTEMPTS; space.attempt++) {
        if (!draw(&space, id, budget, arch, cost, fault))
            return false;
        if (budget_excess(budget, *cost) < 0)
            return true;
        if (budget_share(budget, *cost) < least) {
            least = budget_share(budget, *cost);
            closest = space;
        }
    }
    return draw(&closest, id, budget, arch, cost, fault);
}

bool fit_draw(const Space *space, int id, Budget budget, int networks, Arch *arch, Fault *fault) {
    Cost cost = {0};
    bool drawn = space->cells ? draw(space, id, budget, arch, &cost, fault)
                 : space->preset == PRESET_CLASSIC
                     ? draw_classic(*space, id, budget, arch, &cost, fault)
                     : draw_shrinking(*space, id, budget, arch, &cost, fault);
    return drawn && fit_check(cost, budget, networks, fault);
}

bool fit_draw_ridge(int index, Budget budget, int networks, Arch *arch, Fault *fault) {
    Cost cost;
    if (!space_draw_ridge(index, arch, fault->error) || !cost_of_arch(arch, &cost, fault->error))
        return false;
    int width = MIN(banks_for(arch->input.dims[1]).width - 1, UINT8_MAX);
    for (; width > 0 && budget_excess(budget, cost) >= 0; width--) {
        arch->head.candidates[0] = (Candidate){FAMILY_PRUNED_RIDGE_HEAD, (uint8_t)width, 1};
        if (!cost_of_arch(arch, &cost, fault->error))
            return false;
    }
    return fit_check(cost, budget, networks, fault) || FAIL_IN(fault->error, "search.ridge");
}

bool fit_check(Cost cost, Budget budget, int networks, Fault *fault) {
    int excess = budget_excess(budget, cost);
    if (excess < 0)
        return true;
    Cost all = cost_of_several(cost, networks);
    return FAULT(fault, NULL, "budget.%s is too small: the smallest %s needs %.0f%s",
                 resource_names[excess], networks > 1 ? "ensemble" : "network", all.of[excess],
                 resource_units[excess]);
}
