#include "search/space/space.h"

#include "base/numbers.h"
#include "search/space/adapt.h"

#include <math.h>
#include <stdio.h>

enum { CLASSIC_DEPTH = 6 };

// Other signals keep to `raw`. On few cases, validation picks among views mostly by chance.
static Ensemble default_features(const Space *space) {
    Character data = space->character;
    if (data.is_sound)
        return ensemble_of(KIND_FEATURES, "logmel");
    if (space->cells || space->preset != PRESET_BLOCKS)
        return ensemble_of(KIND_FEATURES, "raw");
    const char *names = data.vibrates          ? "spectrogram raw spectrum envelope"
                        : data.varies_in_level ? "compressed raw"
                                               : "raw";
    return ensemble_of(KIND_FEATURES,
                       phrase_format("%s%s", names, data.trends ? " trend" : "").text);
}

// Returns the preset's candidates of one kind, separated by spaces, or NULL for none.
static const char *default_candidates(const Space *space, Kind kind, bool is_signal) {
    static const char *const classic[KIND_COUNT] = {
        [KIND_CONV] = "conv3 conv5 conv7 conv9 tconv3 tconv5 tconv7 tconv9",
        [KIND_ACTIVATION] = "gelu hardsigmoid hardtanh lisht mish relu",
        [KIND_POOL] = "max mean",
        [KIND_NORM] = "batch instance",
        [KIND_HEAD] = "bins2", // the last cell's two values, as they are
    };
    static const char *const signals[KIND_COUNT] = {
        [KIND_CONV] = ("conv3 conv5 conv9 conv3d2 conv5d2 conv9d2 "
                       "conv3d4 conv5d4 conv9d4 conv3d8 conv5d8 conv9d8 diff9"),
        [KIND_ACTIVATION] = "gelu relu mish",
        [KIND_POOL] = "max mean",
        [KIND_NORM] = "batch instance",
        [KIND_HEAD] = "mean max bins8",
    };
    static const char *const images[KIND_COUNT] = {
        [KIND_CONV] = "conv1 conv3 conv5 conv3d2 sep3 sep5",
        [KIND_ACTIVATION] = "gelu relu mish",
        [KIND_POOL] = "max mean",
        [KIND_NORM] = "batch instance",
        [KIND_HEAD] = "mean max bins4",
    };
    // Generated graphs leave out the candidates that cost time and seldom change the score.
    static const char *const few[KIND_COUNT] = {
        [KIND_CONV] = "conv5 conv9 conv5d2 conv9d2 conv9d4 diff9",
        [KIND_ACTIVATION] = "gelu",
        [KIND_NORM] = "batch",
    };
    // A lean graph starts from the longest of these filters, and may shrink to the others.
    if (space->is_lean && kind == KIND_CONV)
        return is_signal ? "conv9 conv7 conv5 conv3 conv1 conv9d2 conv5d2 conv3d2 conv3d4 "
                           "diff9 diff5 diff3 diff5d2 sep9 sep7 sep5 sep3 "
                           "sep9d2 sep7d2 sep5d2 sep3d2 sep5d4 sep3d4 sep3d8"
                         : "conv3 conv1 sep5 sep3";
    if (space->precision == PRECISION_INT8 && kind == KIND_NORM)
        return "batch"; // it folds into a filter, while an instance norm needs float32
    if (space->is_lean && kind == KIND_HEAD)
        return "mean max bins2 bins4";
    if (!space->cells && space->preset != PRESET_CLASSIC && few[kind] &&
        (kind != KIND_CONV || (is_signal && !budget_is_set(space->budget))))
        return few[kind];
    bool is_sequence = space->preset == PRESET_SEQUENCE;
    if (kind == KIND_RECURRENT)
        return is_sequence || space->cells ? "rnn gru lstm bigru bilstm" : NULL;
    if (space->cells && kind == KIND_HEAD)
        return "mean";
    if (is_sequence && kind == KIND_HEAD)
        return "mean max last";
    return (space->preset == PRESET_CLASSIC ? classic : is_signal ? signals : images)[kind];
}

// The plain network is the one to fall back on, so it avoids the views that lose the waveform.
static int first_in_time(const Ensemble *offered) {
    for (int i = 0; i < offered->count; i++)
        if (!feature_reshapes(offered->candidates[i].size))
            return i;
    return 0;
}

static Feature feature_of_graph(const Space *space, int id) {
    const Ensemble *offered = &space->ensembles[KIND_FEATURES];
    int turn = (id == PLAIN_GRAPH ? first_in_time(offered) : id - 1) + space->skipped_views;
    return offered->count ? offered->candidates[turn % offered->count].size : FEATURE_RAW;
}

