#include "nn/view.h"

#include "base/numbers.h"

View view_whole(Shape shape) {
    View view = {shape};
    for (int axis = 0; axis < shape.rank; axis++)
        view.strides[axis] = (ptrdiff_t)shape_count_from(shape, axis + 1);
    return view;
}

View view_broadcast(Shape source, Shape shape) {
    View whole = view_whole(source), view = {shape};
    for (int axis = 0; axis < source.rank; axis++)
        if (source.dims[axis] != 1)
            view.strides[axis + shape.rank - source.rank] = whole.strides[axis];
    return view;
}

View view_permute(Shape source, const int *permutation) {
    View whole = view_whole(source), view = whole;
    for (int axis = 0; axis < source.rank; axis++) {
        view.shape.dims[axis] = source.dims[permutation[axis]];
        view.strides[axis] = whole.strides[permutation[axis]];
    }
    return view;
}

static int64_t bound(int64_t index, int64_t size, int64_t lowest, int64_t highest) {
    return MIN(MAX(index < 0 ? index + size : index, lowest), highest);
}

void view_slice(View *view, int axis, int64_t start, int64_t end, int64_t step) {
    int64_t size = view->shape.dims[axis], backward = step < 0;
    step = MIN(MAX(step, -size - 1), size + 1); // any longer step also takes one element
    start = bound(start, size, 0, size - backward);
    end = bound(end, size, -backward, size - backward);
    int64_t distance = backward ? start - end : end - start, length = backward ? -step : step;
    view->shape.dims[axis] = distance > 0 ? (int)((distance + length - 1) / length) : 0;
    view->offset += distance > 0 ? start * view->strides[axis] : 0;
    view->strides[axis] *= step;
}

bool view_is_dense(const View *view) {
    View whole = view_whole(view->shape);
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->shape.dims[axis] != 1 && view->strides[axis] != whole.strides[axis])
            return false;
    return true;
}

void view_locate(const View *view, size_t begin, size_t count, ptrdiff_t *offsets) {
    int last = view->shape.rank - 1, place[MAX_RANK];
    if (count == 0)
        return;
    shape_locate(view->shape, begin, place);
    ptrdiff_t offset = view->offset;
    for (int axis = 0; axis <= last; axis++)
        offset += place[axis] * view->strides[axis];
    for (size_t i = 0; i < count; i++, offset += view_advance(view, place))
        offsets[i] = offset;
}
