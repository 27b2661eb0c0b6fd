#include "nn/op.h"

#define X(ID, name, exponential, ...) #name,
const char *const activation_names[] = {ACTIVATIONS(X) NULL};
#undef X

const OpInfo *op_info(Op op) {
#define X(ID, name) [OP_##ID] = &op_##name,
    static const OpInfo *const infos[OP_COUNT] = {OPS(X) GENERAL_OPS(X)};
#undef X
    return infos[op];
}

bool op_is_general(Op op) {
    return op_info(op) && op_info(op)->type;
}

const char *op_name(Op op) {
#define X(ID, name) #name,
    static const char *const names[OP_COUNT] = {"input", "parameter", "constant",
                                                OPS(X) GENERAL_OPS(X)};
#undef X
    return names[op];
}

bool op_expect_shape(const Signature *signature, int index, Shape expected, Error *error) {
    return shape_equal(signature->inputs[index], expected) ||
           FAIL(error, "input %d has the shape %s, not %s", index,
                shape_phrase(signature->inputs[index]).text, shape_phrase(expected).text);
}

bool op_expect_spatial(const Signature *signature, Error *error) {
    Shape x = signature->inputs[0];
    return (x.rank > 2 && x.rank <= 2 + MAX_SPATIAL) ||
           FAIL(error, "needs cases, channels and 1 to %d spatial axes, not the shape %s",
                MAX_SPATIAL, shape_phrase(x).text);
}

bool op_expect_shares(const Signature *signature, int parts, Error *error) {
    const MixtureAttributes *attributes = &signature->attributes->mixture;
    Shape p = signature->inputs[signature->count - 1];
    if (attributes->parts != parts || p.rank != 1)
        return FAIL(error, "needs %d shares and a vector of probabilities", parts);
    for (int i = 0; i < parts; i++)
        if (attributes->shares[i] < WHOLE_SHARE || attributes->shares[i] >= p.dims[0])
            return FAIL(error, "part %d has no probability", i);
    return true;
}

bool op_infer_same(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    return true;
}
