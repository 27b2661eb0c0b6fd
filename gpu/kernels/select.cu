// Kernels that move elements: views, concatenation, gathering, scattering and sorting.
#include "gpu/kernels/general.cuh"

#include "nn/formulas/scatter.h"
#include "nn/formulas/select.h"

FORMULA void copy_element(const Operand &y, size_t to, const Operand &x, size_t from) {
    if (y.type == TYPE_FLOAT32)
        y.data[to] = x.data[from];
    else if (y.type == TYPE_FLOAT64)
        element_set_real(y.data, y.type, to, element_real(x.data, y.type, from));
    else
        element_set_integer(y.data, y.type, to, element_integer(x.data, y.type, from));
}

static void copy_view(const Call *call, const Queue *queue, const View view) {
    const Operand x = call->inputs[0], y = call->output;
    for_each(queue, count_of(y),
             [=] __device__(unsigned i) { copy_element(y, i, x, locate(view, i)); });
}

static void view_forward(const Call *call, const Queue *queue) {
    copy_view(call, queue, call->attributes->general.view);
}

static void view_backward(const Call *call, const Queue *queue) {
    const float *dy = call->output.gradient;
    add_through(queue, call->inputs[0], call->attributes->general.view,
                [=] __device__(unsigned i) { return dy[i]; });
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
                copy_element(y, to, x, i);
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

static void gather_forward(const Call *call, const Queue *queue) {
    const Gathering g = gathering_of(call);
    const Operand x = call->inputs[0], y = call->output;
    for_each(queue, count_of(y), [=] __device__(unsigned i) {
        ptrdiff_t from = gathered_run(&g, i / g.run);
        if (from >= 0)
            copy_element(y, i, x, from * g.run + i % g.run);
    });
}

// Several picks may be of one element, so a thread takes all the picks of a batch, at one place in
// their runs.
static void gather_backward(const Call *call, const Queue *queue) {
    const Gathering g = gathering_of(call);
    const Operand x = call->inputs[0], y = call->output;
    clear_gradient(queue, x);
    for_each(queue, g.batches * g.run, [=] __device__(unsigned i) {
        for (size_t pick = 0; pick < g.picks; pick++) {
            size_t to = i / g.run * g.picks + pick;
            ptrdiff_t from = gathered_run(&g, to);
            if (from >= 0)
                x.gradient[from * g.run + i % g.run] += y.gradient[to * g.run + i % g.run];
        }
    });
}

static void scatter_forward(const Call *call, const Queue *queue) {
    const Scatter s = scatter_of(call);
    float *y = call->output.data;
    copy_view(call, queue, view_whole(s.x.shape));
    for_each(queue, 1, [=] __device__(unsigned) { scatter_apply(&s, y, nullptr); });
}

static void scatter_backward(const Call *call, const Queue *queue) {
    const Scatter s = scatter_of(call);
    float *dy = call->output.gradient, *scratch = call->scratch;
    clear_gradient(queue, s.x);
    clear_gradient(queue, s.updates);
    for_each(queue, 1, [=] __device__(unsigned) { scatter_add_gradients(&s, dy, scratch); });
}

// An element's place in the order is the number of those in its row that come before it.
static void argsort_forward(const Call *call, const Queue *queue) {
    const Operand x = call->inputs[0], y = call->output;
    const unsigned length = size_of(x, x.shape.rank - 1);
    const bool descending = call->attributes->general.descending;
    for_each(queue, count_of(x), [=] __device__(unsigned i) {
        unsigned first = i - i % length, place = first;
        for (unsigned other = first; other < first + length; other++)
            place += sorted_order(x.data, x.type, descending, other, i) < 0;
        element_set_integer(y.data, y.type, place, i - first);
    });
}

KERNEL(view) = {.forward = view_forward, .backward = view_backward};
KERNEL(concat) = {.forward = concat_forward, .backward = concat_backward};
KERNEL(gather) = {.forward = gather_forward, .backward = gather_backward};
KERNEL(gather_nd) = {.forward = gather_forward, .backward = gather_backward};
KERNEL(scatter) = {
    .prepare = scatter_prepare, .forward = scatter_forward, .backward = scatter_backward};
KERNEL(argsort) = {.forward = argsort_forward};
