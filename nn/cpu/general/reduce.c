// Reductions over whole axes, and over sliding windows.
#include "nn/cpu/general/general.h"

#include "nn/formulas/reduce.h"

static void forward(const Call *call, const Team *team) {
    const Reducer reducer = reducer_of(call);
    Range range = team_share(team, shape_count(call->output.shape), 1);
    for (size_t i = range.begin; i < range.end; i++)
        reduce_output(&reducer, i);
}

static void backward(const Call *call, const Team *team) {
    const Reducer reducer = reducer_of(call);
    size_t count = claim_gradient(&reducer.x, team) ? shape_count(call->output.shape) : 0;
    for (size_t i = 0; i < count; i++)
        reduce_add_gradient(&reducer, i);
}

const Kernel kernel_reduce = {.forward = forward, .backward = backward};
const Kernel kernel_window_pool = {.forward = forward, .backward = backward};
