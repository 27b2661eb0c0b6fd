// Noise on an ensemble's logits. There are so few that one thread computes them.
#include "nn/cpu/kernels/kernels.h"

#define FORMULA static inline
#include "nn/formulas/perturb.h"

static void forward(const Call *call, const Team *team) {
    const Operand *logits = &call->inputs[0];
    for (size_t i = 0; team->thread == 0 && i < shape_count(logits->shape); i++)
        call->output.data[i] = perturb(perturbation_of(call), logits->data[i], i).value;
}

static void backward(const Call *call, const Team *team) {
    const Operand *logits = &call->inputs[0];
    for (size_t i = 0; team->thread == 0 && i < shape_count(logits->shape); i++)
        emit(logits, i,
             call->output.gradient[i] * perturb(perturbation_of(call), logits->data[i], i).slope);
}

KERNEL(perturb) = {.forward = forward, .backward = backward};
