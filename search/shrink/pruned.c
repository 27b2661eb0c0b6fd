#include "search/shrink/pruned.h"

#include <math.h>
#include <stdlib.h>

Pruned pruned_create(const Arch *original, const Ensemble *offered) {
    Pruned pruned = {
        .arch = arch_copy(original), .offered = offered, .original = layers_of(original)};
    for (int i = 0; i < original->cell_count; i++)
        pruned.closed[i] = NEW(bool, original->cells[i].shape.dims[0]);
    return pruned;
}

// Returns the original index of each of the `count` channels that a width keeps.
static int *kept_channels(const Pruned *pruned, int width, int count) {
    int *kept = NEW(int, count);
    for (int i = 0, channel = 0; i < count; channel++)
        if (width < 0 || !pruned->closed[width][channel])
            kept[i++] = channel;
    return kept;
}

// One plane of every group, on the host.
typedef struct {
    float *of[MAX_PARAMETER_GROUPS];
} Planes;

typedef struct {
    const Pruned *pruned;
    const Store *from, *to;
    Planes old, new;
} Carrier;

static void carry_tensor(Carrier *carrier, const Layer *before, const Layer *after,
                         const char *field) {
    LayerTensor from = layer_tensor(before, field, carrier->from);
    LayerTensor to = layer_tensor(after, field, carrier->to);
    if (!from.tensor)
        return;
    const float *old = carrier->old.of[from.tensor->group];
    float *new = carrier->new.of[to.tensor->group];
    int *ins = kept_channels(carrier->pruned, from.reads, to.in);
    int *outs = kept_channels(carrier->pruned, from.writes, to.out);
    bool has_bins = from.bins > 1, is_linked = from.is_filter || has_bins;
    int count = from.taps;
    Link *links = is_linked ? layer_links(before, after, &count) : NULL;
    memset(new + to.tensor->offset, 0, shape_count(to.tensor->shape) * sizeof(float));
    for (int i = 0; i < count; i++) {
        Link link = is_linked ? links[i] : (Link){.from = i, .to = i, .share = 1};
        for (int in = 0; in < to.in; in++) {
            const float *row = old + (has_bins ? layer_offset(from, 0, ins[in], link.from, 0)
                                               : layer_offset(from, link.from, ins[in], 0, 0));
            float *sums = new + (has_bins ? layer_offset(to, 0, in, link.to, 0)
                                          : layer_offset(to, link.to, in, 0, 0));
            for (int out = 0; out < to.out; out++)
                sums[out] += link.share * row[outs[out]];
        }
    }
    free(links);
    free(ins);
    free(outs);
}

static void carry_plane(const Pruned *pruned, const Layers *layers, const Store *from, Store *to,
                        Plane plane) {
    Carrier carrier = {.pruned = pruned, .from = from, .to = to};
    for (ParameterGroup group = 0; group < MAX_PARAMETER_GROUPS; group++) {
        carrier.old.of[group] = store_read_plane(from, group, plane);
        carrier.new.of[group] = store_read_plane(to, group, plane);
    }
    for (const Layer *layer = layers->items; layer < layers->items + layers->count; layer++)
        for (const char *const *field = layer_fields; *field; field++)
            carry_tensor(&carrier, layers_find(&pruned->original, layer), layer, *field);
    for (ParameterGroup group = 0; group < MAX_PARAMETER_GROUPS; group++) {
        float *values = carrier.new.of[group];
        // Muon keeps signed values in this plane, and a filter of one channel passes to AdamW.
        for (size_t i = 0; plane == PLANE_SECOND_MOMENT && i < to->groups[group].length; i++)
            values[i] = fabsf(values[i]);
        store_write_plane(to, group, plane, values);
        free(values);
        free(carrier.old.of[group]);
    }
}

void pruned_carry(const Pruned *pruned, const Store *from, Store *to) {
    Layers layers = layers_of(&pruned->arch);
    for (Plane plane = 0; plane < PLANE_GRADIENT; plane++)
        carry_plane(pruned, &layers, from, to, plane);
    free(layers.items);
}

void pruned_free(Pruned *pruned) {
    for (int i = 0; i < MAX_CELLS; i++)
        free(pruned->closed[i]);
    free(pruned->original.items);
    arch_free(&pruned->arch);
}
