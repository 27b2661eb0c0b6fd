#include "search/space/adapt.h"

#include "base/numbers.h"

#include <math.h>

enum { MIN_SIZE = 4 }; // no axis is pooled below this, unless it was in the original

// The original network pooled an axis from `source` to `size`. Returns the size to pool it to now
// that it arrives with length `given`.
static int adapt_size(int source, int size, int given) {
    int stride = source / size, least = MIN(size, MIN_SIZE);
    if (source / stride != size)
        return clamp((int)lround((double)given * size / source), MIN(least, given), given);
    return given / clamp(given / least, 1, stride);
}

static bool has_step(const Chain *chain, Kind kind) {
    for (const Ensemble *step = chain->steps; step < chain->steps + chain->count; step++)
        if (step->kind == kind && step->candidates[0].family != FAMILY_SKIP)
            return true;
    return false;
}

// Adds a pool or a conv1 to a chain, such as an empty shortcut, that must now change the shape.
static void complete_chain(Chain *chain, Shape source, Shape target) {
    bool needs_pool = !shape_equal(shape_tail(source, 1), shape_tail(target, 1));
    if (needs_pool && !has_step(chain, KIND_POOL) && chain->count < MAX_CHAIN)
        chain->steps[chain->count++] = ensemble_of(KIND_POOL, "mean");
    bool has_layer = has_step(chain, KIND_CONV) || has_step(chain, KIND_RECURRENT);
    if (source.dims[0] != target.dims[0] && !has_layer && chain->count < MAX_CHAIN)
        chain->steps[chain->count++] = ensemble_of(KIND_CONV, "conv1");
}

static Cell adapt_cell(const Arch *network, const Arch *arch, Cell cell) {
    int left = cell.chains[0].from, right = cell.chains[1].from;
    const Ensemble *features = cell_features(&cell);
    if (features && shape_equal(network->input, arch->input))
        return cell;
    if (features && (cell.is_single || feature_reshapes(features->candidates[0].size))) {
        cell.shape = feature_usual_shape(features->candidates[0].size, arch->input, arch->rate);
        return cell;
    }
    for (int axis = 1; axis < cell.shape.rank; axis++) {
        int size = adapt_size(arch_shape_of(network, left).dims[axis], cell.shape.dims[axis],
                              arch_shape_of(arch, left).dims[axis]);
        cell.shape.dims[axis] = MIN(size, arch_shape_of(arch, right).dims[axis]);
    }
    for (Chain *chain = cell.chains; chain < cell.chains + cell_sides(&cell); chain++)
        complete_chain(chain, arch_shape_of(arch, chain->from), cell.shape);
    return cell;
}

bool adapt_network(const Arch *network, Arch *arch, Error *error) {
    if (network->input.rank != arch->input.rank)
        return FAIL(error,
                    "it was made for cases of the shape %s, and these have another number of "
                    "axes: %s",
                    shape_phrase(network->input).text, shape_phrase(arch->input).text);
    arch->head = network->head;
    for (int i = 0; i < network->cell_count; i++)
        if (!arch_add_cell(arch, adapt_cell(network, arch, network->cells[i]), error))
            return false;
    return true;
}
