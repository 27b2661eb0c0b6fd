// The functions in templates/c_layers.h take fewer arguments than the ops have attributes, and
// assume the rest. This checks those assumptions, so that a node is never written wrongly.
#pragma once

#include "nn/graph.h"

// Why the template's function for a node's op would compute something else than the node does, or
// NULL if nothing stands in the way. The reason completes "conv has no C form: ".
const char *c_limits_obstacle(const Graph *graph, NodeId id);
