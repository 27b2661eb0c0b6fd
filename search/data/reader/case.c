#include "search/data/reader/case.h"

#include "base/numbers.h"
#include "search/data/io/limits.h"

#include <stdlib.h>

bool floats_reserve(Floats *floats, size_t count, Error *error) {
    if (count <= floats->capacity)
        return true;
    if (count > MAX_CASE_VALUES)
        return FAIL(error, "a case has more than %d values", MAX_CASE_VALUES);
    size_t capacity = MIN(MAX(count, 2 * floats->capacity), MAX_CASE_VALUES);
    float *values = reallocarray(floats->values, capacity, sizeof(float));
    if (values)
        *floats = (Floats){values, capacity};
    return values || FAIL(error, "not enough memory for a case of %zu values", count);
}

static Shape last_axis_first(Shape shape) {
    shape.rank--;
    return shape_join(SHAPE(shape.dims[shape.rank]), shape);
}

static Axes guess_axes(Shape stored, Shape wanted) {
    int last = stored.dims[stored.rank - 1];
    if (stored.rank == 1 || (wanted.rank && shape_equal(stored, shape_tail(wanted, 1))))
        return AXES_NO_CHANNELS;
    if (wanted.rank) {
        bool only_last_fits = stored.dims[0] != wanted.dims[0] && last == wanted.dims[0];
        bool moves = only_last_fits || shape_equal(last_axis_first(stored), wanted);
        return moves && stored.rank == wanted.rank && !shape_equal(stored, wanted)
                   ? AXES_CHANNELS_LAST
                   : AXES_CHANNELS_FIRST;
    }
    if (stored.rank == 2 && stored.dims[0] == last)
        return AXES_NO_CHANNELS;
    for (int axis = 0; axis < stored.rank - 1; axis++)
        if (stored.dims[axis] <= last)
            return AXES_CHANNELS_FIRST;
    return AXES_CHANNELS_LAST;
}

static bool move_channels_first(Case *item, Floats *room, Error *error) {
    item->shape = last_axis_first(item->shape);
    size_t channels = item->shape.dims[0], positions = shape_count_from(item->shape, 1);
    if (!floats_reserve(room, channels * positions, error))
        return false;
    for (size_t c = 0; c < channels; c++)
        for (size_t i = 0; i < positions; i++)
            room->values[c * positions + i] = item->values[i * channels + c];
    item->values = room->values;
    return true;
}

bool case_arrange(Case *item, const ReadOptions *options, Shape expected, Floats *room,
                  Error *error) {
    Shape stored = item->shape, shape = options->shape;
    if (shape.rank && shape_count(shape) != shape_count(stored))
        return FAIL(error, "data.shape %s needs %zu values for each case, but there are %zu",
                    shape_phrase(shape).text, shape_count(shape), shape_count(stored));
    if (stored.rank == 1 && expected.rank && shape_count(expected) == shape_count(stored))
        shape = expected; // the case was stored as a flattened row
    if (item->axes == AXES_AUTO)
        item->axes = options->axes != AXES_AUTO ? options->axes
                                                : guess_axes(stored, shape.rank ? shape : expected);
    if (stored.rank == 1 && shape.rank && item->axes == AXES_CHANNELS_LAST) // interleaved channels
        item->shape = shape_join(shape_tail(shape, 1), SHAPE(shape.dims[0]));
    if (item->shape.rank == 1 || item->axes == AXES_NO_CHANNELS)
        item->shape = shape_join(SHAPE(1), stored);
    else if (item->axes == AXES_CHANNELS_LAST && !move_channels_first(item, room, error))
        return false;
    if (shape.rank)
        item->shape = shape;
    return item->shape.rank <= 1 + MAX_SPATIAL ||
           FAIL(error, "a case has the shape %s, but at most %d axes may follow the channels",
                shape_phrase(item->shape).text, MAX_SPATIAL);
}
