// What the mixtures share: their parts' weights, and the gradient of their probabilities.
#pragma once

#include "gpu/kernels/launch.cuh"

inline const Operand &mixture_probabilities(const Call *call) {
    return call->inputs[call->input_count - 1];
}

inline Weight mixture_weight(const Call *call, int part) {
    int share = call->attributes->mixture.shares[part];
    return {share == WHOLE_SHARE ? nullptr : mixture_probabilities(call).data + share, 1};
}

// Adds the task that writes the probabilities' gradient, if that is wanted. `products` has partial
// sums of ⟨∂output, part⟩, as [rows][parts], and `shares` has each of those parts' probability.
void mixture_add_gradient(const Call *call, const Queue *queue, const float *products,
                          unsigned rows, unsigned parts, const int *shares);
