// The first channels of a sequence's last steps.
#include "gpu/kernels/launch.cuh"

// Both passes visit the input's elements.
static void crop(const Call *call, const Queue *queue, bool backward) {
    const Operand x = call->inputs[0], y = call->output;
    const Target dx = gradient_of(x);
    unsigned channels = size_of(x, 1), steps = size_of(x, 2);
    unsigned kept_channels = size_of(y, 1), kept_steps = size_of(y, 2);
    for_each(queue, count_of(x), [=] __device__(unsigned i) {
        unsigned c = i % channels, left = steps - i / channels % steps, n = i / channels / steps;
        unsigned to = ((n + 1) * kept_steps - left) * kept_channels + c;
        bool is_kept = c < kept_channels && left <= kept_steps;
        if (backward)
            dx.emit(i, is_kept ? y.gradient[to] : 0);
        else if (is_kept)
            y.data[to] = x.data[i];
    });
}

static void crop_forward(const Call *call, const Queue *queue) {
    crop(call, queue, false);
}

static void crop_backward(const Call *call, const Queue *queue) {
    crop(call, queue, true);
}

KERNEL(crop) = {.forward = crop_forward, .backward = crop_backward};
