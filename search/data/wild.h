// Takes wild values and targets out of the cases that a model learns from, and warns of them.
#pragma once

#include "base/warnings.h"
#include "search/data/split.h"

typedef struct {
    bool only_warns;
    // For cases apart from the training source, a model with that source's ranges; else NULL. What
    // is not far from those is not wild, however rare it is among these cases.
    const Preprocessing *trained;
    Warnings *warnings;
} Mending;

// Finds out from the cases of `judged` which values are wild, and turns those of `mended` into
// gaps. Both are splits of `cases`.
void wild_clear_values(Cases *cases, const Split *judged, const Split *mended, Mending mending);

// Removes the cases that have a wild target.
void wild_remove_targets(Cases *cases, Mending mending);
