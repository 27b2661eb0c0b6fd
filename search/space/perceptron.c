// The generator for a view that has one position. No filter has anything to slide along there.
#include "base/numbers.h"
#include "search/space/spine.h"

enum { PERCEPTRON_DEPTH = 2, PERCEPTRON_WIDTH = 16 };

bool perceptron_draw(const Space *space, int id, Rng rng, Arch *arch, Error *error) {
    const Ensemble kinds[KIND_COUNT] = {[KIND_CONV] = ensemble_of(KIND_CONV, "conv1"),
                                        [KIND_NORM] = spine_single(space, KIND_NORM, "batch"),
                                        [KIND_ACTIVATION] =
                                            spine_single(space, KIND_ACTIVATION, "gelu")};
    arch->head = spine_single(space, KIND_HEAD, "mean");
    for (int i = 0; i < clamp(space->depth, 1, PERCEPTRON_DEPTH); i++) {
        Cell cell = space_next_cell(space, arch, &rng);
        int width = PERCEPTRON_WIDTH * (id == PLAIN_GRAPH ? 2 : rng_between(&rng, 1, 2));
        cell.shape = SHAPE(space_narrowed(space, width, SHAPE(width, 1)), 1);
        cell.chains[0] = spine_chain(arch, i - 1, cell.shape, kinds, true);
        cell_make_single(&cell);
        if (!arch_add_cell(arch, cell, error))
            return false;
    }
    return true;
}
