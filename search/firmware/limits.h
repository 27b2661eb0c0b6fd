// The functions in layers/ take fewer arguments than the ops have attributes, and
// assume the rest. This checks those assumptions, so that a node is never written wrongly.
#pragma once

#include "nn/graph.h"

// Why the function for a node's op would compute something else than the node does, or
// NULL if nothing stands in the way. The reason completes "conv has no C form: ".
const char *limits_obstacle(const Graph *graph, NodeId id);
