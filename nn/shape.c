#include "nn/shape.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

size_t shape_count_from(Shape shape, int axis) {
    size_t count = 1;
    for (; axis < shape.rank; axis++)
        count *= (size_t)shape.dims[axis];
    return count;
}

size_t shape_count(Shape shape) {
    return shape_count_from(shape, 0);
}

int shape_positions(Shape shape) {
    return (int)shape_count_from(shape, 2);
}

bool shape_is_valid(Shape shape) {
    return shape_fits(shape) && shape_count(shape) > 0;
}

bool shape_fits(Shape shape) {
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] < 0)
            return false;
        count *= MAX(shape.dims[axis], 1);
    }
    return count <= INT_MAX;
}

bool shape_from_sizes(Shape *shape, const int64_t *sizes, size_t count, Error *error) {
    if (count > MAX_RANK)
        return FAIL(error, "%zu axes are more than the %d allowed", count, MAX_RANK);
    *shape = (Shape){.rank = (int)count};
    for (size_t axis = 0; axis < count; axis++) {
        if (sizes[axis] < 0 || sizes[axis] > INT_MAX)
            return FAIL(error, "the size %" PRId64 " %s", sizes[axis],
                        sizes[axis] < 0 ? "is negative" : "overflows the limit of 2^31 values");
        shape->dims[axis] = (int)sizes[axis];
    }
    return shape_fits(*shape) || FAIL(error, "the shape %s overflows the limit of 2^31 values",
                                      shape_phrase(*shape).text);
}

bool shape_broadcast(Shape a, Shape b, Shape *result, Error *error) {
    *result = (Shape){.rank = MAX(a.rank, b.rank)};
    for (int back = 1; back <= result->rank; back++) {
        int from_a = back <= a.rank ? a.dims[a.rank - back] : 1;
        int from_b = back <= b.rank ? b.dims[b.rank - back] : 1;
        if (from_a != from_b && from_a != 1 && from_b != 1)
            return FAIL(error, "the shapes %s and %s do not broadcast", shape_phrase(a).text,
                        shape_phrase(b).text);
        result->dims[result->rank - back] = from_a == 1 ? from_b : from_a;
    }
    return true;
}

bool shape_equal(Shape a, Shape b) {
    return a.rank == b.rank && memcmp(a.dims, b.dims, a.rank * sizeof(int)) == 0;
}

Shape shape_tail(Shape shape, int axis) {
    Shape tail = {0};
    for (; axis < shape.rank; axis++)
        tail.dims[tail.rank++] = shape.dims[axis];
    return tail;
}

Shape shape_join(Shape head, Shape tail) {
    for (int axis = 0; axis < tail.rank; axis++)
        head.dims[head.rank++] = tail.dims[axis];
    return head;
}

void shape_locate(Shape shape, size_t index, int coordinates[MAX_RANK]) {
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        coordinates[axis] = (int)(index % shape.dims[axis]);
        index /= shape.dims[axis];
    }
}

void shape_strides(Shape shape, Layout layout, size_t strides[MAX_RANK]) {
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = shape_count_from(shape, axis + 1);
    if (layout == LAYOUT_CHANNELS_LAST && shape.rank > 2) {
        strides[1] = 1;
        for (int axis = 2; axis < shape.rank; axis++)
            strides[axis] *= shape.dims[1];
    }
}

Phrase shape_phrase(Shape shape) {
    Phrase phrase = {"["};
    for (int axis = 0; axis < shape.rank; axis++)
        phrase_append(&phrase, "%s%d", axis ? ", " : "", shape.dims[axis]);
    phrase_append(&phrase, "]");
    return phrase;
}

Shape shape_transpose(Shape shape, const int *permutation, const float *values, float *transposed) {
    Shape result = shape;
    size_t strides[MAX_RANK];
    shape_strides(shape, LAYOUT_PLAIN, strides);
    for (int axis = 0; axis < shape.rank; axis++)
        result.dims[axis] = shape.dims[permutation[axis]];
    for (size_t i = 0, count = shape_count(shape); i < count; i++) {
        int place[MAX_RANK] = {0};
        shape_locate(result, i, place);
        size_t from = 0;
        for (int axis = 0; axis < result.rank; axis++)
            from += place[axis] * strides[permutation[axis]];
        transposed[i] = values[from];
    }
    return result;
}
