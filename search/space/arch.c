#include "search/space/arch.h"

#include <stdlib.h>

const char *const join_names[] = {"sum", "product", NULL};
const char *const precision_names[] = {"float32", "int8", NULL};
const char *const side_names[] = {"left", "right"};

void cell_make_single(Cell *cell) {
    cell->is_single = true;
    cell->join = JOIN_SUM;
    cell->chains[1] = (Chain){.from = cell->chains[0].from};
}

Shape arch_shape_of(const Arch *arch, int from) {
    return from == FROM_INPUT ? arch->input : arch->cells[from].shape;
}

static void leave_out(Ensemble *ensemble, Family family) {
    int kept = 0;
    for (int i = 0; i < ensemble->count; i++)
        if (ensemble->candidates[i].family != family)
            ensemble->candidates[kept++] = ensemble->candidates[i];
    ensemble->count = kept;
}

// Follows a shape through a chain, and drops the steps that have no candidate left.
static Shape fit_chain(Chain *chain, Shape shape, Shape target) {
    int kept = 0;
    for (int i = 0; i < chain->count; i++) {
        Ensemble *step = &chain->steps[i];
        if (shape.dims[0] != target.dims[0])
            leave_out(step, FAMILY_SKIP);
        if (shape_count_from(shape, 1) == 1)
            leave_out(step, FAMILY_INSTANCE_NORM);
        if (step->count == 0)
            continue;
        if (kind_is_layer(step->kind))
            shape.dims[0] = target.dims[0];
        if (step->kind == KIND_FEATURES && feature_reshapes(step->candidates[0].size))
            shape = target;
        if (step->kind == KIND_POOL)
            shape = shape_join(SHAPE(shape.dims[0]), shape_tail(target, 1));
        chain->steps[kept++] = *step;
    }
    chain->count = kept;
    return shape;
}

static bool check_features(const Chain *chain, Shape source, Shape target, Error *error) {
    for (const Ensemble *step = chain->steps; step < chain->steps + chain->count; step++)
        for (int i = 0; step->kind == KIND_FEATURES && i < step->count; i++) {
            Feature first = step->candidates[0].size, feature = step->candidates[i].size;
            if (step > chain->steps || chain->from != FROM_INPUT)
                return FAIL(error, "%s must be its first step, and read 'in'",
                            feature_names[feature]);
            if (feature_reshapes(feature) != feature_reshapes(first))
                return FAIL(error, "%s and %s give different shapes, so they cannot be mixed",
                            feature_names[first], feature_names[feature]);
            if (!feature_check(feature, source, target, error))
                return false;
        }
    return true;
}

static bool check_chain(Chain *chain, Shape source, Shape target, Error *error) {
    if (!check_features(chain, source, target, error))
        return false;
    Phrase size = shape_phrase(shape_tail(target, 1));
    Phrase source_size = shape_phrase(shape_tail(source, 1));
    for (int axis = 1; axis < target.rank; axis++)
        if (source.dims[axis] < target.dims[axis])
            return FAIL(error, "reads the size %s, and cannot grow it to %s", source_size.text,
                        size.text);
    Shape end = fit_chain(chain, source, target);
    if (end.dims[0] != target.dims[0])
        return FAIL(error,
                    "needs a conv step (not skip) or a recurrent one to go from %d channels to %d",
                    end.dims[0], target.dims[0]);
    return shape_equal(end, target) || FAIL(error, "needs a pool step to go from the size %s to %s",
                                            source_size.text, size.text);
}

bool arch_add_cell(Arch *arch, Cell cell, Error *error) {
    if (arch->cell_count == MAX_CELLS)
        return FAIL(error, "a graph has at most %d cells", MAX_CELLS);
    if (cell.shape.rank != arch->input.rank)
        return FAIL(error, "cell %s has the size %s, but the data's is %s", cell.id,
                    shape_phrase(shape_tail(cell.shape, 1)).text,
                    shape_phrase(shape_tail(arch->input, 1)).text);
    for (int side = 0; side < cell_sides(&cell); side++) {
        Chain *chain = &cell.chains[side];
        if (!check_chain(chain, arch_shape_of(arch, chain->from), cell.shape, error))
            return FAIL_IN(error, "the %s chain of cell %s", side_names[side], cell.id);
    }
    APPEND(arch->cells, arch->cell_count, cell);
    return true;
}

void arch_prune(Arch *arch) {
    bool live[MAX_CELLS] = {0};
    live[arch->cell_count - 1] = true;
    for (int i = arch->cell_count - 1; i >= 0; i--)
        for (int side = 0; live[i] && side < 2; side++)
            if (arch->cells[i].chains[side].from != FROM_INPUT)
                live[arch->cells[i].chains[side].from] = true;

    int moved_to[MAX_CELLS] = {0}, kept = 0;
    for (int i = 0; i < arch->cell_count; i++) {
        if (!live[i])
            continue;
        Cell cell = arch->cells[i];
        for (int side = 0; side < 2; side++)
            if (cell.chains[side].from != FROM_INPUT)
                cell.chains[side].from = moved_to[cell.chains[side].from];
        moved_to[i] = kept;
        arch->cells[kept++] = cell;
    }
    arch->cell_count = kept;
}

Phrase arch_step_name(const Cell *cell, int side, int step) {
    return phrase_format("%s.%s.%d", cell->id, side_names[side], step);
}

void arch_visit(Arch *arch, void (*visit)(const char *name, Ensemble *ensemble, void *state),
                void *state) {
    for (Cell *cell = arch->cells; cell < arch->cells + arch->cell_count; cell++)
        for (int side = 0; side < 2; side++)
            for (int step = 0; step < cell->chains[side].count; step++)
                visit(arch_step_name(cell, side, step).text, &cell->chains[side].steps[step],
                      state);
    visit("head", &arch->head, state);
}

unsigned arch_features(const Arch *arch) {
    unsigned set = 0;
    for (const Cell *cell = arch->cells; cell < arch->cells + arch->cell_count; cell++)
        for (const Chain *chain = cell->chains; chain < cell->chains + cell_sides(cell); chain++) {
            const Ensemble *view = chain_features(chain);
            if (chain->from == FROM_INPUT)
                set |= 1U << (view ? view->candidates[0].size : FEATURE_RAW);
        }
    return set;
}

static void note_choice(const char *name, Ensemble *ensemble, void *found) {
    *(bool *)found |= ensemble->count > 1;
}

bool arch_has_choices(const Arch *arch) {
    bool found = false;
    arch_visit((Arch *)arch, note_choice, &found);
    return found;
}

Arch arch_emptied(const Arch *arch) {
    return (Arch){.input = arch->input,
                  .rate = arch->rate,
                  .precision = arch->precision,
                  .task = arch->task,
                  .outputs = arch->outputs};
}

Arch arch_copy(const Arch *arch) {
    Arch copy = arch_emptied(arch);
    copy.head = arch->head;
    for (int i = 0; i < arch->cell_count; i++)
        APPEND(copy.cells, copy.cell_count, arch->cells[i]);
    return copy;
}

void arch_free(Arch *arch) {
    free(arch->cells);
    *arch = (Arch){0};
}
