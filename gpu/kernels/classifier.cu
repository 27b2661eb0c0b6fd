// The linear layer, softmax and the losses.
#include "gpu/kernels/conv.cuh"
#include "gpu/tasks/rows.cuh"

extern "C" {
#include "gpu/blas.h"
}

// As a convolution, a linear layer shares its neighbours' launch, but each case reads all its
// weights. So a large one goes to cuBLAS.
static bool is_large(const Call *call) {
    constexpr unsigned MAX_SMALL_WEIGHTS = 1 << 16;
    return count_of(call->inputs[1]) > MAX_SMALL_WEIGHTS || options_of(call).prefers_libraries;
}

static bool gemm_prepare(Call *call, Pool *pool, Error *error) {
    return is_large(call) ? blas_prepare(call->memory->backend, error)
                          : conv_prepare(call, pool, error);
}

static Matrix matrix_of(const float *data, Shape shape, bool transposed) {
    return {
        .data = data, .rows = shape.dims[0], .columns = shape.dims[1], .transposed = transposed};
}

static void gemm_forward(const Call *call, const Queue *queue) {
    if (!is_large(call))
        return conv_forward(call, queue);
    const Operand &x = call->inputs[0], &weight = call->inputs[1];
    const unsigned out = size_of(weight, 1);
    add_map(queue, {call->output.data}, copy_of(call->inputs[2].data),
            {{size_of(x, 0), {out, 0}}, {out, {1, 1}}});
    blas_multiply(queue, matrix_of(x.data, x.shape, false),
                  matrix_of(weight.data, weight.shape, false), call->output.data, true);
}

static void gemm_backward(const Call *call, const Queue *queue) {
    if (!is_large(call))
        return conv_backward(call, queue);
    const Operand &x = call->inputs[0], &weight = call->inputs[1], &bias = call->inputs[2];
    const Matrix dy = matrix_of(call->output.gradient, call->output.shape, false);
    if (x.gradient) // ∂x = ∂y·Wᵀ
        blas_multiply(queue, dy, matrix_of(weight.data, weight.shape, true), x.gradient,
                      x.accumulate);
    if (weight.gradient) // ∂W = xᵀ·∂y
        blas_multiply(queue, matrix_of(x.data, x.shape, true), dy, weight.gradient,
                      weight.accumulate);
    if (bias.gradient)
        add_reduce(queue, gradient_of(bias), copy_of(dy.data), {{count_of(bias), {1, 1}}},
                   {{size_of(x, 0), {0, count_of(bias)}}});
}

static Tiles rows_of(const Operand &x) {
    const unsigned cases = x.shape.rank > 1 ? size_of(x, 0) : 1;
    const unsigned length = size_of(x, x.shape.rank - 1);
    return tiles_with(cases, count_of(x) / cases / length, length, THREADS);
}

static void softmax_forward(const Call *call, const Queue *queue) {
    const Operand &x = call->inputs[0], &y = call->output;
    const Tiles tiles = rows_of(x);
    add_task(queue,
             Rows{.tiling = tiles.rows, .op = call->op, .backward = false, .x = x, .other = y},
             tiles.grid, {tile_of(x.data, tiles)}, {tile_of(y.data, tiles)});
}

static void softmax_backward(const Call *call, const Queue *queue) {
    const Operand &x = call->inputs[0], &y = call->output;
    const Tiles tiles = rows_of(x);
    add_task(queue,
             Rows{.tiling = tiles.rows, .op = call->op, .backward = true, .x = x, .other = y},
             tiles.grid, {tile_of(y.data, tiles), tile_of(y.gradient, tiles)},
             {tile_of(x.gradient, tiles)});
}

// The state is each case's loss.
static bool loss_prepare(Call *call, Pool *pool, Error *error) {
    return call_allocate(call, create_state<float *>(call, pool), size_of(call->inputs[0], 0),
                         error);
}

static void loss_forward(const Call *call, const Queue *queue) {
    const Operand &x = call->inputs[0], &targets = call->inputs[1];
    const Tiles tiles = rows_of(x);
    const unsigned cases = size_of(x, 0);
    float *losses = state_of<float *>(call);
    add_task(queue,
             Rows{.tiling = tiles.rows,
                  .op = call->op,
                  .backward = false,
                  .x = x,
                  .other = targets,
                  .losses = losses},
             tiles.grid, {tile_of(x.data, tiles), tile_of(targets.data, tiles)},
             {block_of(losses, 1, tiles.grid)});
    add_reduce(queue, {call->output.data}, copy_of(losses, 1 / static_cast<float>(cases)), {},
               {{cases, {0, 1}}});
}

static void loss_backward(const Call *call, const Queue *queue) {
    const Operand &x = call->inputs[0], &targets = call->inputs[1];
    const Tiles tiles = rows_of(x);
    const float *dloss = call->output.gradient;
    add_task(queue,
             Rows{.tiling = tiles.rows,
                  .op = call->op,
                  .backward = true,
                  .x = x,
                  .other = targets,
                  .losses = nullptr,
                  .dloss = dloss},
             tiles.grid, {tile_of(x.data, tiles), tile_of(targets.data, tiles), all_of(dloss, 1)},
             {tile_of(x.gradient, tiles), tile_of(targets.gradient, tiles)});
}

KERNEL(gemm) = {.prepare = gemm_prepare, .forward = gemm_forward, .backward = gemm_backward};
KERNEL(softmax) = {.forward = softmax_forward, .backward = softmax_backward};
KERNEL(cross_entropy) = {
    .prepare = loss_prepare, .forward = loss_forward, .backward = loss_backward};
KERNEL(squared_error) = {
    .prepare = loss_prepare, .forward = loss_forward, .backward = loss_backward};
