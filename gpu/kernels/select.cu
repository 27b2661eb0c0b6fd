// Views and concatenation, which recurrent layers need for their states.
#include "gpu/kernels/launch.cuh"

// Where the element with a row-major index lies in the view's source.
FORMULA ptrdiff_t locate(const View &view, unsigned index) {
    ptrdiff_t offset = view.offset;
    for (int axis = view.shape.rank - 1; axis >= 0; axis--) {
        offset += static_cast<ptrdiff_t>(index % view.shape.dims[axis]) * view.strides[axis];
        index /= view.shape.dims[axis];
    }
    return offset;
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    return call->output.type == TYPE_FLOAT32 ||
           FAIL(error, "a GPU selects and joins only float32 values, not %s",
                type_names[call->output.type]);
}

static void clear_gradient(const Queue *queue, const Operand &x) {
    float *gradient = x.gradient;
    for_each(queue, x.accumulate ? 0 : count_of(x),
             [=] __device__(unsigned i) { gradient[i] = 0; });
}

static void view_forward(const Call *call, const Queue *queue) {
    const View view = call->attributes->general.view;
    const float *x = call->inputs[0].data;
    float *y = call->output.data;
    for_each(queue, count_of(call->output),
             [=] __device__(unsigned i) { y[i] = x[locate(view, i)]; });
}

// An element that the view repeats gets the sum over the axes along which it does.
static void view_backward(const Call *call, const Queue *queue) {
    const View view = call->attributes->general.view;
    View sources = view, firsts = view_whole(view.shape), repeats = firsts;
    for (int axis = 0; axis < view.shape.rank; axis++)
        (view.strides[axis] ? repeats : firsts).shape.dims[axis] = 1;
    sources.shape = firsts.shape;
    const float *dy = call->output.gradient;
    float *dx = call->inputs[0].gradient;
    clear_gradient(queue, call->inputs[0]);
    const unsigned repeat_count = shape_count(repeats.shape);
    for_each(queue, repeat_count ? shape_count(firsts.shape) : 0, [=] __device__(unsigned i) {
        float sum = 0;
        for (unsigned repeat = 0; repeat < repeat_count; repeat++)
            sum += dy[locate(firsts, i) + locate(repeats, repeat)];
        dx[locate(sources, i)] += sum;
    });
}

static void concat(const Call *call, const Queue *queue, bool backward) {
    int axis = call->attributes->general.axis;
    const Operand y = call->output;
    size_t width = shape_count_from(y.shape, axis), column = 0;
    for (int part = 0; part < call->input_count; part++) {
        const Operand x = call->inputs[part];
        const Target dx = gradient_of(x);
        size_t length = shape_count_from(x.shape, axis);
        for_each(queue, backward && !x.gradient ? 0 : count_of(x), [=] __device__(unsigned i) {
            size_t to = i / length * width + column + i % length;
            if (backward)
                dx.emit(i, y.gradient[to]);
            else
                y.data[to] = x.data[i];
        });
        column += length;
    }
}

static void concat_forward(const Call *call, const Queue *queue) {
    concat(call, queue, false);
}

static void concat_backward(const Call *call, const Queue *queue) {
    concat(call, queue, true);
}

KERNEL(view) = {.prepare = prepare, .forward = view_forward, .backward = view_backward};
KERNEL(concat) = {.prepare = prepare, .forward = concat_forward, .backward = concat_backward};