void space_fill_defaults(Space *space, Shape input) {
    bool is_classic = space->preset == PRESET_CLASSIC;
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *names = default_candidates(space, kind, input.rank == 2);
        if (space->ensembles[kind].count == 0 && names)
            space->ensembles[kind] = ensemble_of(kind, names);
    }
    if (space->ensembles[KIND_FEATURES].count == 0)
        space->ensembles[KIND_FEATURES] = default_features(space);
    if (space->joins.count == 0)
        space->joins = (Joins){is_classic ? 2 : 1, {JOIN_SUM, JOIN_PRODUCT}};
    input = feature_usual_shape(feature_of_graph(space, PLAIN_GRAPH), input, space->rate);
    if (space->depth < 0)
        space->depth = is_classic                         ? CLASSIC_DEPTH
                       : space->preset == PRESET_SEQUENCE ? sequence_default_depth(input)
                                                          : blocks_default_depth(space, input);
}

static Rng rng_of_graph(const Space *space, int id) {
    return rng_fork(rng_seed(space->seed), "graph", id);
}

static bool generate(const Space *space, int id, Arch *arch, Error *error) {
    Rng rng = rng_of_graph(space, id);
    arch->head = space->ensembles[KIND_HEAD];
    if (space->preset == PRESET_SEQUENCE)
        return sequence_draw(space, rng, arch, error);
    if (space->preset == PRESET_PLAIN || (space->preset == PRESET_BLOCKS && id == PLAIN_GRAPH))
        return blocks_plain(space, arch, error);
    if (space->attempt)
        rng = rng_fork(rng, "attempt", space->attempt);
    if (space->is_lean)
        return lean_draw(space, rng, arch, error);
    bool drawn = space->preset == PRESET_CLASSIC ? classic_draw(space, rng, arch, error)
                                                 : blocks_draw(space, rng, arch, error);
    return drawn && sequence_offer(&space->ensembles[KIND_RECURRENT], arch, error);
}

// The `norm` is left out if it is empty.
static bool add_view_cell(Feature feature, Ensemble norm, Arch *arch, Error *error) {
    Cell view = {.id = "view", .shape = feature_usual_shape(feature, arch->input, arch->rate)};
    view.chains[0] = (Chain){.from = FROM_INPUT,
                             .count = 1 + norm.count,
                             .steps = {ensemble_of(KIND_FEATURES, feature_names[feature]), norm}};
    cell_make_single(&view);
    return (feature_check(feature, arch->input, view.shape, error) ||
            FAIL_IN(error, "space.ensembles.features")) &&
           arch_add_cell(arch, view, error);
}

bool space_add_view(const Space *space, int id, Arch *arch, Error *error) {
    Feature feature = feature_of_graph(space, id);
    Ensemble norm = {
        KIND_NORM, feature_reshapes(feature), {space->ensembles[KIND_NORM].candidates[0]}};
    return feature == FEATURE_RAW || add_view_cell(feature, norm, arch, error);
}

bool space_draw_ridge(int index, Arch *arch, Error *error) {
    arch->head = ensemble_of(KIND_HEAD, "ridge");
    return add_view_cell(index ? FEATURE_DIFFERENCE : FEATURE_RAW, (Ensemble){0}, arch, error);
}

// The generator takes the view for its input.
static bool generate_on_view(const Space *space, int id, Arch *arch, Error *error) {
    Arch rest = arch_emptied(arch);
    rest.input = arch->cells[0].shape;
    bool ok = rest.input.dims[1] == 1
                  ? perceptron_draw(space, id, rng_of_graph(space, id), &rest, error)
                  : generate(space, id, &rest, error);
    for (int i = 0; ok && i < rest.cell_count; i++) {
        for (int side = 0; side < 2; side++)
            rest.cells[i].chains[side].from++;
        ok = arch_add_cell(arch, rest.cells[i], error);
    }
    arch->head = rest.head;
    arch_free(&rest);
    return ok;
}

bool space_draw(const Space *space, int id, Arch *arch, Fault *fault) {
    Networks networks = space->networks;
    if (networks.count) {
        fault->item = NULL;
        return adapt_network(&networks.archs[(id - 1) % networks.count], arch, fault->error) ||
               FAIL_IN(fault->error, "space.networks");
    }
    arch->head = space->ensembles[KIND_HEAD];
    if (space->cells)
        return arch_read_cells(arch, space->cells, space->ensembles, fault);
    return space_add_view(space, id, arch, fault->error) &&
           (arch->cell_count ? generate_on_view : generate)(space, id, arch, fault->error);
}

Cell space_next_cell(const Space *space, const Arch *arch, Rng *rng) {
    Cell cell = {.join = space->joins.joins[rng_between(rng, 0, space->joins.count - 1)]};
    snprintf(cell.id, sizeof cell.id, "c%d", arch->cell_count + 1);
    return cell;
}

int space_narrowed(const Space *space, int width, Shape shape) {
    double kept = width * (1 - space->narrowing);
    if (space->most_cell_values)
        kept = fmin(kept, space->most_cell_values / (double)shape_count_from(shape, 1));
    return kept >= 16 ? (int)kept / 4 * 4 : MAX((int)kept, 1);
}
