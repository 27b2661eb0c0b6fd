#include "nn/walk.h"

// The axis that lies at a given depth in memory, outermost first.
static int axis_at(const Operand *operand, int depth) {
    if (operand->layout == LAYOUT_PLAIN || operand->shape.rank < 3 || depth == 0)
        return depth;
    return depth == operand->shape.rank - 1 ? 1 : depth + 1;
}

// `strides` gives each input's stride along each axis of the output's shape.
static Walk walk_create(const Operand *output, size_t strides[2][MAX_RANK]) {
    Walk walk = {0};
    for (int depth = 0; depth < output->shape.rank; depth++) {
        int axis = axis_at(output, depth), size = output->shape.dims[axis];
        if (size == 1)
            continue;
        int last = walk.shape.rank - 1;
        bool continues = last >= 0;
        for (int i = 0; i < 2; i++)
            continues = continues && walk.strides[i][last] == strides[i][axis] * size;
        if (continues)
            walk.shape.dims[last] *= size;
        else
            walk.shape.dims[last = walk.shape.rank++] = size;
        for (int i = 0; i < 2; i++)
            walk.strides[i][last] = strides[i][axis];
    }
    if (walk.shape.rank == 0)
        walk.shape = SHAPE(1);
    return walk;
}

// 0 along the axes that the input lacks.
static void broadcast_strides(const Operand *input, Shape output, size_t strides[MAX_RANK]) {
    size_t own[MAX_RANK];
    shape_strides(input->shape, input->layout, own);
    int missing = output.rank - input->shape.rank;
    for (int axis = 0; axis < output.rank; axis++)
        strides[axis] =
            axis < missing || input->shape.dims[axis - missing] == 1 ? 0 : own[axis - missing];
}

Walk walk_broadcast(const Call *call) {
    size_t strides[2][MAX_RANK];
    for (int i = 0; i < 2; i++)
        broadcast_strides(&call->inputs[i], call->output.shape, strides[i]);
    return walk_create(&call->output, strides);
}

Walk walk_movement(const Call *call) {
    const Operand *x = &call->inputs[0];
    size_t own[MAX_RANK], strides[2][MAX_RANK] = {0};
    shape_strides(call->op == OP_FLATTEN ? call->output.shape : x->shape, x->layout, own);
    for (int axis = 0; axis < call->output.shape.rank; axis++)
        strides[0][axis] =
            own[call->op == OP_TRANSPOSE ? call->attributes->transpose.permutation[axis] : axis];
    return walk_create(&call->output, strides);
}
