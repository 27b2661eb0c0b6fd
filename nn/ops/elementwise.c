// Ops that work element by element: arithmetic, activations and their mixtures.
#include "nn/op.h"

static bool infer_broadcast(const Signature *signature, Shape *output, Error *error) {
    return shape_broadcast(signature->inputs[0], signature->inputs[1], output, error);
}

static bool infer_mix(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    for (int i = 1; i < signature->count - 1; i++)
        if (!op_expect_shape(signature, i, *output, error))
            return false;
    return op_expect_shares(signature, signature->count - 1, error);
}

static bool infer_mix_activations(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    return op_expect_shares(signature, signature->attributes->mixture.parts, error);
}

static bool infer_perturb(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    return op_expect_shape(signature, 1, SHAPE(CHANCE_COUNT), error);
}

const OpInfo op_perturb = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_perturb,
    .backward_reads_inputs = true,
};

const OpInfo op_add = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_ONE_LAYOUT,
    .infer = infer_broadcast,
    .broadcasts = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
    .onnx_type = "Add",
};

const OpInfo op_sub = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_ONE_LAYOUT,
    .infer = infer_broadcast,
    .broadcasts = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
    .onnx_type = "Sub",
};

const OpInfo op_mul = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_ONE_LAYOUT,
    .infer = infer_broadcast,
    .backward_reads_inputs = true,
    .broadcasts = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
    .onnx_type = "Mul",
};

const OpInfo op_mix = {
    .min_inputs = 2,
    .max_inputs = MAX_INPUTS,
    .layout = WANTS_ONE_LAYOUT,
    .infer = infer_mix,
    .backward_reads_inputs = true,
};

const OpInfo op_activation = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_ONE_LAYOUT,
    .infer = op_infer_same,
    .backward_reads_inputs = true,
    .keeps_cases_apart = true,
    .runs_in_place = true,
};

const OpInfo op_round = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_ONE_LAYOUT,
    .infer = op_infer_same,
};

const OpInfo op_mix_activations = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_ONE_LAYOUT,
    .infer = infer_mix_activations,
    .backward_reads_inputs = true,
};
