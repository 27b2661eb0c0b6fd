#include "search/shrink/shrink.h"

#include <math.h>
#include <stdlib.h>

// The first cuts are nearly free, and the network needs longer to recover from the last ones.
Budget shrink_waypoint(Cost first, Budget budget, double progress) {
    double left = pow(1 - progress, 2);
    for (int r = 0; r < RESOURCE_COUNT; r++)
        if (budget.of[r] && first.of[r] > budget.of[r])
            budget.of[r] *= pow(first.of[r] / budget.of[r], left);
    return budget;
}

double shrink_overshoot(Cost cost, Budget budget) {
    double sum = 0;
    for (int r = 0; r < RESOURCE_COUNT; r++)
        sum += budget.of[r] ? fmax(cost.of[r] / budget.of[r] - 1, 0) : 0;
    return sum;
}

// A gate that is still open, and what closing it saved when that was last computed.
typedef struct {
    const Gate *gate;
    Cost saving;
    double loss; // its saliency, adjusted for the cuts that have been made since
    bool is_open, is_current;
} Offer;

static bool is_same_cut(const Gate *a, const Gate *b) {
    return a == b || (a->kind == GATE_CHANNEL && b->kind == GATE_CHANNEL && a->width == b->width);
}

// The fewer channels a cut leaves, the less they can stand in for the one that goes. A gradient
// cannot show that: a norm hides a change of scale, and so the loss of a layer's only input.
static double scarcity_of(const Gate *gate, const Arch *after) {
    if (gate->kind != GATE_CHANNEL)
        return 1;
    double ratio = (double)gate->channels / after->cells[gate->width].shape.dims[0];
    return ratio * ratio;
}

// The channels of a width all save the same, so they are priced together.
static bool price(Offer *offers, int count, const Gate *gate, const Pruned *pruned, Cost now,
                  Error *error) {
    Arch arch = arch_copy(&pruned->arch);
    Cost cost = now;
    bool can_close = gate_close(gate, pruned, &arch);
    bool ok = !can_close || cost_of_arch(&arch, &cost, error);
    double scarcity = can_close ? scarcity_of(gate, &arch) : 1;
    arch_free(&arch);
    for (Offer *offer = offers; offer < offers + count; offer++) {
        if (!is_same_cut(offer->gate, gate))
            continue;
        offer->is_open &= can_close;
        offer->is_current = true;
        offer->loss = offer->gate->saliency * scarcity;
        for (int r = 0; r < RESOURCE_COUNT; r++)
            offer->saving.of[r] = now.of[r] - cost.of[r];
    }
    return ok;
}

static Cost less(Cost cost, Cost saving) {
    for (int r = 0; r < RESOURCE_COUNT; r++)
        cost.of[r] -= saving.of[r];
    return cost;
}

double shrink_usage(Cost cost, Budget budget) {
    double most = 0;
    for (int r = 0; r < RESOURCE_COUNT; r++)
        most = fmax(most, budget.of[r] ? cost.of[r] / budget.of[r] : 0);
    return most;
}

// Finds the offer that loses least for what it saves, and leaves at least that usage.
static Offer *best_leaving(Offer *offers, int count, Cost now, Budget budget, double least_usage) {
    Offer *best = NULL;
    double least = INFINITY;
    for (Offer *offer = offers; offer < offers + count; offer++) {
        Cost after = less(now, offer->saving);
        double gain = shrink_overshoot(now, budget) - shrink_overshoot(after, budget);
        if (offer->is_open && gain > 0 && shrink_usage(after, budget) >= least_usage &&
            (!best || offer->loss / gain < least)) {
            best = offer;
            least = offer->loss / gain;
        }
    }
    return best;
}

// Nothing can be added back, so the last cut should land close under the budget.
static Offer *best_offer(Offer *offers, int count, Cost now, Budget budget) {
    return best_leaving(offers, count, now, budget, FULL_USAGE)
               ?: best_leaving(offers, count, now, budget, 0);
}

// RAM is a peak, so where two tensors share it, no single cut may lower it. This makes a start on
// the largest cell. Returns NULL if every width is down to one channel.
static Offer *offer_of_largest(Offer *offers, int count, const Arch *arch) {
    Offer *best = NULL;
    size_t most = 0;
    for (Offer *offer = offers; offer < offers + count; offer++) {
        if (!offer->is_open || offer->gate->kind != GATE_CHANNEL)
            continue;
        size_t values = shape_count(arch->cells[offer->gate->width].shape);
        if (!best || values > most ||
            (values == most && offer->gate->saliency < best->gate->saliency)) {
            best = offer;
            most = values;
        }
    }
    return best;
}

static bool price_all(Offer *offers, int count, const Pruned *pruned, Cost now, Error *error) {
    for (Offer *offer = offers; offer < offers + count; offer++)
        if (offer->is_open && !offer->is_current &&
            !price(offers, count, offer->gate, pruned, now, error))
            return false;
    return true;
}

static void take(Offer *offer, Pruned *pruned) {
    const Gate *gate = offer->gate;
    gate_close(gate, pruned, &pruned->arch);
    if (gate->kind == GATE_CHANNEL)
        pruned->closed[gate->width][gate->channel] = true;
    offer->is_open = false;
}

// A cut mostly lowers what the others save. So only the best offer is priced again, until it stays
// the best.
bool shrink_to(Pruned *pruned, const Gates *gates, Budget budget, Budget waypoint, Error *error) {
    const int count = gates->count;
    Offer *offers = NEW(Offer, count);
    for (int i = 0; i < count; i++)
        offers[i] =
            (Offer){.gate = &gates->items[i], .is_open = true, .loss = gates->items[i].saliency};
    Cost now;
    bool ok = cost_of_arch(&pruned->arch, &now, error);
    while (ok && budget_excess(waypoint, now) >= 0) {
        Offer *best = best_offer(offers, count, now, budget);
        if (!best) {
            ok = price_all(offers, count, pruned, now, error);
            best = best_offer(offers, count, now, budget)
                       ?: offer_of_largest(offers, count, &pruned->arch);
        }
        if (!ok || !best)
            break;
        if (!best->is_current) {
            ok = price(offers, count, best->gate, pruned, now, error);
            continue;
        }
        take(best, pruned);
        now = less(now, best->saving);
        for (int i = 0; i < count; i++)
            offers[i].is_current = false;
    }
    free(offers);
    return ok;
}
