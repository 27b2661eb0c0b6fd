// Lowers a network's resolution, by pooling earlier or more.
#pragma once

#include "search/shrink/layers.h"

// Halves the size of a cell, and of the later ones that would then be larger. Their filters keep
// their reach, as far as the `offered` ones allow. Returns false, and changes nothing, if the cell
// is too small for that.
bool coarsen(Arch *arch, int cell, const Ensemble *offered);
