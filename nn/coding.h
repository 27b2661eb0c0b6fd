// How an int8 model holds each value of its float32 graph, in the scheme of TensorFlow Lite. A
// model has one Coding for each node.
#pragma once

#include "nn/graph.h"

#include <math.h>

typedef enum {
    CODED_NOT,
    CODED_VALUES,  // int8; a code q stands for scale · (q − zero)
    CODED_WEIGHTS, // int8 from −127 to 127, with a scale for each output channel
    CODED_BIAS     // int32, at the scale of the products that are added to it
} CodedAs;

typedef struct {
    CodedAs as;
    bool is_integer; // the node reads codes. Otherwise it reads floats, and any codes come after
    float scale;
    int zero;
    float *scales; // of a parameter, along its `axis`
    int axis;
} Coding;

// A float holds a bias of this size exactly, with room for the rounding of its scale.
enum { LARGEST_BIAS = 1 << 21 };

// The output channel that a parameter's value belongs to.
static inline int coding_channel(const Coding *coding, Shape shape, size_t index) {
    return (int)(index / shape_count_from(shape, coding->axis + 1) % shape.dims[coding->axis]);
}

// The code of one of a parameter's values.
static inline int32_t coding_of_value(const Coding *coding, const Node *parameter, size_t index) {
    double limit = coding->as == CODED_BIAS ? LARGEST_BIAS : INT8_MAX;
    double code = (double)parameter->initial.values[index] /
                  coding->scales[coding_channel(coding, parameter->shape, index)];
    return (int32_t)lrint(fmin(fmax(code, -limit), limit));
}
