#include "search/shrink/start.h"

#include "base/numbers.h"
#include "search/shrink/coarsen.h"
#include "search/shrink/scale.h"
#include "search/space/fit.h"
#include "search/space/spine.h"

enum { ATTEMPTS = 32 }; // a quarter of the stems are of the cheapest kind

static void empty(Arch *arch) {
    Arch emptied = arch_emptied(arch);
    arch_free(arch);
    *arch = emptied;
}

// Too many multiply-adds even at one channel call for a lower resolution. Too much RAM is mostly
// the fault of the stem, so the graph is drawn again.
static bool draw_lean(const Space *given, int id, Arch *arch) {
    const Budget macs = {.macs = given->budget.macs, .instructions = given->budget.instructions};
    Error ignored; // it will come again from the generator that is tried next
    for (Space space = *given; space.attempt < ATTEMPTS; space.attempt++) {
        bool is_drawn = space_draw(&space, id, arch, &(Fault){&ignored});
        for (bool can_pool = is_drawn; can_pool && !scale_can_fit(arch, macs);)
            can_pool = coarsen(arch, arch_first_sized_cell(arch), space.ensembles);
        if (is_drawn && scale_can_fit(arch, space.budget))
            return true;
        empty(arch);
    }
    return false;
}

// One cell of one chain, with the cheapest candidates.
static bool draw_lone_cell(const Space *space, int id, Shape shape, Arch *arch, Error *error) {
    empty(arch);
    if (!space_add_view(space, id, arch, error))
        return false;
    arch->head = space->ensembles[KIND_HEAD];
    Cell cell = space_next_cell(space, arch, &(Rng){0});
    cell.shape = shape;
    cell.chains[0] = spine_chain(arch, arch->cell_count - 1, shape, space->ensembles, true);
    for (int i = 0; i < cell.chains[0].count; i++)
        if (cell.chains[0].steps[i].kind == KIND_CONV)
            cell.chains[0].steps[i] = space->ensembles[KIND_CONV];
    cell_make_single(&cell);
    if (!arch_add_cell(arch, cell, error))
        return false;
    Arch cheapest = derive_cheapest(arch, space->budget);
    arch_free(arch);
    *arch = cheapest;
    return true;
}

// No network of the space is smaller than the last of these, so a refusal can name the least
// budget.
static bool draw_smallest(const Space *space, int id, int networks, Arch *arch, Fault *fault) {
    empty(arch);
    if (!space_add_view(space, id, arch, fault->error))
        return false;
    Shape shape = shape_join(SHAPE(1), shape_tail(arch_shape_of(arch, arch->cell_count - 1), 1));
    Cost cost, closest = {0};
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        if (!draw_lone_cell(space, id, shape, arch, fault->error) ||
            !cost_of_arch(arch, &cost, fault->error))
            return false;
        if (budget_excess(space->budget, cost) < 0)
            return true;
        if (is_first || budget_share(space->budget, cost) < budget_share(space->budget, closest))
            closest = cost;
        is_last = shape_count(shape) == 1;
        for (int axis = 1; axis < shape.rank; axis++)
            shape.dims[axis] = MAX(shape.dims[axis] / 2, 1);
    }
    return fit_check(closest, space->budget, networks, fault);
}

// A budget that is too small for a lean graph may yet hold a shallower one, with shorter filters.
bool start_draw(const Space *space, int id, int networks, Arch *arch, Fault *fault) {
    Space narrowed = *space;
    narrowed.is_lean = false;
    if (draw_lean(space, id, arch) || fit_draw(&narrowed, id, space->budget, networks, arch, fault))
        return true;
    return id != PLAIN_GRAPH && draw_smallest(space, id, networks, arch, fault);
}
