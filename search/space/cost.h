// The cost of an exported model.
#pragma once

#include "search/firmware/routine.h"
#include "search/space/budget.h"

// Returns the cost of a graph from export_graph, as that routine computes it.
Cost cost_of_routine(const Routine *routine, const Graph *graph);

// Returns the cost of the model that averages these derived Archs.
bool cost_of_model(const Arch *const *archs, int count, Cost *cost, Error *error);
bool cost_of_arch(const Arch *arch, Cost *cost, Error *error);
