// Fits a derived network to other data.
#pragma once

#include "search/space/arch.h"

// Fills an Arch that has its input, task and outputs. The cells keep their candidates, their
// channels and the factors by which they pool; for the same input they stay as they are.
bool adapt_network(const Arch *network, Arch *arch, Error *error);
