// Pooling without padding.
#include "nn/op.h"

static bool infer_windows(const Signature *signature, const PoolAttributes *pool, Shape *output,
                          Error *error) {
    if (!op_expect_spatial(signature, error))
        return false;
    *output = signature->inputs[0];
    for (int axis = 0; axis < output->rank - 2; axis++) {
        int size = output->dims[2 + axis];
        int window = pool->window[axis], stride = pool->stride[axis];
        if (window < 1 || window > size || stride < 1)
            return FAIL(error, "a window of %d at stride %d does not fit the size %d", window,
                        stride, size);
        output->dims[2 + axis] = (size - window) / stride + 1;
    }
    return true;
}

static bool infer_pool(const Signature *signature, Shape *output, Error *error) {
    return infer_windows(signature, &signature->attributes->pool, output, error);
}

static bool infer_mix_pools(const Signature *signature, Shape *output, Error *error) {
    return infer_windows(signature, &signature->attributes->mixture.pool, output, error) &&
           op_expect_shares(signature, 2, error);
}

const OpInfo op_average_pool = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_pool,
    .keeps_cases_apart = true,
    .onnx_type = "AveragePool",
};

const OpInfo op_max_pool = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_pool,
    .backward_reads_inputs = true,
    .keeps_cases_apart = true,
    .onnx_type = "MaxPool",
};

const OpInfo op_mix_pools = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_mix_pools,
    .backward_reads_inputs = true,
};
