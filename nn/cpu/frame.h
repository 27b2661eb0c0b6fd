// The zero-padded input of a direct convolution. A frame holds a few cases, each with a border of
// zeros so wide that no tap needs a bounds check. The value under (position i, tap t, channel c) is
// at positions[i] + depths[t·channels + c].
#pragma once

#include "base/memory.h"
#include "nn/taps.h"

typedef struct {
    int cases; // how many it holds at once
    int channels;
    int case_positions;
    int line_positions; // along the last axis, where the input and the frame are both contiguous
    size_t count;       // floats to copy the cases into; 0 if there is no border, and so no copy
    int *positions;     // [cases][case_positions]
    int *depths;        // [taps][channels], or only channel 0 of each for a depthwise filter
    int depth_count;
} Frame;

// `mirror` negates the taps, as the input's gradient needs.
bool frame_create(Frame *frame, Shape input, Taps taps, bool mirror, bool depthwise, Pool *pool,
                  Error *error);

// Returns the base for the offsets of `cases` cases. `memory` must have a border of zeros.
const float *frame_fill(const Frame *frame, float *memory, const float *input, int cases);
