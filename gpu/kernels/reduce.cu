// Reductions over whole axes, and over sliding windows.
#include "gpu/kernels/general.cuh"

#include "nn/formulas/reduce.h"

static void forward(const Call *call, const Queue *queue) {
    const Reducer reducer = reducer_of(call);
    for_each(queue, count_of(reducer.y),
             [=] __device__(unsigned i) { reduce_output(&reducer, i); });
}

// A pool's windows may overlap, so one thread takes all those of a channel.
static void backward(const Call *call, const Queue *queue) {
    const Reducer reducer = reducer_of(call);
    const unsigned run = call->op == OP_REDUCE ? 1 : shape_positions(reducer.y.shape);
    clear_gradient(queue, reducer.x);
    for_each(queue, run ? count_of(reducer.y) / run : 0, [=] __device__(unsigned i) {
        for (unsigned k = 0; k < run; k++)
            reduce_add_gradient(&reducer, i * run + k);
    });
}

KERNEL(reduce) = {.forward = forward, .backward = backward};
KERNEL(window_pool) = {.forward = forward, .backward = backward};
