#include "nn/cpu/tiling.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef enum { POINT_OWNED, POINT_NEIGHBOUR, POINT_OUTSIDE } PointKind;

typedef struct {
    Shape size, reach, tile_size;
    int corner[MAX_RANK]; // the tile's place among the others
} Cut;

bool tiling_tap_matters(Tap tap, Shape size) {
    for (int axis = 0; axis < size.rank; axis++)
        if (abs(tap.offsets[axis]) >= size.dims[axis])
            return false;
    return true;
}

Shape tiling_reach(Taps taps, Shape size) {
    Shape reach = {size.rank};
    for (int t = 0; t < taps.count; t++)
        for (int axis = 0; axis < size.rank && tiling_tap_matters(taps.taps[t], size); axis++)
            reach.dims[axis] = MAX(reach.dims[axis], abs(taps.taps[t].offsets[axis]));
    return reach;
}

// How many output positions a tile computes along one axis. A single tile that covers the whole
// axis needs less overlap, because both of its ends can wrap around onto the same zeros.
static int owned_length(int size, int reach, int tile_length) {
    return tile_length >= size + reach ? size : tile_length - 2 * reach;
}

int tiling_count(int size, int reach, int tile_length) {
    int owned = owned_length(size, reach, tile_length);
    return owned > 0 ? divide_up(size, owned) : 0;
}

static PointKind locate(const Cut *cut, int point, int *position) {
    int place[MAX_RANK];
    shape_locate(cut->tile_size, point, place);
    PointKind kind = POINT_OWNED;
    *position = 0;
    for (int axis = 0; axis < cut->size.rank; axis++) {
        int size = cut->size.dims[axis], reach = cut->reach.dims[axis];
        int length = cut->tile_size.dims[axis], owned = owned_length(size, reach, length);
        int at = cut->corner[axis] * owned + place[axis];
        if (place[axis] >= length - reach)
            at -= length;
        if (at < 0 || at >= size)
            return POINT_OUTSIDE;
        if (place[axis] >= owned)
            kind = POINT_NEIGHBOUR;
        *position = *position * size + at;
    }
    return kind;
}

static Tile make_tile(const Cut *cut, Pool *pool) {
    int points = (int)shape_count(cut->tile_size), count = 0, ends[POINT_OUTSIDE + 1];
    Link *links = POOL_NEW(pool, Link, points);
    for (PointKind kind = POINT_OWNED; kind <= POINT_OUTSIDE; kind++) {
        for (Link link = {0}; link.point < points; link.point++)
            if (locate(cut, link.point, &link.position) == kind)
                links[count++] = link;
        ends[kind] = count;
    }
    return (Tile){ends[POINT_OWNED], ends[POINT_NEIGHBOUR], links};
}

Tiling tiling_create(Shape size, Shape reach, Shape tile_size, Pool *pool) {
    Shape counts = size;
    for (int axis = 0; axis < size.rank; axis++)
        counts.dims[axis] = tiling_count(size.dims[axis], reach.dims[axis], tile_size.dims[axis]);
    Tiling tiling = {(int)shape_count(counts), POOL_NEW(pool, Tile, shape_count(counts))};
    Cut cut = {.size = size, .reach = reach, .tile_size = tile_size};
    for (int i = 0; i < tiling.count; i++) {
        shape_locate(counts, i, cut.corner);
        tiling.tiles[i] = make_tile(&cut, pool);
    }
    return tiling;
}
