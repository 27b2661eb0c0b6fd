#include "search/shrink/scale.h"

#include "base/numbers.h"
#include "search/shrink/layers.h"

#include <math.h>
#include <stdlib.h>

enum { BISECTIONS = 10 };
#define GENEROSITY 2.0 // a graph starts from at least this many times its budget

static void set_factor(Arch *scaled, const Arch *arch, const Layers *layers, double factor) {
    for (int i = 0; i < arch->cell_count; i++)
        if (layers->widths[i] == i)
            layers_set_width(layers, scaled, i,
                             clamp((int)(factor * arch->cells[i].shape.dims[0]), 1, MAX_CHANNELS));
}

static bool fits(const Arch *arch, Budget budget) {
    Cost cost;
    Error ignored; // training will meet the same error
    return cost_of_arch(arch, &cost, &ignored) && budget_excess(budget, cost) < 0;
}

// Equal widths all grow at the same factor, which can leave room for some of them.
static void use_rest(Arch *arch, const Layers *layers, Budget budget) {
    for (int i = arch->cell_count - 1; i >= 0; i--) {
        int channels = arch->cells[i].shape.dims[0];
        layers_set_width(layers, arch, i, channels + 1);
        if (!fits(arch, budget))
            layers_set_width(layers, arch, i, channels);
    }
}

Arch scale_to_budget(const Arch *arch, Budget budget, double most) {
    Arch scaled = arch_copy(arch);
    Layers layers = layers_of(arch);
    set_factor(&scaled, arch, &layers, most);
    if (!fits(&scaled, budget)) {
        double low = 0, high = most;
        for (int i = 0; i < BISECTIONS; i++) {
            double middle = (low + high) / 2;
            set_factor(&scaled, arch, &layers, middle);
            *(fits(&scaled, budget) ? &low : &high) = middle;
        }
        set_factor(&scaled, arch, &layers, low);
        use_rest(&scaled, &layers, budget);
    }
    free(layers.items);
    return scaled;
}

// RAM alone is no reason to be wider, since users set it to what their chip happens to have.
Arch scale_generously(const Arch *arch, Budget budget, double most) {
    for (int r = 0; r < RESOURCE_COUNT; r++)
        budget.of[r] *= GENEROSITY;
    bool has_room =
        (budget.params || budget.flash || budget_limits_work(budget)) && fits(arch, budget);
    return has_room ? scale_to_budget(arch, budget, most) : arch_copy(arch);
}

void scale_like(Arch *arch, const Arch *other) {
    for (int i = 0; i < arch->cell_count; i++)
        arch->cells[i].shape.dims[0] = other->cells[i].shape.dims[0];
}

static Arch derive_thinnest(const Arch *arch, const cJSON *probabilities, Budget budget) {
    Arch thin = arch_copy(arch);
    Layers layers = layers_of(arch);
    set_factor(&thin, arch, &layers, 0);
    Arch derived = derive_arch(&thin, probabilities, budget);
    free(layers.items);
    arch_free(&thin);
    return derived;
}

Arch scale_derive(const Arch *arch, const cJSON *probabilities, Budget budget) {
    Arch derived = derive_thinnest(arch, probabilities, budget);
    scale_like(&derived, arch);
    return derived;
}

bool scale_can_fit(const Arch *arch, Budget budget) {
    Arch thinnest = derive_thinnest(arch, NULL, budget);
    bool can_fit = fits(&thinnest, budget);
    arch_free(&thinnest);
    return can_fit;
}
