#include "nn/cpu/grid.h"

int *grid_offsets(Pool *pool, Shape points, const int *steps, Shape size, int channels) {
    size_t count = shape_count(points);
    int *offsets = POOL_NEW(pool, int, count);
    for (size_t i = 0; i < count; i++) {
        int place[MAX_RANK], position = 0;
        shape_locate(points, i, place);
        for (int axis = 0; axis < points.rank; axis++)
            position = position * size.dims[axis] + place[axis] * (steps ? steps[axis] : 1);
        offsets[i] = position * channels;
    }
    return offsets;
}

int *grid_multiples(Pool *pool, int count, int step) {
    int *offsets = POOL_NEW(pool, int, count);
    for (int i = 0; i < count; i++)
        offsets[i] = i * step;
    return offsets;
}
