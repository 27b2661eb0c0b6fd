#include "search/shrink/gates.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef struct {
    Gates gates;
    const Pruned *pruned;
    const Layers *layers;
    const Store *store;
    const float *weights;
} Lister;

static void add_change(Gate *gate, size_t offset, float amount) {
    APPEND(gate->changes, gate->change_count, ((Change){offset, amount}));
}

// A channel is closed where it is read, so that its constant part goes too.
static void add_channel(Lister *lister, int width, int channel, const LayerTensor *readers) {
    Gate gate = {.kind = GATE_CHANNEL,
                 .width = width,
                 .channel = channel,
                 .channels = lister->pruned->arch.cells[width].shape.dims[0]};
    for (const LayerTensor *t = readers; t < readers + lister->layers->count; t++)
        for (int tap = 0; t->reads == width && tap < t->taps; tap++)
            for (int i = 0; i < t->bins * t->out; i++) {
                size_t offset = layer_offset(*t, tap, channel, 0, 0) + i;
                add_change(&gate, offset, lister->weights[offset]);
            }
    APPEND(lister->gates.items, lister->gates.count, gate);
}

static void add_channels(Lister *lister, const Arch *arch) {
    const Layers *layers = lister->layers;
    LayerTensor *readers = NEW(LayerTensor, layers->count);
    for (int i = 0; i < layers->count; i++)
        readers[i] = layer_tensor(&layers->items[i], "weight", lister->store);
    for (int cell = 0; cell < arch->cell_count; cell++)
        for (int c = 0; layers->widths[cell] == cell && c < arch->cells[cell].shape.dims[0]; c++)
            add_channel(lister, cell, c, readers);
    free(readers);
}

// The tensor that holds a layer's taps, or its bins.
static LayerTensor filter_of(const Lister *lister, const Layer *layer) {
    const char *field = layer->candidate.family == FAMILY_SEP ? "depthwise" : "weight";
    return layer_tensor(layer, field, lister->store);
}

// Δ is the layer's weights less those that would compute what the cheaper candidate does.
static void add_candidate(Lister *lister, const Layer *layer, Candidate candidate) {
    Layer cheaper = *layer;
    cheaper.candidate = candidate;
    Gate gate = {.kind = GATE_CANDIDATE, .layer = layer, .cheaper = cheaper.candidate};
    LayerTensor t = filter_of(lister, layer);
    const size_t first = t.tensor->offset, stride = (size_t)(t.bins > 1 ? 1 : t.in) * t.out;
    gate.change_count = (int)shape_count(t.tensor->shape);
    gate.changes = NEW(Change, gate.change_count);
    for (int i = 0; i < gate.change_count; i++)
        gate.changes[i] = (Change){first + i, lister->weights[first + i]};
    int count;
    Link *links = layer_links(layer, &cheaper, &count);
    float *merged = NEW(float, (size_t)t.taps *t.bins);
    for (int i = 0; i < t.in * t.out; i++) {
        Change *changes = gate.changes + layer_offset(t, 0, i / t.out, 0, i % t.out) - first;
        memset(merged, 0, (size_t)t.taps * t.bins * sizeof(float));
        for (const Link *link = links; link < links + count; link++)
            merged[link->to] += link->share * changes[link->from * stride].amount;
        for (const Link *link = links; link < links + count; link++)
            changes[link->from * stride].amount -= link->back * merged[link->to];
    }
    free(merged);
    free(links);
    APPEND(lister->gates.items, lister->gates.count, gate);
}

// Each of these gates leads to one of the next smaller candidates that the space offers.
static void add_candidates(Lister *lister, const Layer *layer) {
    const Ensemble *offered = &lister->pruned->offered[layer->kind];
    Ensemble smaller = {.kind = layer->kind};
    for (int i = 0; i < offered->count; i++)
        if (candidate_contains(layer->candidate, offered->candidates[i]))
            smaller.candidates[smaller.count++] = offered->candidates[i];
    smaller = ensemble_largest(&smaller);
    for (int i = 0; i < smaller.count; i++)
        add_candidate(lister, layer, smaller.candidates[i]);
}

// A chain is closed at its last layer with weights, since an activation keeps 0 near 0.
static void add_chain(Lister *lister, int cell) {
    static const char *const fields[] = {"weight", "bias", "scale", "shift"};
    const Layers *layers = lister->layers;
    Gate gate = {.kind = GATE_CHAIN};
    for (int i = layers->count - 1; i >= 0 && !gate.change_count; i--) {
        gate.layer = &layers->items[i];
        if (gate.layer->cell != cell || gate.layer->side != 1)
            continue;
        if (gate.layer->candidate.family == FAMILY_INSTANCE_NORM)
            break; // it undoes the scale of any weights before it
        for (int k = 0; k < COUNT_OF(fields); k++) {
            const Tensor *tensor = layer_tensor(gate.layer, fields[k], lister->store).tensor;
            for (size_t at = 0; tensor && at < shape_count(tensor->shape); at++)
                add_change(&gate, tensor->offset + at, lister->weights[tensor->offset + at]);
        }
    }
    if (gate.change_count)
        APPEND(lister->gates.items, lister->gates.count, gate);
}

Gates gates_of(const Pruned *pruned, const Store *store) {
    float *weights = store_read_plane(store, GROUP_WEIGHTS, PLANE_VALUE);
    Lister lister = {
        .pruned = pruned, .layers = &pruned->original, .store = store, .weights = weights};
    add_channels(&lister, &pruned->arch);
    for (int i = 0; i < pruned->original.count; i++)
        add_candidates(&lister, &pruned->original.items[i]);
    for (int cell = 0; cell < pruned->arch.cell_count; cell++)
        if (pruned->arch.cells[cell].join == JOIN_SUM)
            add_chain(&lister, cell);
    free(weights);
    return lister.gates;
}

void gates_observe(Gates *gates, const Store *store) {
    float *gradient = store_read_plane(store, GROUP_WEIGHTS, PLANE_GRADIENT);
    for (Gate *gate = gates->items; gate < gates->items + gates->count; gate++) {
        double slope = 0;
        for (const Change *c = gate->changes; c < gate->changes + gate->change_count; c++)
            slope += (double)c->amount * gradient[c->offset];
        gate->saliency += slope * slope;
    }
    free(gradient);
}

static bool close_channel(const Gate *gate, const Pruned *pruned, Arch *arch) {
    int channels = arch->cells[gate->width].shape.dims[0];
    if (channels > 1)
        layers_set_width(&pruned->original, arch, gate->width, channels - 1);
    return channels > 1;
}

// A layer changes in one way at a time, since its other gates were measured on what it was.
static bool is_untouched(const Layer *layer, Arch *arch) {
    if (layer->side == 1 && arch->cells[layer->cell].is_single)
        return false;
    return ensemble_find(layer_ensemble(layer, arch), layer->candidate) == 0;
}

bool gate_close(const Gate *gate, const Pruned *pruned, Arch *arch) {
    if (gate->kind == GATE_CHANNEL)
        return close_channel(gate, pruned, arch);
    if (!is_untouched(gate->layer, arch))
        return false;
    if (gate->kind == GATE_CHAIN)
        cell_make_single(&arch->cells[gate->layer->cell]);
    else
        layer_ensemble(gate->layer, arch)->candidates[0] = gate->cheaper;
    return true;
}

void gates_free(Gates *gates) {
    for (int i = 0; i < gates->count; i++)
        free(gates->items[i].changes);
    free(gates->items);
}
