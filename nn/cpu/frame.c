#include "nn/cpu/frame.h"

#include "base/numbers.h"
#include "nn/cpu/grid.h"

#include <stdlib.h>
#include <string.h>

// Small cases are taken together, up to about this many positions, to fill the kernel's tiles.
enum { POSITIONS_AT_ONCE = 192 };

// A tap whose offset exceeds the input's size reads only zeros. Limiting the offset to that size
// gives the same result with a narrower border.
static int tap_offset(Tap tap, int axis, Shape size) {
    return clamp(tap.offsets[axis], -size.dims[axis], size.dims[axis]);
}

// The offset of a place in the bordered array.
static int offset_in(Shape bordered, const int *place, int channels) {
    int position = 0;
    for (int axis = 0; axis < bordered.rank; axis++)
        position = position * bordered.dims[axis] + place[axis];
    return position * channels;
}

bool frame_create(Frame *frame, Shape input, Taps taps, bool mirror, bool depthwise, Pool *pool,
                  Error *error) {
    Shape size = shape_tail(input, 2), bordered = size;
    int channels = input.dims[1], positions = shape_positions(input), border[MAX_SPATIAL] = {0};
    int cases = clamp(POSITIONS_AT_ONCE / positions, 1, input.dims[0]);
    for (int axis = 0; axis < size.rank; axis++) {
        for (int t = 0; t < taps.count; t++)
            border[axis] = MAX(border[axis], abs(tap_offset(taps.taps[t], axis, size)));
        bordered.dims[axis] += 2 * border[axis];
    }
    Shape framed = shape_join(SHAPE(cases), bordered);
    if (!shape_is_valid(shape_join(framed, SHAPE(channels))))
        return FAIL(error, "a convolution's input of %s is too large", shape_phrase(input).text);

    int per_tap = depthwise ? 1 : channels;
    *frame = (Frame){
        .cases = cases,
        .channels = channels,
        .case_positions = positions,
        .line_positions = size.dims[size.rank - 1],
        .count = shape_equal(size, bordered) ? 0 : shape_count(framed) * channels,
        .positions = grid_offsets(pool, shape_join(SHAPE(cases), size), NULL, framed, channels),
        .depths = POOL_NEW(pool, int, (size_t)taps.count *per_tap),
        .depth_count = taps.count * per_tap,
    };
    for (int i = 0; i < cases * positions; i++)
        frame->positions[i] += offset_in(bordered, border, channels);
    for (int t = 0; t < taps.count; t++) {
        int place[MAX_SPATIAL] = {0};
        for (int axis = 0; axis < size.rank; axis++)
            place[axis] = (mirror ? -1 : 1) * tap_offset(taps.taps[t], axis, size);
        for (int c = 0; c < per_tap; c++)
            frame->depths[t * per_tap + c] = offset_in(bordered, place, channels) + c;
    }
    return true;
}

const float *frame_fill(const Frame *frame, float *memory, const float *input, int cases) {
    if (!frame->count)
        return input;
    size_t line_bytes = sizeof(float) * frame->line_positions * frame->channels;
    for (int i = 0; i < cases * frame->case_positions; i += frame->line_positions)
        memcpy(memory + frame->positions[i], input + (size_t)i * frame->channels, line_bytes);
    return memory;
}
