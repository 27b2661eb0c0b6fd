#include "search/data/reader/gaps.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

size_t gaps_count(const float *values, size_t count) {
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++)
        gaps += values[i] != values[i];
    return gaps;
}

int gaps_trimmed_length(const float *values, Shape shape) {
    int longest = 0;
    for (size_t c = 0; c < (size_t)shape.dims[0]; c++) {
        int length = shape.dims[1];
        while (length > longest && isnan(values[c * shape.dims[1] + length - 1]))
            length--;
        longest = length;
    }
    return longest;
}

void gaps_set_length(float *to, const float *from, Shape shape, int length) {
    size_t channels = shape.dims[0], before = shape.dims[1], after = length;
    for (size_t step = 0; step < channels; step++) {
        size_t c = to + after > from + before ? channels - 1 - step : step;
        memmove(to + c * after, from + c * before, MIN(before, after) * sizeof(float));
        for (size_t i = before; i < after; i++)
            to[c * after + i] = NAN;
    }
}

static float between(double left, double right, double share) {
    return (float)(left + (right - left) * share);
}

static void interpolate_line(float *line, int length) {
    int known = -1; // the last place with a value
    for (int i = 0; i < length; i++) {
        if (isnan(line[i]))
            continue;
        for (int gap = known + 1; gap < i; gap++)
            line[gap] = known < 0
                            ? line[i]
                            : between(line[known], line[i], (double)(gap - known) / (i - known));
        known = i;
    }
    for (int gap = known + 1; known >= 0 && gap < length; gap++)
        line[gap] = line[known];
}

void gaps_interpolate(float *values, Shape shape) {
    int length = shape.dims[shape.rank - 1];
    for (size_t first = 0, count = shape_count(shape); first < count; first += length)
        interpolate_line(values + first, length);
}

void gaps_fill(float *values, Shape shape, const float *means) {
    size_t positions = shape_count_from(shape, 1);
    for (int c = 0; c < shape.dims[0]; c++, values += positions)
        for (size_t i = 0; i < positions; i++)
            if (isnan(values[i]))
                values[i] = means[c];
}

void gaps_squeeze(float *values, Shape shape, int length) {
    int last = shape.dims[1] - 1;
    for (size_t c = 0; c < (size_t)shape.dims[0]; c++) {
        const float *line = values + c * shape.dims[1];
        for (int i = 0; i < length; i++) {
            double place = (double)i * last / MAX(length - 1, 1);
            int left = (int)place;
            values[c * length + i] = between(line[left], line[MIN(left + 1, last)], place - left);
        }
    }
}
