// Reads cases from an array, whichever format holds it.
#include "base/numbers.h"
#include "base/system.h"
#include "search/data/formats/formats.h"

#include <stdlib.h>
#include <string.h>

// A column-major array spreads each case over the whole stream, so it is read in several passes,
// each of which gathers a block of cases.
enum { MAX_PASSES = 8, MIN_BLOCK_BYTES = 1 << 24 };

typedef struct {
    Reader *reader;
    Stream *stream;
    Axes axes;
    size_t count; // the number of cases
    Array one;    // the current case, row-major
    Floats floats;
} Walk;

static bool emit(Walk *walk, size_t n, Error *error) {
    Case item = case_of(walk->floats.values, walk->one.shape, walk->axes, (long)n + 1);
    return ((array_to_floats(&walk->one, shape_count(walk->one.shape), walk->floats.values) ||
             FAIL(error, "a value is infinite, or too large for float32")) &&
            reader_emit(walk->reader, item, error)) ||
           FAIL_IN(error, "index %zu", n) || reader_skip_case(walk->reader, item.row, NULL, error);
}

static bool walk_rows(Walk *walk, Error *error) {
    for (size_t n = 0; n < walk->count; n++)
        if (!stream_read_exactly(walk->stream, walk->one.data, array_bytes(&walk->one), error) ||
            !emit(walk, n, error))
            return false;
    return stream_check_end(walk->stream, error);
}

// The row-major index of an element that comes at `index` in column-major order.
static size_t transpose_index(Shape shape, size_t index) {
    size_t place = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        place = place * shape.dims[axis] + index % shape.dims[axis];
        index /= shape.dims[axis];
    }
    return place;
}

// Emits `count` cases from `first` on, in one pass. `block` has room for [values of a case][count].
static bool walk_block(Walk *walk, size_t first, size_t count, char *block, Error *error) {
    size_t size = walk->one.type.size, length = shape_count(walk->one.shape);
    for (size_t i = 0; i < length; i++) {
        char *run = block + transpose_index(walk->one.shape, i) * count * size;
        if (!stream_skip(walk->stream, first * size, error) ||
            !stream_read_exactly(walk->stream, run, count * size, error) ||
            !stream_skip(walk->stream, (walk->count - first - count) * size, error))
            return false;
    }
    if (!stream_check_end(walk->stream, error))
        return false;
    for (size_t n = 0; n < count; n++) {
        for (size_t i = 0; i < length; i++)
            memcpy(walk->one.data + i * size, block + (i * count + n) * size, size);
        if (!emit(walk, first + n, error))
            return false;
    }
    return true;
}

static bool walk_columns(Walk *walk, Error *error) {
    size_t header_size = walk->stream->position, case_size = array_bytes(&walk->one);
    size_t step = MIN(walk->count, MAX(walk->count / MAX_PASSES, MIN_BLOCK_BYTES / case_size) + 1);
    if (!system_check_memory((double)step * (double)case_size, error))
        return false;
    char *block = malloc(step * case_size);
    bool ok = block || FAIL(error, "not enough memory to reorder it");
    for (size_t first = 0; ok && first < walk->count; first += step)
        ok = stream_rewind(walk->stream, error) && stream_skip(walk->stream, header_size, error) &&
             walk_block(walk, first, MIN(step, walk->count - first), block, error);
    free(block);
    return ok;
}

// A model may be given one case without an axis that counts the cases.
static Shape with_case_axis(const Reader *reader, Shape shape) {
    const Preprocessing *model = reader->request.model;
    bool is_one = model && shape.rank >= 1 && shape.rank <= model->shape.rank &&
                  shape.dims[0] > 1 && shape_count(shape) == shape_count(model->shape);
    return is_one && !reader->listed.count ? shape_join(SHAPE(1), shape) : shape;
}

bool read_array_cases(Reader *reader, Stream *stream, const Array *header, Axes axes,
                      Error *error) {
    if (array_is_text(header))
        return FAIL(error, "the values are text, not numbers");
    if (!array_check_size(header, stream, error))
        return false;
    Shape shape = with_case_axis(reader, header->shape);
    if (shape.rank < 2)
        return FAIL(error, "the values have the shape %s, and need [cases, ...]",
                    shape_phrase(shape).text);
    Walk walk = {.reader = reader,
                 .stream = stream,
                 .axes = axes,
                 .count = shape.dims[0],
                 .one = {header->type, shape_tail(shape, 1)}};
    if (!reader_expect(reader, shape.dims[0], walk.one.shape, error) ||
        !floats_reserve(&walk.floats, shape_count(walk.one.shape), error))
        return false;
    walk.one.data = malloc(array_bytes(&walk.one));
    bool ok = (walk.one.data || FAIL(error, "not enough memory for a case")) &&
              (header->column_major ? walk_columns : walk_rows)(&walk, error);
    free(walk.one.data);
    free(walk.floats.values);
    return ok;
}
