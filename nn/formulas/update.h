// The formulas of optim.h for one value. A back end defines FORMULA, the functions' qualifiers.
#pragma once

#include "nn/backend.h"

#include <math.h>

// What the gradient is multiplied by.
FORMULA float update_clipping(const Update *u, float norm) {
    return u->clip > 0 && norm > u->clip ? u->clip / norm : 1;
}

FORMULA void update_sgd(const Update *u, const Rates *rates, float clipping, size_t i) {
    float m = u->first_decay * u->first_moment[i] + clipping * u->gradient[i];
    u->first_moment[i] = m;
    u->values[i] -= rates->rate * (m + u->weight_decay * u->values[i]);
}

FORMULA void update_adamw(const Update *u, const Rates *rates, float clipping, size_t i) {
    float g = clipping * u->gradient[i];
    float m = u->first_decay * u->first_moment[i] + (1 - u->first_decay) * g;
    float v = u->second_decay * u->second_moment[i] + (1 - u->second_decay) * g * g;
    u->first_moment[i] = m;
    u->second_moment[i] = v;
    float direction = m * rates->first_correction / (sqrtf(v * rates->second_correction) + 1e-8f);
    u->values[i] -= rates->rate * (direction + u->weight_decay * u->values[i]);
}

// Leaves the direction U, which is Nesterov's momentum, where AdamW keeps its second moment.
FORMULA void update_muon_direction(const Update *u, float clipping, size_t i) {
    float g = clipping * u->gradient[i], m = u->first_decay * u->first_moment[i] + g;
    u->first_moment[i] = m;
    u->second_moment[i] = g + u->first_decay * m;
}

// Each Newton–Schulz iteration takes a singular value s to LINEAR·s + CUBIC·s³ + QUINTIC·s⁵.
enum { MUON_ITERATIONS = 3 };
#define MUON_LINEAR 3.4445f
#define MUON_CUBIC (-4.775f)
#define MUON_QUINTIC 2.0315f

FORMULA size_t muon_index(MuonMatrix matrix, int row, int column) {
    return matrix.offset + (size_t)row * matrix.stride + column;
}

// 1 / x, but finite for a matrix that has no gradient.
FORMULA float muon_inverse(float x) {
    return 1 / (x + 1e-24f);
}

// Scales an orthogonal matrix so that AdamW's learning rates suit it. A filter with few inputs
// starts with larger weights, so its values move further: 2/√rows times the rate, within limits.
FORMULA float muon_gain(MuonMatrix matrix) {
    float size = fminf(fmaxf(2 / sqrtf((float)matrix.rows), 0.12f), 0.5f);
    return size * sqrtf((float)(matrix.rows > matrix.columns ? matrix.rows : matrix.columns));
}

FORMULA void update_tally(const Update *u, float norm) {
    if (u->tally)
        *u->tally += (u->loss ? *u->loss : 0) + 0 * norm; // 0·∞ is NaN
}
