#include "search/shrink/layers.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

const char *const layer_fields[] = {"weight", "depthwise", "difference", "bias", "scale",
                                    "shift",  "mean",      "variance",   NULL};

static bool sets_width(const Ensemble *step) {
    const Candidate skip = {FAMILY_SKIP, 1, 1};
    return kind_is_layer(step->kind) && ensemble_find(step, skip) < 0;
}

static bool keeps_width(const Chain *chain) {
    for (int step = 0; step < chain->count; step++)
        if (sets_width(&chain->steps[step]))
            return false;
    return true;
}

static int width_of(const Layers *layers, int cell) {
    return cell == FROM_INPUT ? WIDTH_OF_INPUT : layers->widths[cell];
}

static void tie_widths(Layers *layers, const Arch *arch) {
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        layers->widths[i] = i;
        for (int side = 0; side < cell_sides(cell); side++) {
            int own = layers->widths[i], source = width_of(layers, cell->chains[side].from);
            for (int j = 0; j <= i && keeps_width(&cell->chains[side]); j++)
                if (layers->widths[j] == MAX(own, source))
                    layers->widths[j] = MIN(own, source);
        }
    }
}

static void add_chain(Layers *layers, const Arch *arch, int index, int side) {
    const Cell *cell = &arch->cells[index];
    const Chain *chain = &cell->chains[side];
    Shape size = shape_tail(arch_shape_of(arch, chain->from), 1);
    int width = width_of(layers, chain->from);
    for (int i = 0, place = 0; i < chain->count; i++) {
        const Ensemble *step = &chain->steps[i];
        if (step->kind == KIND_POOL) {
            size = shape_tail(cell->shape, 1);
            continue;
        }
        Layer layer = {.name = arch_step_name(cell, side, i),
                       .cell = index,
                       .side = side,
                       .place = place++,
                       .kind = step->kind,
                       .candidate = step->candidates[0],
                       .size = size,
                       .reads = width,
                       .writes = sets_width(step) ? layers->widths[index] : width};
        APPEND(layers->items, layers->count, layer);
        width = layer.writes;
    }
}

Layers layers_of(const Arch *arch) {
    Layers layers = {0};
    tie_widths(&layers, arch);
    for (int i = 0; i < arch->cell_count; i++)
        for (int side = 0; side < cell_sides(&arch->cells[i]); side++)
            add_chain(&layers, arch, i, side);
    int last = arch->cell_count - 1;
    Layer head = {.name = {"head"},
                  .cell = arch->cell_count,
                  .kind = KIND_HEAD,
                  .candidate = arch->head.candidates[0],
                  .size = shape_tail(arch->cells[last].shape, 1),
                  .reads = layers.widths[last],
                  .writes = FIXED_WIDTH};
    APPEND(layers.items, layers.count, head);
    return layers;
}

void layers_set_width(const Layers *layers, Arch *arch, int width, int channels) {
    for (int i = 0; i < arch->cell_count; i++)
        if (layers->widths[i] == width)
            arch->cells[i].shape.dims[0] = channels;
}

const Layer *layers_find(const Layers *layers, const Layer *other) {
    const Layer *layer = layers->items;
    while (layer->cell != other->cell || layer->side != other->side || layer->place != other->place)
        layer++;
    return layer;
}

Ensemble *layer_ensemble(const Layer *layer, Arch *arch) {
    if (layer->kind == KIND_HEAD)
        return &arch->head;
    Ensemble *step = arch->cells[layer->cell].chains[layer->side].steps;
    for (int place = 0; step->kind == KIND_POOL || place < layer->place; step++)
        place += step->kind != KIND_POOL;
    return step;
}

// The taps of a filter, or the bins of a head, along each axis.
static Shape places_of(const Layer *layer) {
    Shape places = layer->size;
    for (int axis = 0; axis < places.rank; axis++)
        places.dims[axis] = layer->kind == KIND_HEAD
                                ? MIN(layer->candidate.size, layer->size.dims[axis])
                                : layer->candidate.size;
    return places;
}

LayerTensor layer_tensor(const Layer *layer, const char *field, const Store *store) {
    Phrase name =
        phrase_format("%s.%s.%s", layer->name.text, candidate_name(layer->candidate).text, field);
    LayerTensor t = {.tensor = store_find(store, name.text),
                     .taps = 1,
                     .in = 1,
                     .bins = 1,
                     .reads = FIXED_WIDTH,
                     .writes = layer->writes};
    if (!t.tensor)
        return t;
    Shape shape = t.tensor->shape;
    t.out = shape.dims[shape.rank - 1];
    if (shape.rank == 1)
        return t;
    t.reads = layer->reads;
    t.writes = text_equal(field, "weight") ? layer->writes : FIXED_WIDTH;
    t.bins = layer->kind == KIND_HEAD ? (int)shape_count(places_of(layer)) : 1;
    t.in = shape.dims[shape.rank - 2] / t.bins;
    t.taps = (int)(shape_count(shape) / shape_count_from(shape, shape.rank - 2));
    t.is_filter = layer->kind == KIND_CONV &&
                  text_equal(field, layer->candidate.family == FAMILY_SEP ? "depthwise" : "weight");
    return t;
}

// A bin goes to the one that holds its centre.
static Link link_bins(int from, int from_count, int to_count) {
    return (Link){.from = from,
                  .to = (2 * from + 1) * to_count / (2 * from_count),
                  .share = 1,
                  .back = (float)to_count / (float)from_count};
}

// A tap is shared between its neighbours among the new ones, which keeps the response to a smooth
// signal. `spacing` is that of the new taps, in old ones. `upper` picks one of the two neighbours.
static Link link_taps(int from, int from_count, int to_count, double spacing, bool upper) {
    int from_centre = from_count / 2, to_centre = to_count / 2;
    double place = (from - from_centre) / spacing + to_centre;
    int to = (int)floor(place) + upper;
    float share = to >= 0 && to < to_count ? (float)(1 - fabs(place - to)) : 0;
    return (Link){.from = from, .to = to, .share = share, .back = share == 1};
}

static Link link_along(const Layer *from, const Layer *to, int axis, int place, bool upper) {
    int from_count = places_of(from).dims[axis], to_count = places_of(to).dims[axis];
    if (from->kind == KIND_HEAD)
        return upper ? (Link){0} : link_bins(place, from_count, to_count);
    int pooling = MAX(from->size.dims[axis] / to->size.dims[axis], 1);
    double spacing = (double)pooling * to->candidate.dilation / from->candidate.dilation;
    return link_taps(place, from_count, to_count, spacing, upper);
}

Link *layer_links(const Layer *from, const Layer *to, int *count) {
    const Shape places = places_of(from), new_places = places_of(to);
    Link *links = NULL;
    *count = 0;
    for (int index = 0; index < (int)shape_count(places); index++) {
        int place[MAX_RANK];
        shape_locate(places, index, place);
        for (int corner = 0; corner < 1 << places.rank; corner++) {
            Link link = {.from = index, .share = 1, .back = 1};
            for (int axis = 0; axis < places.rank; axis++) {
                Link along = link_along(from, to, axis, place[axis], corner >> axis & 1);
                link.to = link.to * new_places.dims[axis] + along.to;
                link.share *= along.share;
                link.back *= along.back;
            }
            if (link.share > 0)
                APPEND(links, *count, link);
        }
    }
    return links;
}
