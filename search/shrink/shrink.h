// Chooses the gates to close, so that a network meets a budget at the least loss.
#pragma once

#include "search/shrink/gates.h"
#include "search/space/cost.h"

// The budget to meet once `progress`, from 0 to 1, of the way from a first cost has been gone.
Budget shrink_waypoint(Cost first, Budget budget, double progress);

// The share that a cost takes of the tightest limit, and what that should come to in the end.
double shrink_usage(Cost cost, Budget budget);
#define FULL_USAGE 0.97

// How far a cost is over the budget, summed over the resources as shares of their limits.
double shrink_overshoot(Cost cost, Budget budget);

// Closes the gates that bring the network nearest to the budget for the least loss, until it fits
// the waypoint or none is left that would help.
bool shrink_to(Pruned *pruned, const Gates *gates, Budget budget, Budget waypoint, Error *error);
