// The linear layer, softmax and the losses. Softmax and the losses are so small that one thread
// computes them.
#include "nn/cpu/blas.h"
#include "nn/cpu/kernels/kernels.h"

#include <cblas.h>

#define FORMULA static inline
#include "nn/formulas/softmax.h"

static void gemm_forward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0], *weight = &call->inputs[1], *bias = &call->inputs[2];
    int in = weight->shape.dims[0], out = weight->shape.dims[1];
    Range cases = team_share(team, x->shape.dims[0], 1);
    blas_begin();
    // Case by case: OpenBLAS's AVX-512 sgemm allocates when the result has few columns.
    for (size_t n = cases.begin; n < cases.end; n++) {
        float *y = memcpy(call->output.data + n * out, bias->data, out * sizeof(float));
        cblas_sgemv(CblasRowMajor, CblasTrans, in, out, 1, weight->data, out, x->data + n * in, 1,
                    1, y, 1);
    }
    blas_end();
}

static void gemm_backward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0], *weight = &call->inputs[1], *bias = &call->inputs[2];
    int batch = x->shape.dims[0], in = weight->shape.dims[0], out = weight->shape.dims[1];
    const float *dy = call->output.gradient;
    Range cases = team_share(team, batch, 1), rows = team_share(team, in, 1);
    blas_begin();
    if (x->gradient && cases.begin < cases.end) // ∂x = ∂y·Wᵀ
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)(cases.end - cases.begin), in,
                    out, 1, dy + cases.begin * out, out, weight->data, out, x->accumulate,
                    x->gradient + cases.begin * in, in);
    if (weight->gradient && rows.begin < rows.end) // ∂W = xᵀ·∂y
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)(rows.end - rows.begin), out,
                    batch, 1, x->data + rows.begin, in, dy, out, weight->accumulate,
                    weight->gradient + rows.begin * out, out);
    blas_end();
    if (bias->gradient && team->thread == 0)
        for (int n = 0; n < batch; n++)
            scale_into(bias->gradient, dy + (size_t)n * out, 1, out, bias->accumulate || n > 0);
}

// The elements that this thread computes: all of them, or none.
static size_t elements_for(const Team *team, const Operand *x) {
    return team->thread == 0 ? shape_count(x->shape) : 0;
}

static void softmax_forward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0];
    for (size_t row = 0, count = elements_for(team, x); row < count; row += row_length(x))
        softmax_row(x, &call->output, row);
}

static void softmax_backward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0];
    for (size_t row = 0, count = elements_for(team, x); row < count; row += row_length(x))
        softmax_row_backward(x, &call->output, row);
}

static void loss_forward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0];
    double loss = 0;
    for (size_t row = 0, count = elements_for(team, x); row < count; row += row_length(x))
        loss += loss_row(call->op, x, &call->inputs[1], row);
    if (team->thread == 0)
        call->output.data[0] = (float)(loss / x->shape.dims[0]);
}

static void loss_backward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0];
    for (size_t row = 0, count = elements_for(team, x); row < count; row += row_length(x))
        loss_row_backward(call->op, x, &call->inputs[1], call->output.gradient[0], row);
}

KERNEL(gemm) = {.forward = gemm_forward, .backward = gemm_backward};
KERNEL(softmax) = {.forward = softmax_forward, .backward = softmax_backward};
KERNEL(cross_entropy) = {.forward = loss_forward, .backward = loss_backward};
KERNEL(squared_error) = {.forward = loss_forward, .backward = loss_backward};
