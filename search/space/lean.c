// The generator behind `blocks` when training shrinks the graphs. They are generous in width, taps
// and resolution, which can be taken away later, and sparing in all else: after a dense stem come
// separable filters, mostly without shortcuts.
#include "base/numbers.h"
#include "search/space/spine.h"

#include <math.h>

enum { FEW_CHANNELS = 4 };     // a separable filter of so few channels can learn too little
enum { DENSE_PARAMS = 20000 }; // with this budget, an image's early cells can afford dense filters

static double affordable_params(Budget budget, const Arch *arch) {
    return fmin(budget.params ?: INFINITY,
                budget.flash ? budget.flash / precision_bytes(arch->precision) : INFINITY);
}

// A head's bins multiply its weights. They must leave most of the budget to the cells.
static Ensemble affordable_heads(const Space *space, const Arch *arch) {
    const double usual_width = 16, share = 0.25;
    const Ensemble *all = &space->ensembles[KIND_HEAD];
    Ensemble kept = {.kind = KIND_HEAD};
    for (const Candidate *head = all->candidates; head < all->candidates + all->count; head++) {
        double weights = pow(head->size, arch->input.rank - 1) * usual_width * arch->outputs;
        if (head->size == 1 || weights <= share * affordable_params(space->budget, arch))
            kept.candidates[kept.count++] = *head;
    }
    return kept.count ? kept : *all;
}

// The filters that a layer starts from: those of one family, if the space has any.
static Ensemble filters_of(const Space *space, Family family) {
    const Ensemble *all = &space->ensembles[KIND_CONV];
    Ensemble own = spine_family(all, family, true);
    own = own.count ? own : spine_family(all, FAMILY_DIFF, false);
    own = own.count ? own : *all;
    return space->draws_sizes ? own : ensemble_largest(&own);
}

// Most graphs only average. A search is short, and so it favours the maximum, which learns sooner
// but mostly ends worse.
static void leave_out_maxima(Space *space) {
    Ensemble heads = spine_family(&space->ensembles[KIND_HEAD], FAMILY_MAX_HEAD, false);
    space->ensembles[KIND_HEAD] = heads.count ? heads : space->ensembles[KIND_HEAD];
    space->ensembles[KIND_POOL] = spine_single(space, KIND_POOL, "mean");
}

static Chain draw_block(const Space *space, const Arch *arch, Shape shape, Family family) {
    Ensemble kinds[KIND_COUNT];
    memcpy(kinds, space->ensembles, sizeof kinds);
    kinds[KIND_CONV] = filters_of(space, family);
    return spine_chain(arch, arch->cell_count - 1, shape, kinds, true);
}

// Half of the stems have a second chain, which filters the slope at every sample and then keeps the
// peaks. Fast detail then survives the pooling.
static void draw_stem(const Space *space, const Arch *arch, Rng *rng, Cell *cell) {
    bool is_wide = arch->input.dims[0] > FEW_CHANNELS && rng_between(rng, 0, 1);
    bool pools = cell->shape.dims[1] < arch->input.dims[1];
    cell->chains[0] = draw_block(space, arch, cell->shape, is_wide ? FAMILY_SEP : FAMILY_CONV);
    if (pools)
        cell->chains[0].steps[0] = spine_single(space, KIND_POOL, "mean");
    if (arch->input.rank > 2 || rng_between(rng, 0, 1)) {
        cell_make_single(cell);
        return;
    }
    Chain *detail = &cell->chains[1];
    *detail = draw_block(space, arch, cell->shape, FAMILY_DIFF);
    if (pools) {
        detail->steps[0] = detail->steps[1];
        detail->steps[1] = spine_single(space, KIND_POOL, "max");
    }
}

// Training can lower the resolution where that saves enough. Without it, chance must.
static int draw_stride(const Space *space, Shape input, Rng *rng) {
    int usual = spine_stride(input), stride = rng_between(rng, divide_up(usual, 2), usual);
    if (space->draws_sizes && input.rank == 2 &&
        (budget_limits_work(space->budget) || space->budget.ram))
        stride <<= rng_between(rng, 0, 2);
    return MIN(stride, input.dims[1]);
}

static int draw_width(const Space *space, const Arch *arch, int halvings, Rng *rng) {
    int stem = arch->input.dims[0] > FEW_CHANNELS ? 32 : 16;
    int usual = arch->cell_count + 1 == space->depth ? 64
                : arch->cell_count == 0              ? stem
                                        : clamp(16 << halvings, 32, arch->input.rank > 2 ? 64 : 48);
    return space->draws_sizes ? (int)(usual * exp2(1.5 * rng_uniform(rng) - 0.75)) : usual;
}

bool lean_draw(const Space *whole_space, Rng rng, Arch *arch, Error *error) {
    Space own = *whole_space, *space = &own;
    if (rng_between(&rng, 0, 3))
        leave_out_maxima(space);
    bool is_image = arch->input.rank > 2;
    Shape shape = spine_strided(arch->input, draw_stride(space, arch->input, &rng));
    int most = MIN(spine_halvings(shape), space->depth - 1);
    int halvings = rng_between(&rng, most > 1 && !is_image ? most - 1 : most, most), done = 0;
    int dense = is_image && affordable_params(space->budget, arch) >= DENSE_PARAMS
                    ? rng_between(&rng, space->depth / 2, space->depth)
                    : 1;
    arch->head = affordable_heads(space, arch);
    for (int i = 0; i < space->depth; i++) {
        // A signal is halved at once. An image's halvings are spread over its cells.
        bool halves = i > 0 && done < halvings &&
                      (!is_image || done * (space->depth - 1) <= (i - 1) * halvings);
        done += halves;
        shape = halves ? spine_halved(shape) : shape;
        shape.dims[0] = draw_width(space, arch, done, &rng);
        Cell cell = space_next_cell(space, arch, &rng);
        cell.shape = shape;
        if (i == 0) {
            draw_stem(whole_space, arch, &rng, &cell);
        } else {
            cell.chains[0] = draw_block(space, arch, shape, i < dense ? FAMILY_CONV : FAMILY_SEP);
            cell.chains[1] = (Chain){.from = i - 1};
            // A shortcut that needs no weights is free, and helps where a graph is deep.
            if (!is_image || !shape_equal(shape, arch_shape_of(arch, i - 1)))
                cell_make_single(&cell);
        }
        if (!arch_add_cell(arch, cell, error))
            return false;
    }
    return true;
}
