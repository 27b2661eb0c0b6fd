// The `sequence` generator: a stem of `blocks` cells shortens the signal, and recurrent cells
// follow. They come late because their steps run one after another, and learn badly when many.
#include "base/numbers.h"
#include "search/space/space.h"

enum { MAX_STEPS = 32, MAX_RECURRENT_CELLS = 2 };

int sequence_default_depth(Shape input) {
    int stem = 1;
    for (int length = input.dims[1]; length > MAX_STEPS; length /= 2)
        stem++;
    return MAX(stem, 2) + MAX_RECURRENT_CELLS;
}

// Adds a cell whose left chain is [pool] → recurrent → norm, and whose right is a shortcut.
static bool add_recurrent_cell(const Space *space, Rng *rng, Shape shape, Arch *arch,
                               Error *error) {
    Cell cell = space_next_cell(space, arch, rng);
    Shape source = arch_shape_of(arch, arch->cell_count - 1);
    Chain *spine = &cell.chains[0], *shortcut = &cell.chains[1];
    cell.shape = shape;
    spine->from = arch->cell_count - 1;
    if (source.dims[1] != shape.dims[1])
        spine->steps[spine->count++] = space->ensembles[KIND_POOL];
    *shortcut = *spine;
    spine->steps[spine->count++] = space->ensembles[KIND_RECURRENT];
    spine->steps[spine->count++] = space->ensembles[KIND_NORM];
    if (source.dims[0] != shape.dims[0])
        shortcut->steps[shortcut->count++] = ensemble_of(KIND_CONV, "conv1");
    return arch_add_cell(arch, cell, error);
}

bool sequence_draw(const Space *space, Rng rng, Arch *arch, Error *error) {
    if (arch->input.rank != 2)
        return FAIL(error,
                    "the preset sequence needs 1-D data, since a recurrent layer steps along one "
                    "axis, but a case has the size %s",
                    shape_phrase(shape_tail(arch->input, 1)).text);
    int count = space->depth > MAX_RECURRENT_CELLS ? rng_between(&rng, 1, MAX_RECURRENT_CELLS) : 1;
    Space stem = *space;
    stem.is_fine = true;
    stem.depth -= count;
    if (stem.depth > 0 && !blocks_draw(&stem, rng_fork(rng, "stem", 0), arch, error))
        return false;
    Shape shape = arch_shape_of(arch, arch->cell_count - 1);
    shape.dims[1] /= divide_up(shape.dims[1], MAX_STEPS);
    shape.dims[0] = space_narrowed(space, 16 * rng_between(&rng, 2, 4), shape);
    for (int i = 0; i < count; i++)
        if (!add_recurrent_cell(space, &rng, shape, arch, error))
            return false;
    return true;
}

bool sequence_offer(const Ensemble *recurrent, Arch *arch, Error *error) {
    Ensemble *last = NULL;
    for (Cell *cell = arch->cells; cell < arch->cells + arch->cell_count; cell++)
        for (int i = 0; i < cell->chains[0].count; i++)
            if (cell->chains[0].steps[i].kind == KIND_CONV)
                last = &cell->chains[0].steps[i];
    for (int i = 0; last && i < recurrent->count; i++)
        if (ensemble_find(last, recurrent->candidates[i]) < 0 &&
            !ensemble_add(last, candidate_name(recurrent->candidates[i]).text, error))
            return false;
    return true;
}
