// What the kernels of GENERAL_OPS share. They are plain: each has a launch of its own, in which a
// thread works out one element of the output or of a gradient.
#pragma once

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

inline void clear_gradient(const Queue *queue, const Operand &x) {
    float *gradient = x.gradient;
    for_each(queue, !gradient || x.accumulate ? 0 : count_of(x),
             [=] __device__(unsigned i) { gradient[i] = 0; });
}

// Adds term(i) to x's gradient, for each element i of a view of x. The view may repeat an element
// only by a stride of 0, and one thread then sums its terms.
template <typename Addend>
void add_through(const Queue *queue, const Operand &x, const View &view, Addend term) {
    View sources = view, firsts = view_whole(view.shape), repeats = firsts;
    for (int axis = 0; axis < view.shape.rank; axis++)
        (view.strides[axis] ? repeats : firsts).shape.dims[axis] = 1;
    sources.shape = firsts.shape;
    float *dx = x.gradient;
    const unsigned repeat_count = shape_count(repeats.shape);
    clear_gradient(queue, x);
    for_each(queue, repeat_count ? shape_count(firsts.shape) : 0, [=] __device__(unsigned i) {
        float sum = 0;
        for (unsigned repeat = 0; repeat < repeat_count; repeat++)
            sum += term(static_cast<unsigned>(locate(firsts, i) + locate(repeats, repeat)));
        dx[locate(sources, i)] += sum;
    });
}
