// The shapes and types of the ops in nn/general.h.
#include "base/numbers.h"
#include "nn/op.h"

#include <limits.h>

static const GeneralAttributes *attributes_of(const Signature *signature) {
    return &signature->attributes->general;
}

static Shape head_of(Shape shape, int rank) {
    shape.rank = rank;
    return shape;
}

static bool append_axes(Shape *shape, Shape tail, Error *error) {
    if (shape->rank + tail.rank > MAX_RANK)
        return FAIL(error, "the result has more than %d axes", MAX_RANK);
    *shape = shape_join(*shape, tail);
    return true;
}

static DataType type_of_first(const Signature *signature) {
    return signature->types[0];
}

static bool infer_map(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    for (int i = 1; i < signature->count; i++)
        if (!shape_broadcast(*output, signature->inputs[i], output, error))
            return false;
    return true;
}

static DataType type_of_map(const Signature *signature) {
    Function function = attributes_of(signature)->function;
    if (function >= FUNCTION_EQUAL)
        return TYPE_BOOL;
    if (function >= FUNCTION_CAST)
        return attributes_of(signature)->type;
    return signature->types[function == FUNCTION_WHERE];
}

static bool infer_view(const Signature *signature, Shape *output, Error *error) {
    *output = attributes_of(signature)->view.shape;
    return true;
}

static bool infer_concat(const Signature *signature, Shape *output, Error *error) {
    int axis = attributes_of(signature)->axis;
    int64_t length = 0;
    *output = signature->inputs[0];
    for (int i = 0; i < signature->count; i++) {
        output->dims[axis] = signature->inputs[i].dims[axis];
        if (!shape_equal(*output, signature->inputs[i]))
            return FAIL(error, "the shapes %s and %s differ beyond axis %d",
                        shape_phrase(signature->inputs[0]).text,
                        shape_phrase(signature->inputs[i]).text, axis);
        length += output->dims[axis];
    }
    output->dims[axis] = (int)length;
    return length <= INT_MAX || FAIL(error, "the result has more than 2^31 values");
}

static bool infer_gather(const Signature *signature, Shape *output, Error *error) {
    int axis = attributes_of(signature)->axis;
    *output = head_of(signature->inputs[0], axis);
    return append_axes(output, signature->inputs[1], error) &&
           append_axes(output, shape_tail(signature->inputs[0], axis + 1), error);
}

static bool infer_gather_nd(const Signature *signature, Shape *output, Error *error) {
    Shape x = signature->inputs[0], indices = signature->inputs[1];
    int batches = attributes_of(signature)->axis;
    int depth = indices.rank ? indices.dims[indices.rank - 1] : 0;
    if (batches >= MIN(x.rank, indices.rank) || depth < 1 || depth > x.rank - batches ||
        !shape_equal(head_of(x, batches), head_of(indices, batches)))
        return FAIL(error, "indices of the shape %s do not suit the shape %s with %d batch axes",
                    shape_phrase(indices).text, shape_phrase(x).text, batches);
    *output = head_of(indices, indices.rank - 1);
    return append_axes(output, shape_tail(x, batches + depth), error);
}

static DataType type_of_indices(const Signature *signature) {
    return TYPE_INT64;
}

static bool infer_reduce(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    for (int axis = 0; axis < output->rank; axis++)
        if (attributes_of(signature)->reduced[axis])
            output->dims[axis] = 1;
    return true;
}

static bool infer_matmul(const Signature *signature, Shape *output, Error *error) {
    Shape a = signature->inputs[0], b = signature->inputs[1];
    const bool *transposed = attributes_of(signature)->transposed;
    int inner_a = a.dims[a.rank - 1 - transposed[0]], inner_b = b.dims[b.rank - 2 + transposed[1]];
    if (inner_a != inner_b)
        return FAIL(error, "cannot multiply the shapes %s and %s: the inner sizes are %d and %d",
                    shape_phrase(a).text, shape_phrase(b).text, inner_a, inner_b);
    Shape matrix = SHAPE(a.dims[a.rank - 2 + transposed[0]], b.dims[b.rank - 1 - transposed[1]]);
    return shape_broadcast(head_of(a, a.rank - 2), head_of(b, b.rank - 2), output, error) &&
           append_axes(output, matrix, error);
}

static bool infer_window_pool(const Signature *signature, Shape *output, Error *error) {
    *output = signature->inputs[0];
    for (int axis = 2; axis < output->rank; axis++)
        output->dims[axis] = attributes_of(signature)->slides[axis - 2].positions;
    return true;
}

static DataType type_of_window_pool(const Signature *signature) {
    return attributes_of(signature)->reduction >= REDUCE_ARGMAX ? TYPE_INT64 : signature->types[0];
}

static bool infer_window_conv(const Signature *signature, Shape *output, Error *error) {
    infer_window_pool(signature, output, error);
    output->dims[1] = signature->inputs[1].dims[0];
    return true;
}

const OpInfo op_map = {
    .min_inputs = 1,
    .max_inputs = 3,
    .layout = WANTS_PLAIN,
    .infer = infer_map,
    .type = type_of_map,
    .backward_reads_inputs = true,
};

const OpInfo op_view = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = infer_view,
    .type = type_of_first,
};

const OpInfo op_concat = {
    .min_inputs = 1,
    .max_inputs = MAX_INPUTS,
    .layout = WANTS_PLAIN,
    .infer = infer_concat,
    .type = type_of_first,
};

const OpInfo op_gather = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_gather,
    .type = type_of_first,
    .backward_reads_inputs = true,
};

const OpInfo op_gather_nd = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_gather_nd,
    .type = type_of_first,
    .backward_reads_inputs = true,
};

const OpInfo op_scatter = {
    .min_inputs = 3,
    .max_inputs = 3,
    .layout = WANTS_PLAIN,
    .infer = op_infer_same,
    .type = type_of_first,
    .backward_reads_inputs = true,
};

const OpInfo op_argsort = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = op_infer_same,
    .type = type_of_indices,
};

const OpInfo op_reduce = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = infer_reduce,
    .type = type_of_first,
    .backward_reads_inputs = true,
};

const OpInfo op_matmul = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_matmul,
    .type = type_of_first,
    .backward_reads_inputs = true,
};

const OpInfo op_window_conv = {
    .min_inputs = 2,
    .max_inputs = 2,
    .layout = WANTS_PLAIN,
    .infer = infer_window_conv,
    .type = type_of_first,
    .backward_reads_inputs = true,
};

const OpInfo op_window_pool = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_PLAIN,
    .infer = infer_window_pool,
    .type = type_of_window_pool,
    .backward_reads_inputs = true,
};
