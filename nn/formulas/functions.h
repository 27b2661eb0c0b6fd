// What the formulas in FUNCTIONS (nn/general.h) are written with. A back end defines FORMULA.
#pragma once

#include "nn/general.h"

#include <math.h>

// Both give NaN if either is.
#define MOST(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define LEAST(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

FORMULA double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

FORMULA double softplus(double x) {
    return MOST(x, 0) + log1p(exp(-fabs(x)));
}

FORMULA double mish_gate(double x) {
    return tanh(softplus(x));
}

FORMULA double normal_cdf(double x) {
    return erfc(-x / M_SQRT2) / 2;
}

// (1 + tanh u)/2 = sigmoid(2u), where 2u = √(8/π)·(x + 0.044715·x³); and the slope of 2u.
FORMULA double gelu_gate(double x) {
    return sigmoid(sqrt(8 / M_PI) * (x + 0.044715 * x * x * x));
}

FORMULA double gelu_rate(double x) {
    return sqrt(8 / M_PI) * (1 + 3 * 0.044715 * x * x);
}

FORMULA int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0) // the reciprocal, rounded toward zero
        return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    int64_t power = 1;
    for (; exponent; exponent /= 2, base = WRAP(base, *, base))
        if (exponent % 2)
            power = WRAP(power, *, base);
    return power;
}

FORMULA double real_modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

FORMULA int64_t integer_modulo(int64_t a, int64_t b) {
    int64_t rest = b && b != -1 ? a % b : 0;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}
