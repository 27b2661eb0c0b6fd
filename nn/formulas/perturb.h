// Noise on an ensemble's logits, such that their softmax is a random draw and has a gradient. A
// back end defines FORMULA, the functions' qualifiers.
#pragma once

#include "nn/backend.h"

#include <math.h>

typedef struct {
    float value, slope;
} Perturbed;

typedef struct {
    Noise noise;
    int salt;
    Mode mode;
    const float *chance;
} Perturbation;

static inline Perturbation perturbation_of(const Call *call) {
    return (Perturbation){.noise = call->attributes->perturb.noise,
                          .salt = call->attributes->perturb.salt,
                          .mode = call->mode,
                          .chance = call->inputs[1].data};
}

// In (0, 1), by SplitMix64.
FORMULA float perturb_uniform(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return ((float)((z ^ z >> 31) >> 41) + 0.5f) * 0x1p-23f;
}

// ln g for g ~ Gamma(β), with β = exp(logit); normalised, these are Dirichlet(β).
// g = Gamma(β + 3)·∏ uᵢ^(1/(β + i)), and Gamma(α) is close to d·(1 + ε/√(9d))³ for d = α − 1/3.
FORMULA Perturbed perturb_dirichlet(float logit, uint64_t *state) {
    float bounded = fminf(fmaxf(logit, -6), 12), beta = expf(bounded), d = beta + 3 - 1.0f / 3;
    float radius = sqrtf(-2 * logf(perturb_uniform(state)));
    float normal = fmaxf(radius * cosf(6.2831853f * perturb_uniform(state)), -4);
    float spread = normal / sqrtf(9 * d);
    Perturbed result = {logf(d) + 3 * logf(1 + spread), (1 - 1.5f * spread / (1 + spread)) / d};
    for (int i = 0; i < 3; i++) {
        float term = logf(perturb_uniform(state)) / (beta + (float)i);
        result.value += term;
        result.slope -= term / (beta + (float)i);
    }
    result.slope *= bounded == logit ? beta : 0;
    return result;
}

// Gives a perturbed logit and its derivative. The weights' update and the logits' update run in
// different modes, and the mode is part of the key, so the two draw different noise. Evaluation
// draws none: it uses the mean of the Dirichlet, or for Gumbel the temperature alone.
FORMULA Perturbed perturb(Perturbation p, float logit, size_t index) {
    uint64_t key = (uint64_t)p.chance[CHANCE_DRAW] << 32 | p.salt << 10 | p.mode << 8 | index;
    uint64_t state = key * 0xd1342543de82ef95;
    if (p.noise == NOISE_DIRICHLET)
        return p.mode == MODE_EVALUATE ? (Perturbed){logit, 1} : perturb_dirichlet(logit, &state);
    float gumbel = p.mode == MODE_EVALUATE ? 0 : -logf(-logf(perturb_uniform(&state)));
    float sharpness = 1 / p.chance[CHANCE_TEMPERATURE];
    return (Perturbed){sharpness * (logit + gumbel), sharpness};
}
