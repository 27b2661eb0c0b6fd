// Writes the body of the C export's model_predict. Each node becomes a call of a function in
// templates/c_layers.h.
#pragma once

#include "search/codegen/listing.h"
#include "search/space/placement.h"

// `members` gives, for each parameter node, its member in the struct of constants, and is NULL for
// other nodes. Fails if the template has no function that computes exactly what a node means.
bool c_calls_write(FILE *file, const Graph *graph, Placement placement, char *const *members,
                   Error *error);
