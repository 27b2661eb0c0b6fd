// The first channels of a sequence's last steps.
#include "nn/cpu/kernels/kernels.h"

static void crop(const Call *call, const Team *team, bool backward) {
    const Operand *x = &call->inputs[0], *y = &call->output;
    size_t channels = x->shape.dims[1], steps = x->shape.dims[2], length = channels * steps;
    Crop kept = call->attributes->crop;
    Range cases = team_share(team, x->shape.dims[0], 1);
    for (size_t n = cases.begin; n < cases.end; n++) {
        if (backward && !x->accumulate)
            memset(x->gradient + n * length, 0, length * sizeof(float));
        for (int t = 0; t < kept.steps; t++) {
            size_t from = n * length + (steps - kept.steps + t) * channels;
            size_t to = (n * kept.steps + t) * kept.channels;
            if (backward)
                scale_into(x->gradient + from, y->gradient + to, 1, kept.channels, true);
            else
                scale_into(y->data + to, x->data + from, 1, kept.channels, false);
        }
    }
}

static void forward(const Call *call, const Team *team) {
    crop(call, team, false);
}

static void backward(const Call *call, const Team *team) {
    crop(call, team, true);
}

KERNEL(crop) = {.forward = forward, .backward = backward};
