// Ops that only rearrange their input.
#include "nn/op.h"

static bool infer_flatten(const Signature *signature, Shape *output, Error *error) {
    Shape x = signature->inputs[0];
    *output = SHAPE(x.dims[0], (int)shape_count_from(x, 1));
    return x.rank > 0 || FAIL(error, "needs at least one axis");
}

static bool infer_transpose(const Signature *signature, Shape *output, Error *error) {
    Shape x = signature->inputs[0];
    bool taken[MAX_RANK] = {0};
    *output = x;
    for (int axis = 0; axis < x.rank; axis++) {
        int from = signature->attributes->transpose.permutation[axis];
        if (from < 0 || from >= x.rank || taken[from])
            return FAIL(error, "needs a permutation of %d axes", x.rank);
        taken[from] = true;
        output->dims[axis] = x.dims[from];
    }
    return true;
}

const OpInfo op_flatten = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = infer_flatten,
    .keeps_cases_apart = true,
    .runs_in_place = true,
    .onnx_type = "Flatten",
};

const OpInfo op_transpose = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = infer_transpose,
};

const OpInfo op_relayout = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = op_infer_same,
};
