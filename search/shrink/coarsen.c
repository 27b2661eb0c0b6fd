#include "search/shrink/coarsen.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { SHORTEST_HALVED = 6 };

static bool has_same_size(Shape a, Shape b) {
    return shape_equal(shape_tail(a, 1), shape_tail(b, 1));
}

// Gives a chain a pool if it needs one, and takes away those that it no longer needs.
static void fit_pools(Chain *chain, bool needs_one, Ensemble pool) {
    Chain fitted = {.from = chain->from};
    bool has_one = false;
    for (int i = 0; i < chain->count; i++)
        has_one |= chain->steps[i].kind == KIND_POOL;
    if (needs_one && !has_one)
        fitted.steps[fitted.count++] = pool;
    for (int i = 0; i < chain->count; i++)
        if (needs_one || chain->steps[i].kind != KIND_POOL)
            fitted.steps[fitted.count++] = chain->steps[i];
    *chain = fitted;
}

// The filter with the fewest taps that reaches as far at half the resolution.
static Candidate halved_filter(Candidate filter, const Ensemble *offered) {
    Candidate best = filter;
    for (const Candidate *c = offered->candidates; c < offered->candidates + offered->count; c++)
        if (c->family == filter.family && c->dilation == MAX(filter.dilation / 2, 1) &&
            2 * filter_reach(candidate_filter(*c)) >= filter_reach(candidate_filter(filter)) &&
            c->size <= best.size)
            best = *c;
    return best;
}

bool coarsen(Arch *arch, int first, const Ensemble *offered) {
    Shape size = arch->cells[first].shape;
    for (int axis = 1; axis < size.rank; axis++)
        size.dims[axis] /= size.dims[axis] >= SHORTEST_HALVED ? 2 : 1;
    if (shape_equal(size, arch->cells[first].shape))
        return false;
    const Ensemble *pools = &offered[KIND_POOL];
    int mean = ensemble_find(pools, (Candidate){FAMILY_MEAN_POOL, 1, 1});
    Ensemble pool = {KIND_POOL, 1, {pools->candidates[MAX(mean, 0)]}};
    Layers before = layers_of(arch);
    for (Cell *cell = arch->cells + first; cell < arch->cells + arch->cell_count; cell++) {
        for (int axis = 1; axis < size.rank; axis++)
            cell->shape.dims[axis] = MIN(cell->shape.dims[axis], size.dims[axis]);
        for (Chain *chain = cell->chains; chain < cell->chains + cell_sides(cell); chain++)
            fit_pools(chain, !has_same_size(arch_shape_of(arch, chain->from), cell->shape), pool);
    }
    Layers after = layers_of(arch);
    for (int i = 0; i < after.count; i++) {
        const Layer *layer = &after.items[i];
        Ensemble *step = layer_ensemble(layer, arch);
        if (layer->kind == KIND_CONV && step->count == 1 &&
            !shape_equal(layer->size, before.items[i].size))
            step->candidates[0] = halved_filter(layer->candidate, &offered[KIND_CONV]);
    }
    free(before.items);
    free(after.items);
    return true;
}
