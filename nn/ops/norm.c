// Batch and instance normalisation.
#include "nn/op.h"

static bool infer_instance_norm(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    return op_expect_spatial(signature, error);
}

static bool infer_batch_norm(const Signature *signature, Shape *output, Error *error) {
    if (!infer_instance_norm(signature, output, error))
        return false;
    for (int i = 1; i <= 4; i++)
        if (!op_expect_shape(signature, i, SHAPE(output->dims[1]), error))
            return false;
    return true;
}

static bool infer_mix_norms(const Signature *signature, Shape *output, Error *error) {
    return infer_batch_norm(signature, output, error) && op_expect_shares(signature, 2, error);
}

const OpInfo op_instance_norm = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_instance_norm,
    .backward_reads_inputs = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
};

const OpInfo op_batch_norm = {
    .min_inputs = 5,
    .max_inputs = 5,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_batch_norm,
    .backward_reads_inputs = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
    .onnx_type = "BatchNormalization",
};

const OpInfo op_mix_norms = {
    .min_inputs = 6,
    .max_inputs = 6,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_mix_norms,
    .backward_reads_inputs = true,
};
