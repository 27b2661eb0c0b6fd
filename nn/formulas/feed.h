// One value of a distorted case. A back end defines FORMULA, the functions' qualifiers.
#pragma once

#include "nn/backend.h"

FORMULA int feed_clamp(int place, int size) {
    return place < 0 ? 0 : place >= size ? size - 1 : place;
}

// Reads a row at a shifted position, interpolating linearly between its values. Beyond either end,
// the end value repeats.
FORMULA float feed_sample(const Distortion *d, const float *row, int width, int x) {
    x = d->flips ? width - 1 - x : x;
    float along = (float)x * ((float)(DISTORTION_KNOTS - 1) / (float)width);
    int knot = (int)along;
    float shift = d->shifts[knot] + (along - (float)knot) * (d->shifts[knot + 1] - d->shifts[knot]);
    int whole = (int)shift - (shift < (float)(int)shift);
    float left = row[feed_clamp(x + whole, width)], right = row[feed_clamp(x + whole + 1, width)];
    return left + (shift - (float)whole) * (right - left);
}

// `row` counts through the case's channels, depth and height.
FORMULA float feed_distorted(const Feed *feed, const Pick *pick, int row, int x) {
    const Distortion *d = &pick->distortion;
    int depth = feed->size[0], height = feed->size[1], width = feed->size[2];
    int y = row % height, z = row / height % depth, channel = row / height / depth;
    float mean = feed->means[channel];
    if (x >= d->erased[0].from && x < d->erased[0].to && y >= d->erased[1].from &&
        y < d->erased[1].to)
        return mean;
    int source = row - y + feed_clamp(y + d->rows, height);
    source += (feed_clamp(z + d->planes, depth) - z) * height;
    float value = feed_sample(d, pick->values + (size_t)source * width, width, x);
    return value + d->gain * (value - mean);
}
