// The activations' formulas, without branches, for a float or a vector of floats alike.
// A back end defines these before it includes this file:
//
//     FORMULA                   the functions' qualifiers
//     Real, Bits                the number type, and an integer type of the same size
//     real_all(float)           that value as a Real
//     real_select(where, a, b)  a where a comparison holds, else b
//     real_clamp(x, low, high)  with float bounds; NaN stays NaN
//     real_to_bits, real_from_bits, real_from_int
#pragma once

#include "nn/activation.h"

#define LN2 0.69314718056f

typedef struct {
    Real value, slope;
} Response;

// Limits x to ±6.5, where GELU's gate has saturated and its exponent 2u is 30.
FORMULA Real gelu_clamp(Real x) {
    return real_clamp(x, -6.5f, 6.5f);
}

// exp(x), or GELU's exp(2u). The exponent is limited to ±30, where every activation has saturated
// and e² is still finite.
FORMULA Real activation_exp(Real x, Exponential exponential) {
    const float rounder = 0x1.8p23f + 127; // adding it leaves round(t) + 127 in the lowest bits
    Real z = gelu_clamp(x);
    x = exponential == EXP_GELU ? z * (GELU_LINEAR + GELU_CUBIC * z * z) : real_clamp(x, -30, 30);
    Real shifted = x * (1 / LN2) + rounder;
    Real r = x - (shifted - rounder) * LN2; // x = n·ln 2 + r, so exp(x) = 2ⁿ·exp(r)
    Real tail = 0.49999232f + r * (0.16667114f + r * (0.041890135f + r * 0.0083125325f));
    Real near = 1 + r * (1 + r * tail); // a minimax fit, within 1.1e-7
    return near * real_from_bits(real_to_bits(shifted) << 23);
}

// ln(x) for x ≥ 1: with x = 2ⁿ·m and m near 1, ln m = 2·atanh((m − 1)/(m + 1)).
FORMULA Real activation_log(Real x) {
    Bits n = (real_to_bits(x) - real_to_bits(real_all(0.70710678f))) >> 23;
    Real m = real_from_bits(real_to_bits(x) - (n << 23));
    Real s = (m - 1) / (m + 1), q = s * s;
    return real_from_int(n) * LN2 + 2 * s * (1 + q * (1.0f / 3 + q * (0.2f + q * (1.0f / 7))));
}

#define STEP(where, yes, no) real_select(where, real_all(yes), real_all(no))

FORMULA Response activation_sigmoid(Real x, Real e) {
    Real rest = 1 / (1 + e);
    return (Response){e * rest, e * rest * rest};
}

FORMULA Response activation_tanh(Real x, Real e) {
    Real t = (e * e - 1) / (e * e + 1);
    return (Response){t, 1 - t * t};
}

FORMULA Response activation_gelu(Real x, Real e) {
    Real z = gelu_clamp(x);
    Response gate = activation_sigmoid(z, e);
    Real bend = z * gate.slope * (GELU_LINEAR + 3 * GELU_CUBIC * z * z);
    return (Response){x * gate.value, gate.value + bend};
}

FORMULA Response activation_hardsigmoid(Real x, Real e) {
    return (Response){real_clamp(x * HARDSIGMOID_SLOPE + 0.5f, 0, 1),
                      STEP(x * x < 9, HARDSIGMOID_SLOPE, 0)};
}

FORMULA Response activation_hardtanh(Real x, Real e) {
    return (Response){real_clamp(x, -1, 1), STEP(x * x < 1, 1, 0)};
}

FORMULA Response activation_lisht(Real x, Real e) {
    Response t = activation_tanh(x, e);
    return (Response){x * t.value, t.value + x * t.slope};
}

// x·tanh(softplus x), where tanh(ln(1 + e)) = n/(n + 2) for n = e·(e + 2).
FORMULA Response activation_mish(Real x, Real e) {
    Real n = e * (e + 2), rest = 1 / (n + 2);
    return (Response){x * (n * rest), n * rest + 4 * x * (e * rest) * ((e + 1) * rest)};
}

FORMULA Response activation_relu(Real x, Real e) {
    return (Response){real_select(x < 0, real_all(0), x), STEP(x > 0, 1, 0)};
}

FORMULA Response activation_leakyrelu(Real x, Real e) {
    Real slope = STEP(x > 0, 1, LEAKYRELU_SLOPE);
    return (Response){x * slope, slope};
}

FORMULA Response activation_softplus(Real x, Real e) {
    return (Response){real_select(x < 20, activation_log(1 + e), x), e / (1 + e)};
}

// ln(|x| + √(x² + 1)), with the sign of x.
FORMULA Response activation_asinh(Real x, Real e) {
    Real root = activation_exp(0.5f * activation_log(x * x + 1), EXP_X), sign = STEP(x < 0, -1, 1);
    return (Response){sign * activation_log(sign * x + root) + 0 * x, 1 / root}; // NaN stays NaN
}

FORMULA Response activation_identity(Real x, Real e) {
    return (Response){x, real_all(1)};
}
