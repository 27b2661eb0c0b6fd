// From features to a loss: the linear layer, softmax, and the two losses.
#include "nn/op.h"

static bool infer_gemm(const Signature *signature, Shape *output, Error *error) {
    Shape x = signature->inputs[0], weight = signature->inputs[1];
    if (x.rank != 2 || weight.rank != 2)
        return FAIL(error, "needs two matrices");
    *output = SHAPE(x.dims[0], weight.dims[1]);
    return op_expect_shape(signature, 1, SHAPE(x.dims[1], weight.dims[1]), error) &&
           op_expect_shape(signature, 2, SHAPE(weight.dims[1]), error);
}

static double gemm_macs(const Signature *signature, Shape output) {
    return (double)shape_count(signature->inputs[1]) * output.dims[0];
}

static bool infer_softmax(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    return output->rank > 0 || FAIL(error, "needs at least one axis");
}

static bool infer_loss(const Signature *signature, Shape *output, Error *error) {
    *output = (Shape){0};
    if (signature->inputs[0].rank != 2)
        return FAIL(error, "needs scores of the shape [cases, classes]");
    return op_expect_shape(signature, 1, signature->inputs[0], error);
}

const OpInfo op_gemm = {
    .min_inputs = 3,
    .max_inputs = 3,
    .layout = WANTS_PLAIN,
    .infer = infer_gemm,
    .macs = gemm_macs,
    .backward_reads_inputs = true,
    .keeps_cases_apart = true,
    .onnx_type = "Gemm",
};

const OpInfo op_softmax = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = infer_softmax,
    .backward_reads_output = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
    .onnx_type = "Softmax",
};

const OpInfo op_cross_entropy = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_loss,
    .backward_reads_inputs = true,
};

const OpInfo op_squared_error = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_loss,
    .backward_reads_inputs = true,
};
