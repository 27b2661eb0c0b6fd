// Makes all the widths of a derived network larger or smaller by one factor.
#pragma once

#include "search/space/derive.h"

// Returns the widest copy that fits the budget, at most `most` times as wide as the original. If
// none fits, it has one channel wherever it can.
Arch scale_to_budget(const Arch *arch, Budget budget, double most);

// The usual limit, and the highest. A budget that they leave unused is far more than a search's
// graphs need, and filling it would only cost time.
#define USUAL_WIDENING 2.0
#define MOST_WIDENING 4.0

// Returns a copy that is wide enough to leave shrinking a choice, and never narrower.
Arch scale_generously(const Arch *arch, Budget budget, double most);

// As derive_arch, for an Arch that will be narrowed: its candidates need only fit the budget once
// every width is down to one channel.
Arch scale_derive(const Arch *arch, const cJSON *probabilities, Budget budget);

// True if some network derived from the Arch fits the budget at some width.
bool scale_can_fit(const Arch *arch, Budget budget);

// Gives an Arch the widths of another with the same cells.
void scale_like(Arch *arch, const Arch *other);
