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

const OpInfo op_perturb = {2, 2, WANTS_PLAIN, .backward_reads_inputs = true,
                           .infer = infer_perturb};
const OpInfo op_add = {2, 2, WANTS_ONE_LAYOUT, .infer = infer_broadcast};
const OpInfo op_sub = {2, 2, WANTS_ONE_LAYOUT, .infer = infer_broadcast};
const OpInfo op_mul = {2, 2, WANTS_ONE_LAYOUT, .backward_reads_inputs = true,
                       .infer = infer_broadcast};
const OpInfo op_mix = {2, MAX_INPUTS, WANTS_ONE_LAYOUT, .backward_reads_inputs = true,
                       .infer = infer_mix};
const OpInfo op_activation = {1, 1, WANTS_ONE_LAYOUT, .backward_reads_inputs = true,
                              .infer = op_infer_same};
const OpInfo op_mix_activations = {2, 2, WANTS_ONE_LAYOUT, .backward_reads_inputs = true,
                                   .infer = infer_mix_activations};
