// Tensor shapes, in ONNX's axis order: [cases, channels, spatial axes...].
#pragma once

#include "base/text.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 6, MAX_SPATIAL = 3 };

typedef struct {
    int rank;
    int dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){(int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int)), {__VA_ARGS__}})

// How a tensor lies in memory. Shapes never change with the layout.
typedef enum {
    LAYOUT_PLAIN,        // row-major
    LAYOUT_CHANNELS_LAST // [cases, spatial axes..., channels]
} Layout;

// The product of the dimensions from `axis` on.
size_t shape_count_from(Shape shape, int axis);

size_t shape_count(Shape shape);

// The product of the spatial dimensions.
int shape_positions(Shape shape);

// True if every dimension is positive and an int can count the elements.
bool shape_is_valid(Shape shape);

// The same, but a dimension may be 0.
bool shape_fits(Shape shape);

// Checks a shape that comes from outside.
bool shape_from_sizes(Shape *shape, const int64_t *sizes, size_t count, Error *error);

// NumPy's rule: align the last axes, and stretch dimensions of 1.
bool shape_broadcast(Shape a, Shape b, Shape *result, Error *error);

bool shape_equal(Shape a, Shape b);

// The dimensions from `axis` on.
Shape shape_tail(Shape shape, int axis);

// `head` followed by `tail`.
Shape shape_join(Shape head, Shape tail);

// The coordinates of the element at a row-major index.
void shape_locate(Shape shape, size_t index, int coordinates[MAX_RANK]);

// The elements between neighbours along each axis.
void shape_strides(Shape shape, Layout layout, size_t strides[MAX_RANK]);

// As in "[3, 32, 32]".
Phrase shape_phrase(Shape shape);

// Copies a plain array with its axes in the order of `permutation`, and returns the new shape.
Shape shape_transpose(Shape shape, const int *permutation, const float *values, float *transposed);
