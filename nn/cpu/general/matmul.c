// Products of matrices, whose leading axes are broadcast.
#include "nn/cpu/blas.h"
#include "nn/cpu/general/general.h"

#include <cblas.h>

enum { ROWS_AT_ONCE = 64 };

static size_t index_in(Matrix matrix, size_t row, size_t column) {
    return matrix.transposed ? column * matrix.stride + row : row * matrix.stride + column;
}

// For integers, and for the empty sums that BLAS refuses.
static void multiply_plainly(DataType type, Matrix a, Matrix b, Matrix c, int rows, int columns,
                             int depth) {
    for (int i = 0; i < rows; i++) {
        memset((char *)c.data + index_in(c, i, 0) * type_size(type), 0, columns * type_size(type));
        for (int j = 0; depth && j < columns; j++) {
            uint64_t sum = 0;
            for (int k = 0; k < depth; k++)
                sum += (uint64_t)element_integer(a.data, type, index_in(a, i, k)) *
                       (uint64_t)element_integer(b.data, type, index_in(b, k, j));
            element_set_integer(c.data, type, index_in(c, i, j), (int64_t)sum);
        }
    }
}

static void multiply_by_blas(DataType type, Matrix a, Matrix b, Matrix c, int rows, int columns,
                             int depth, bool accumulate) {
    CBLAS_TRANSPOSE of_a = a.transposed ? CblasTrans : CblasNoTrans;
    CBLAS_TRANSPOSE of_b = b.transposed ? CblasTrans : CblasNoTrans;
    blas_begin();
    if (type == TYPE_FLOAT32)
        cblas_sgemm(CblasRowMajor, of_a, of_b, rows, columns, depth, 1, a.data, a.stride, b.data,
                    b.stride, accumulate, c.data, c.stride);
    else
        cblas_dgemm(CblasRowMajor, of_a, of_b, rows, columns, depth, 1, a.data, a.stride, b.data,
                    b.stride, accumulate, c.data, c.stride);
    blas_end();
}

void matrix_multiply(DataType type, Matrix a, Matrix b, Matrix c, int rows, int columns, int depth,
                     bool accumulate) {
    if (!rows || !columns || (!depth && accumulate))
        return;
    if (c.transposed) // cᵀ = bᵀ·aᵀ
        matrix_multiply(type, matrix_transpose(b), matrix_transpose(a), matrix_transpose(c),
                        columns, rows, depth, accumulate);
    else if (!depth || !type_is_real(type))
        multiply_plainly(type, a, b, c, rows, columns, depth);
    else
        multiply_by_blas(type, a, b, c, rows, columns, depth, accumulate);
}

typedef struct {
    Shape batches;
    int rows, columns, depth;
} Sizes;

static Sizes sizes_of(const Call *call) {
    Shape y = call->output.shape, a = call->inputs[0].shape, batches = y;
    batches.rank -= 2;
    return (Sizes){.batches = batches,
                   .rows = y.dims[y.rank - 2],
                   .columns = y.dims[y.rank - 1],
                   .depth = a.dims[a.rank - 1 - call->attributes->general.transposed[0]]};
}

// One batch's matrix in the data or gradient of a, b or the output (`side` 0, 1 or 2).
static Matrix matrix_at(const Call *call, int side, bool of_gradient, size_t batch, int row) {
    const Operand *x = side == 2 ? &call->output : &call->inputs[side];
    Shape own = x->shape;
    own.rank -= 2;
    View view = view_broadcast(own, sizes_of(call).batches);
    ptrdiff_t index;
    view_locate(&view, batch, 1, &index);
    Matrix matrix = {NULL, x->shape.dims[own.rank + 1],
                     side < 2 && call->attributes->general.transposed[side]};
    size_t offset = index * shape_count_from(x->shape, own.rank) + index_in(matrix, row, 0);
    matrix.data = (char *)(of_gradient ? x->gradient : x->data) + offset * type_size(x->type);
    return matrix;
}

static void forward(const Call *call, const Team *team) {
    Sizes s = sizes_of(call);
    size_t blocks = s.columns ? divide_up(s.rows, ROWS_AT_ONCE) : 0;
    Range range = team_share(team, shape_count(s.batches) * blocks, 1);
    for (size_t i = range.begin; blocks && i < range.end; i++) {
        size_t batch = i / blocks;
        int row = (int)(i % blocks) * ROWS_AT_ONCE;
        matrix_multiply(call->output.type, matrix_at(call, 0, false, batch, row),
                        matrix_at(call, 1, false, batch, 0), matrix_at(call, 2, false, batch, row),
                        MIN(s.rows - row, ROWS_AT_ONCE), s.columns, s.depth, false);
    }
}

// ∂a = ∂y·bᵀ and ∂b = aᵀ·∂y
static void backward(const Call *call, const Team *team) {
    Sizes s = sizes_of(call);
    bool wants_a = claim_gradient(&call->inputs[0], team);
    bool wants_b = claim_gradient(&call->inputs[1], team);
    for (size_t i = 0; i < shape_count(s.batches); i++) {
        Matrix dy = matrix_at(call, 2, true, i, 0);
        if (wants_a)
            matrix_multiply(TYPE_FLOAT32, dy, matrix_transpose(matrix_at(call, 1, false, i, 0)),
                            matrix_at(call, 0, true, i, 0), s.rows, s.depth, s.columns, true);
        if (wants_b)
            matrix_multiply(TYPE_FLOAT32, matrix_transpose(matrix_at(call, 0, false, i, 0)), dy,
                            matrix_at(call, 1, true, i, 0), s.depth, s.columns, s.rows, true);
    }
}

const Kernel kernel_matmul = {.forward = forward, .backward = backward};
