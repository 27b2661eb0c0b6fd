// A smaller version of a network, which can take over the weights of what it keeps.
#pragma once

#include "search/shrink/layers.h"

typedef struct {
    Arch arch;               // its cells have the ids of the original's
    const Ensemble *offered; // by kind, the candidates that it may take
    Layers original;         // the layers before any cut
    bool *closed[MAX_CELLS]; // for each of the original's widths, the channels that are gone
} Pruned;

// Starts as a copy.
Pruned pruned_create(const Arch *original, const Ensemble *offered);

// Fills a store of the smaller network from one of the original, optimiser's moments included.
void pruned_carry(const Pruned *pruned, const Store *from, Store *to);

void pruned_free(Pruned *pruned);
