// Plain kernels for GENERAL_OPS, compiled once. Threads share the forward pass by output, so
// results do not depend on their number. The backward pass is for float32, and runs on one thread.
#pragma once

#include "base/numbers.h"
#include "nn/cpu/team.h"

#define X(ID, name) extern const Kernel kernel_##name;
GENERAL_OPS(X)
#undef X

#define FORMULA static inline

enum { LOCATED = 256 }; // elements of a View whose offsets are worked out together

static inline char *address_of(const Operand *operand, ptrdiff_t index) {
    return (char *)operand->data + index * (ptrdiff_t)type_size(operand->type);
}

// Whether this thread is to add to the operand's gradient, which it clears if it is the first to.
static inline bool claim_gradient(const Operand *operand, const Team *team) {
    if (!operand->gradient || team->thread != 0)
        return false;
    if (!operand->accumulate)
        memset(operand->gradient, 0, shape_count(operand->shape) * sizeof(float));
    return true;
}

// A row-major matrix, or the transpose of one.
typedef struct {
    void *data;
    int stride;
    bool transposed;
} Matrix;

// c = a·b, or c += a·b, for a of `rows` × `depth` and b of `depth` × `columns`.
void matrix_multiply(DataType type, Matrix a, Matrix b, Matrix c, int rows, int columns, int depth,
                     bool accumulate);

static inline Matrix matrix_transpose(Matrix matrix) {
    return (Matrix){matrix.data, matrix.stride, !matrix.transposed};
}
