// The `blocks` generator, whose every graph is a sensible network: a spine of
// [pool] → conv → norm → activation, each joined with a shortcut or a second such block.
#include "base/numbers.h"
#include "search/space/spine.h"

#include <math.h>
#include <string.h>

enum { WIDTH_STEP = 8, MAX_WIDTH = 64, MIN_DEPTH = 5, PLAIN_DEPTH = 5 };

// Deep enough to halve as far as the size allows, so that the last filters span the whole input.
// A graph that is narrowed to a budget may not pool in its first cell.
int blocks_default_depth(const Space *space, Shape input) {
    bool narrows = budget_is_set(space->budget) && !space->is_lean;
    int halvings = spine_halvings(spine_strided(input, narrows ? 1 : spine_stride(input)));
    if (space->is_lean && input.rank > 2) // small filters need two cells at each size
        return MAX(MIN_DEPTH, halvings + 1 + MIN(halvings, 3));
    return MAX(MIN_DEPTH, halvings + 1);
}

// Makes the chains of a first cell that pools a long signal. The left one filters a coarse copy.
// The right one filters every sample and then keeps the peaks, so that fast detail is not lost.
static void make_pooling_cell(const Space *space, const Arch *arch, const Ensemble *kinds,
                              Ensemble detail, Cell *cell) {
    cell->chains[0] = spine_chain(arch, FROM_INPUT, cell->shape, kinds, true);
    cell->chains[0].steps[0] = spine_single(space, KIND_POOL, "mean");
    cell->chains[1] = (Chain){.from = FROM_INPUT,
                              .count = 4,
                              .steps = {detail, spine_single(space, KIND_POOL, "max"),
                                        kinds[KIND_NORM], kinds[KIND_ACTIVATION]}};
}

static bool pools_input(const Arch *arch, const Cell *cell) {
    return arch->cell_count == 0 && cell->shape.dims[1] < arch->input.dims[1];
}

// Draws a cell's two chains. `diff` candidates go only in the first cell's right chain, since a
// slope is useful when taken of the raw signal and used beside it.
static void draw_chains(const Space *space, const Arch *arch, Rng *rng, Cell *cell) {
    Ensemble kinds[KIND_COUNT];
    memcpy(kinds, space->ensembles, sizeof kinds);
    Ensemble slopes = spine_family(&kinds[KIND_CONV], FAMILY_DIFF, true);
    if (slopes.count < kinds[KIND_CONV].count)
        kinds[KIND_CONV] = spine_family(&kinds[KIND_CONV], FAMILY_DIFF, false);
    if (pools_input(arch, cell)) {
        make_pooling_cell(
            space, arch, kinds,
            spine_single(space, KIND_CONV, rng_between(rng, 0, 2) ? "diff9 conv9" : "conv9"), cell);
        return;
    }
    int last = arch->cell_count - 1;
    int other = rng_between(rng, 0, 1) ? last : rng_between(rng, FROM_INPUT, last);
    bool two_blocks = rng_between(rng, 0, 3) == 0;
    cell->chains[0] = spine_chain(arch, last, cell->shape, kinds, true);
    if (last == FROM_INPUT && slopes.count && rng_between(rng, 0, 2)) {
        kinds[KIND_CONV] = slopes;
        two_blocks = true;
    }
    cell->chains[1] =
        spine_chain(arch, other, cell->shape, kinds, two_blocks && !space->is_shallow);
}

// For speed, widths are whole vectors of the widest kind, since a partial one takes as long.
static int width_near(const Space *space, double width) {
    int step = space->is_fine ? WIDTH_STEP : 2 * WIDTH_STEP;
    return clamp(step * (int)lround(width / step), step, MAX_WIDTH);
}

// Draws the widths of the first and the last cell. Many channels or classes need wider cells to
// carry them. On signals, several small networks do better than a large one.
static void draw_widths(const Space *space, const Arch *arch, Rng *rng, double *first,
                        double *last) {
    int size = rng_between(rng, 2, 4);
    bool many_channels = arch->input.dims[0] > 8, many_classes = arch->outputs > 20;
    *first = many_channels || (many_classes && space->is_fine) ? 24 : 16;
    *last = arch->input.rank > 2 ? 16 * size : space->is_fine ? 8 + 8 * size : 24 + 4 * size;
    *last += many_classes && !space->is_fine ? WIDTH_STEP : 0;
}

