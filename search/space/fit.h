// Draws graphs that can fit a budget.
#pragma once

#include "search/space/cost.h"
#include "search/space/space.h"

// Like space_draw, but removes dead cells, and makes sure that the graph's cheapest candidates fit
// the budget. `networks` is how many share the user's budget, so that a failure can name the
// smallest total that would do.
bool fit_draw(const Space *space, int id, Budget budget, int networks, Arch *arch, Fault *fault);

// Draws a ridge graph, with as many filters as fit the budget.
bool fit_draw_ridge(int index, Budget budget, int networks, Arch *arch, Fault *fault);

// Refuses a budget that the smallest network's cost exceeds, and says what would be enough.
bool fit_check(Cost cost, Budget budget, int networks, Fault *fault);
