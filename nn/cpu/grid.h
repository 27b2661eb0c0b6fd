// Offset tables, which let one loop serve any number of spatial axes.
#pragma once

#include "base/memory.h"
#include "nn/shape.h"

// For each point of `points` in row-major order, its offset in a channels-last array of the
// spatial size `size`. Neighbouring points lie `steps` apart on each axis; NULL means 1.
int *grid_offsets(Pool *pool, Shape points, const int *steps, Shape size, int channels);

// 0, step, 2·step and so on.
int *grid_multiples(Pool *pool, int count, int step);
