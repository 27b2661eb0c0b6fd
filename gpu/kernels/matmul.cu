// Products of matrices, whose leading axes are broadcast. Each pass is one sum of products along
// strided axes: y = Σ a·b, ∂a = Σ ∂y·b and ∂b = Σ ∂y·a.
#include "gpu/kernels/general.cuh"
#include "gpu/kernels/strided.cuh"

// The batches' axes, the rows, the columns and the depth, with their strides in y, a and b.
static std::vector<Axis> axes_along(const Call *call) {
    const Shape y = call->output.shape;
    const bool *transposed = call->attributes->general.transposed;
    const int rows = y.rank - 2, columns = y.rank - 1;
    View views[3] = {view_whole(y)};
    int depth = 0;
    for (int side = 0; side < 2; side++) {
        const Shape own = call->inputs[side].shape;
        Shape stretched = y;
        stretched.dims[rows] = own.dims[own.rank - 2];
        stretched.dims[columns] = own.dims[own.rank - 1];
        View &view = views[1 + side] = view_broadcast(own, stretched);
        if (transposed[side])
            std::swap(view.strides[rows], view.strides[columns]);
        depth = stretched.dims[transposed[side] ? columns : rows]; // b's is the last to be set
    }
    auto stride = [&](int side, int axis) {
        return static_cast<unsigned>(views[side].strides[axis]);
    };
    std::vector<Axis> axes;
    axes.reserve(y.rank + 1);
    for (int axis = 0; axis < y.rank; axis++)
        axes.push_back({static_cast<size_t>(y.dims[axis]),
                        {stride(0, axis), axis == columns ? 0 : stride(1, axis),
                         axis == rows ? 0 : stride(2, axis)}});
    axes.push_back({static_cast<size_t>(depth), {0, stride(1, columns), stride(2, rows)}});
    return axes;
}

// For the types other than float32, and for sums without terms.
static void multiply_plainly(const Call *call, const Queue *queue, Axes own, Axis depth) {
    const Operand a = call->inputs[0], b = call->inputs[1], y = call->output;
    for_each(queue, count_of(y), [=] __device__(unsigned i) {
        Place at = own.locate(i);
        double real = 0;
        int64_t integer = 0;
        for (size_t k = 0; k < depth.size; k++, at = Axes::moved(at, depth.stride, 1))
            if (type_is_real(y.type))
                real += element_real(a.data, y.type, at.a) * element_real(b.data, y.type, at.b);
            else
                integer = WRAP(integer, +,
                               WRAP(element_integer(a.data, y.type, at.a), *,
                                    element_integer(b.data, y.type, at.b)));
        if (type_is_real(y.type))
            element_set_real(y.data, y.type, i, real);
        else
            element_set_integer(y.data, y.type, i, integer);
    });
}

static void forward(const Call *call, const Queue *queue) {
    std::vector<Axis> own = axes_along(call);
    const Axis depth = own.back();
    own.pop_back();
    if (!count_of(call->output))
        return;
    if (call->output.type != TYPE_FLOAT32 || !depth.size)
        return multiply_plainly(call, queue, axes_of(own), depth);
    const Term product = {.a = call->inputs[0].data, .b = call->inputs[1].data, .multiplies = true};
    add_reduce(queue, {call->output.data}, product, own, {depth});
}

static void side_backward(const Call *call, const Queue *queue, int side) {
    const Operand &x = call->inputs[side];
    if (!count_of(call->output) || !count_of(x))
        return clear_gradient(queue, x);
    std::vector<Axis> own, repeats;
    for (Axis axis : axes_along(call)) {
        const Place s = axis.stride;
        axis.stride = side ? Place{s.b, s.y, s.a} : Place{s.a, s.y, s.b};
        if (axis.size > 1)
            (axis.stride.y ? own : repeats).push_back(axis);
    }
    const Term product = {
        .a = call->output.gradient, .b = call->inputs[1 - side].data, .multiplies = true};
    add_reduce(queue, gradient_of(x), product, own, repeats);
}

static void backward(const Call *call, const Queue *queue) {
    for (int side = 0; side < 2; side++)
        if (call->inputs[side].gradient)
            side_backward(call, queue, side);
}

KERNEL(matmul) = {.forward = forward, .backward = backward};
