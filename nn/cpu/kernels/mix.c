// Weighted sums: of tensors of one shape, and of filters whose taps differ.
// From the sum's gradient G: ∂part = p·G, and ∂p = ⟨G, part⟩.
#include "nn/cpu/kernels/kernels.h"

#include <stdlib.h>

enum { BLOCK = 2048 };

// The backward pass for `count` values of one part, at `at` in the part and `from` in the sum.
static double part_backward(const Call *call, int part, size_t at, size_t from, size_t count) {
    const Operand *input = &call->inputs[part];
    const float *sum_gradient = call->output.gradient + from;
    if (input->gradient)
        scale_into(input->gradient + at, sum_gradient, mixture_weight(call, part), count,
                   input->accumulate);
    if (!mixture_probabilities(call)->gradient)
        return 0;
    return vec_sum(add_products((Vec){0}, sum_gradient, input->data + at, count));
}

static void mix_forward(const Call *call, const Team *team) {
    Range range = team_share(team, shape_count(call->output.shape), CACHE_LINE);
    for (size_t i = range.begin; i < range.end; i += BLOCK)
        for (int part = 0; part < call->attributes->mixture.parts; part++)
            scale_into(call->output.data + i, call->inputs[part].data + i,
                       mixture_weight(call, part), MIN(BLOCK, range.end - i), part > 0);
}

static void mix_backward(const Call *call, const Team *team) {
    double products[MAX_PARTS] = {0};
    Range range = team_share(team, shape_count(call->output.shape), CACHE_LINE);
    for (size_t i = range.begin; i < range.end; i += BLOCK)
        for (int part = 0; part < call->attributes->mixture.parts; part++)
            products[part] += part_backward(call, part, i, i, MIN(BLOCK, range.end - i));
    mixture_emit(call, team, products);
}

// For each merged tap, where each filter keeps it.
typedef struct {
    int taps;
    size_t block; // in × out channels: the floats of one tap
    int *sources; // [taps][parts]: the tap's index in that filter, or -1
} Merge;

static bool filters_prepare(Call *call, Pool *pool, Error *error) {
    const MixtureAttributes *attributes = &call->attributes->mixture;
    int rank = call->inputs[0].shape.rank - 2, parts = attributes->parts;
    Taps merged = taps_of_filters(attributes->filters, parts, rank);
    Merge *merge = call->state = POOL_NEW(pool, Merge, 1);
    *merge = (Merge){merged.count, shape_count_from(call->inputs[0].shape, rank),
                     pool_adopt(pool, taps_sources(merged, attributes->filters, parts, rank))};
    free(merged.taps);
    return true;
}

static void filters_forward(const Call *call, const Team *team) {
    const Merge *merge = call->state;
    int parts = call->attributes->mixture.parts;
    Range taps = team_share(team, merge->taps, 1);
    for (size_t tap = taps.begin; tap < taps.end; tap++) {
        bool started = false;
        for (int part = 0; part < parts; part++) {
            int source = merge->sources[tap * parts + part];
            if (source < 0)
                continue;
            scale_into(call->output.data + tap * merge->block,
                       call->inputs[part].data + source * merge->block, mixture_weight(call, part),
                       merge->block, started);
            started = true;
        }
    }
}

static void filters_backward(const Call *call, const Team *team) {
    const Merge *merge = call->state;
    int parts = call->attributes->mixture.parts;
    double products[MAX_PARTS] = {0};
    Range taps = team_share(team, merge->taps, 1);
    for (size_t tap = taps.begin; tap < taps.end; tap++)
        for (int part = 0; part < parts; part++) {
            int source = merge->sources[tap * parts + part];
            if (source >= 0)
                products[part] += part_backward(call, part, source * merge->block,
                                                tap * merge->block, merge->block);
        }
    mixture_emit(call, team, products);
}

KERNEL(mix) = {.forward = mix_forward, .backward = mix_backward};
KERNEL(mix_filters) = {
    .prepare = filters_prepare, .forward = filters_forward, .backward = filters_backward};
