#include "search/space/spine.h"

#include "base/numbers.h"

#include <math.h>

int spine_longest_axis(Shape shape) {
    int longest = 1;
    for (int axis = 1; axis < shape.rank; axis++)
        longest = MAX(longest, shape.dims[axis]);
    return longest;
}

// An axis is halved, rounding down, while it is at least this long.
static int shortest_halved(Shape shape) {
    return shape.rank == 2 ? 16 : 8;
}

Shape spine_halved(Shape shape) {
    for (int axis = 1; axis < shape.rank; axis++)
        if (shape.dims[axis] >= shortest_halved(shape))
            shape.dims[axis] /= 2;
    return shape;
}

int spine_halvings(Shape shape) {
    int count = 0;
    for (; spine_longest_axis(shape) >= shortest_halved(shape); count++)
        shape = spine_halved(shape);
    return count;
}

#define UNPOOLED_LENGTH 100.0

// What is left of the length, and so the cost of all later cells, grows only as its square root.
int spine_stride(Shape input) {
    return input.rank == 2 ? MAX((int)lround(sqrt(input.dims[1] / UNPOOLED_LENGTH)), 1) : 1;
}

Shape spine_strided(Shape input, int stride) {
    input.dims[1] /= stride;
    return input;
}

// Leaves out the filters that span over 1.5 times the size, unless all do.
static Ensemble convs_for(const Ensemble *all, Shape shape) {
    Ensemble kept = {.kind = KIND_CONV};
    for (int i = 0; i < all->count; i++)
        if (2 * filter_reach(candidate_filter(all->candidates[i])) + 1 <=
            1.5 * spine_longest_axis(shape))
            kept.candidates[kept.count++] = all->candidates[i];
    bool only_skip = kept.count == 1 && kept.candidates[0].family == FAMILY_SKIP;
    return kept.count == 0 || only_skip ? *all : kept;
}

Chain spine_chain(const Arch *arch, int from, Shape target, const Ensemble *kinds, bool is_block) {
    Shape source = arch_shape_of(arch, from);
    Chain chain = {.from = from};
    if (!shape_equal(shape_tail(source, 1), shape_tail(target, 1)))
        chain.steps[chain.count++] = kinds[KIND_POOL];
    if (is_block) {
        chain.steps[chain.count++] = convs_for(&kinds[KIND_CONV], target);
        chain.steps[chain.count++] = kinds[KIND_NORM];
        chain.steps[chain.count++] = kinds[KIND_ACTIVATION];
    } else if (source.dims[0] != target.dims[0]) {
        chain.steps[chain.count++] = ensemble_of(KIND_CONV, "conv1");
    }
    return chain;
}

Ensemble spine_single(const Space *space, Kind kind, const char *names) {
    const Ensemble *offered = &space->ensembles[kind];
    Ensemble wanted = ensemble_of(kind, names);
    for (int i = 0; i < wanted.count; i++)
        if (ensemble_find(offered, wanted.candidates[i]) >= 0)
            return (Ensemble){kind, 1, {wanted.candidates[i]}};
    bool skip_first = offered->candidates[0].family == FAMILY_SKIP && offered->count > 1;
    return (Ensemble){kind, 1, {offered->candidates[skip_first]}};
}

Ensemble spine_family(const Ensemble *all, Family family, bool wanted) {
    Ensemble kept = {.kind = all->kind};
    for (int i = 0; i < all->count; i++)
        if ((all->candidates[i].family == family) == wanted)
            kept.candidates[kept.count++] = all->candidates[i];
    return kept;
}