bool blocks_draw(const Space *space, Rng rng, Arch *arch, Error *error) {
    int stride = space->is_fine ? 1 : spine_stride(arch->input);
    if (stride > 1) // some tasks need a finer view than the plain network has
        stride = rng_between(&rng, divide_up(stride, 2), stride);
    Shape shape = spine_strided(arch->input, stride);
    int possible = spine_halvings(shape), most = MIN(possible, space->depth - 1);
    int halvings = rng_between(&rng, most > 1 ? most - 1 : most, most);
    double width, last_width;
    draw_widths(space, arch, &rng, &width, &last_width);
    double growth = pow(fmax(1, last_width / width), 1.0 / (halvings + 1));

    for (int i = 0; i < space->depth; i++) {
        // The first halving comes at once, since cells at full size cost the most.
        bool halves = i > 0 && halvings > 0 &&
                      ((i == 1 && most > 1) || rng_between(&rng, 1, space->depth - i) <= halvings);
        if (halves) {
            shape = spine_halved(shape);
            halvings--;
        }
        width *= (i == 1 ? growth : 1) * (halves ? growth : 1);
        shape.dims[0] = space_narrowed(space, width_near(space, width), shape);

        Cell cell = space_next_cell(space, arch, &rng);
        cell.shape = shape;
        draw_chains(space, arch, &rng, &cell);
        if (!arch_add_cell(arch, cell, error))
            return false;
    }
    return true;
}

bool blocks_plain(const Space *space, Arch *arch, Error *error) {
    // An image that is halved twice has few positions left, on which wider cells cost little.
    static const int usual[PLAIN_DEPTH] = {16, 32, 32, 32, 48},
                     wide[PLAIN_DEPTH] = {16, 32, 48, 64, 64};
    bool is_image = arch->input.rank > 2 && !space->is_fine;
    const int *widths = is_image && spine_longest_axis(arch->input) >= 24 ? wide : usual;
    Ensemble kinds[KIND_COUNT] = {[KIND_ACTIVATION] = spine_single(space, KIND_ACTIVATION, "gelu"),
                                  [KIND_POOL] = spine_single(space, KIND_POOL, "mean"),
                                  [KIND_NORM] = spine_single(space, KIND_NORM, "batch")};
    arch->head = spine_single(space, KIND_HEAD, "mean");
    Shape shape = spine_strided(arch->input, space->is_fine ? 1 : spine_stride(arch->input));
    for (int i = 0; i < PLAIN_DEPTH && !(space->is_shallow && i == space->depth); i++) {
        int shortest = shape.rank == 2 ? 32 : is_image ? 8 : 12;
        if (i >= 1 && i <= 3 && spine_longest_axis(shape) >= shortest)
            shape = spine_halved(shape);
        shape.dims[0] = space_narrowed(space, widths[i], shape);
        bool dilates = i >= 3 && spine_longest_axis(shape) >= 20;
        kinds[KIND_CONV] = spine_single(space, KIND_CONV,
                                        shape.rank > 2 ? "conv3"
                                        : dilates      ? "conv9d2 conv9"
                                                       : "conv9");
        Cell cell = space_next_cell(space, arch, &(Rng){0});
        for (int j = 0; j < space->joins.count; j++)
            if (space->joins.joins[j] == JOIN_SUM)
                cell.join = JOIN_SUM;
        cell.shape = shape;
        cell.chains[0] = spine_chain(arch, i - 1, shape, kinds, true);
        cell.chains[1] = spine_chain(arch, i - 1, shape, kinds, false);
        // The plain network has a conv1 in every shortcut.
        if (arch_shape_of(arch, i - 1).dims[0] == shape.dims[0])
            cell.chains[1].steps[cell.chains[1].count++] = ensemble_of(KIND_CONV, "conv1");
        if (pools_input(arch, &cell))
            make_pooling_cell(space, arch, kinds, spine_single(space, KIND_CONV, "diff9 conv9"),
                              &cell);
        if (!arch_add_cell(arch, cell, error))
            return false;
    }
    return true;
}
