// A strided selection from a row-major tensor: sliced, reversed, broadcast, permuted or reshaped.
#pragma once

#include "nn/value.h"

// The element at (i, j, ...) is the source's at offset + i·strides[0] + j·strides[1] + ...
typedef struct {
    Shape shape;
    ptrdiff_t offset, strides[MAX_RANK];
} View;

// Every element in order.
View view_whole(Shape shape);

// `source` must broadcast to `shape`.
View view_broadcast(Shape source, Shape shape);

// `permutation` gives the source axis of each axis.
View view_permute(Shape source, const int *permutation);

// Narrows one axis by ONNX's rule: a negative bound counts from the end, both are clamped, and
// `end` is left out. `step` is not 0.
void view_slice(View *view, int axis, int64_t start, int64_t end, int64_t step);

// True if the elements follow each other in the source.
bool view_is_dense(const View *view);

// Moves the coordinates `place` on to the next element, and gives the distance to it in the source.
EVERYWHERE ptrdiff_t view_advance(const View *view, int place[MAX_RANK]) {
    ptrdiff_t distance = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        distance += view->strides[axis];
        if (++place[axis] < view->shape.dims[axis])
            break;
        distance -= place[axis] * view->strides[axis];
        place[axis] = 0;
    }
    return distance;
}

// Where `count` elements lie in the source, from the row-major index `begin` on.
void view_locate(const View *view, size_t begin, size_t count, ptrdiff_t *offsets);
