// The ops that only ONNX models and the library need; a search never uses them. They take any
// element type and empty tensors. Each has a plain kernel on both back ends. nn/onnx/ composes
// ONNX's operators from them, and checks their operands.
#pragma once

#include "nn/value.h"
#include "nn/view.h"

// X(ID, name), with the inputs of each.
#define GENERAL_OPS(X)                                                                         \
    X(MAP, map)                 /* the function's operands, broadcast */                       \
    X(VIEW, view)               /* x */                                                        \
    X(CONCAT, concat)           /* parts... */                                                 \
    X(GATHER, gather)           /* x, indices along `axis` */                                  \
    X(GATHER_ND, gather_nd)     /* x, coordinates; the first `axis` axes are batches */        \
    X(SCATTER, scatter)         /* x, row-major places in it, an update for each */            \
    X(ARGSORT, argsort)         /* x; the order along its last axis, with ties as they come */ \
    X(REDUCE, reduce)           /* x; the reduced axes stay, with size 1 */                    \
    X(MATMUL, matmul)           /* a, b: matrices, whose leading axes are broadcast */         \
    X(WINDOW_CONV, window_conv) /* x, weight [out, in / groups, taps...] */                    \
    X(WINDOW_POOL, window_pool) /* x */

// Integer arithmetic that wraps around.
#define WRAP(a, operation, b) ((int64_t)((uint64_t)(a)operation(uint64_t)(b)))

// The elementwise functions of OP_MAP, as X(ID, real value, integer value, derivatives...). The
// operands are a, b and c. There is one derivative for each, and it may use the result y. Integer
// arithmetic wraps around. A function that never gets integers has the integer value 0.
// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(ABS, fabs(a), a < 0 ? WRAP(0, -, a) : a, (a > 0) - (a < 0))                                  \
    X(ACOS, acos(a), 0, -1 / sqrt(1 - a * a))                                                      \
    X(ACOSH, acosh(a), 0, 1 / sqrt(a * a - 1))                                                     \
    X(ASIN, asin(a), 0, 1 / sqrt(1 - a * a))                                                       \
    X(ASINH, asinh(a), 0, 1 / sqrt(a * a + 1))                                                     \
    X(ATAN, atan(a), 0, 1 / (1 + a * a))                                                           \
    X(ATANH, atanh(a), 0, 1 / (1 - a * a))                                                         \
    X(BITWISE_NOT, 0, ~a, 0)                                                                       \
    X(CEIL, ceil(a), 0, 0)                                                                         \
    X(CELU, a < 0 ? alpha * expm1(a / alpha) : a, 0, a < 0 ? y / alpha + 1 : 1)                    \
    X(COS, cos(a), 0, -sin(a))                                                                     \
    X(COSH, cosh(a), 0, sinh(a))                                                                   \
    X(ELU, a < 0 ? alpha * expm1(a) : a, 0, a < 0 ? y + alpha : 1)                                 \
    X(ERF, erf(a), 0, M_2_SQRTPI * exp(-a * a))                                                    \
    X(EXP, exp(a), 0, y)                                                                           \
    X(EXPM1, expm1(a), 0, y + 1)                                                                   \
    X(FLOOR, floor(a), 0, 0)                                                                       \
    X(GELU, a * normal_cdf(a), 0, normal_cdf(a) + a * exp(-a * a / 2) / sqrt(2 * M_PI))            \
    X(GELU_TANH, a * gelu_gate(a), 0, gelu_gate(a) + y * (1 - gelu_gate(a)) * gelu_rate(a))        \
    X(HARD_SIGMOID, LEAST(MOST(alpha * a + beta, 0), 1), 0, y > 0 && y < 1 ? alpha : 0)            \
    X(HARD_SWISH, a * LEAST(MOST(a / 6 + 0.5, 0), 1), 0, fabs(a) < 3 ? a / 3 + 0.5 : a > 0)        \
    X(INVERSE_ROOT, 1 / sqrt(a + alpha), 0, -y * y * y / 2)                                        \
    X(LEAKY_RELU, a < 0 ? alpha * a : a, 0, a > 0 ? 1 : alpha)                                     \
    X(LOG, log(a), 0, 1 / a)                                                                       \
    X(LOG1P, log1p(a), 0, 1 / (1 + a))                                                             \
    X(MISH, a * mish_gate(a), 0, mish_gate(a) + a * sigmoid(a) * (1 - pow(mish_gate(a), 2)))       \
    X(NEG, -a, WRAP(0, -, a), -1)                                                                  \
    X(RECIPROCAL, 1 / a, 0, -y * y)                                                                \
    X(RELU, MOST(a, 0), a > 0 ? a : 0, a > 0)                                                      \
    X(ROUND, rint(a), 0, 0) /* halves go to the even neighbour */                                  \
    X(SELU, beta * (a > 0 ? a : alpha * expm1(a)), 0, a > 0 ? beta : y + alpha * beta)             \
    X(SHRINK, a < -alpha ? a + beta : a > alpha ? a - beta : 0, 0, fabs(a) > alpha)                \
    X(SIGMOID, sigmoid(a), 0, (1 - y) * y)                                                         \
    X(SIGN, a > 0 ? 1 : a < 0 ? -1 : a, (a > 0) - (a < 0), 0)                                      \
    X(SIN, sin(a), 0, cos(a))                                                                      \
    X(SINH, sinh(a), 0, cosh(a))                                                                   \
    X(SOFTPLUS, softplus(a), 0, sigmoid(a))                                                        \
    X(SOFTSIGN, a / (1 + fabs(a)), 0, pow(1 + fabs(a), -2))                                        \
    X(SQRT, sqrt(a), 0, 0.5 / y)                                                                   \
    X(SWISH, a * sigmoid(alpha * a), 0, alpha * y + sigmoid(alpha * a) * (1 - alpha * y))          \
    X(TAN, tan(a), 0, 1 + y * y)                                                                   \
    X(TANH, tanh(a), 0, 1 - y * y)                                                                 \
    X(THRESHOLDED_RELU, a > alpha ? a : 0, 0, a > alpha)                                           \
    X(ADD, a + b, WRAP(a, +, b), 1, 1)                                                             \
    X(SUB, a - b, WRAP(a, -, b), 1, -1)                                                            \
    X(MUL, a * b, WRAP(a, *, b), b, a)                                                             \
    X(DIV, a / b, b == -1 ? WRAP(0, -, a) : b ? a / b : 0, 1 / b, -y / b)                          \
    X(FMOD, fmod(a, b), b && b != -1 ? a % b : 0, 1, -trunc(a / b)) /* has the sign of a */        \
    X(MOD, real_modulo(a, b), integer_modulo(a, b), 1, -floor(a / b)) /* has the sign of b */      \
    X(POW, pow(a, b), integer_power(a, b), b ? b * pow(a, b - 1) : 0, y ? y * log(a) : 0)          \
    X(MAX, MOST(a, b), a > b ? a : b, a >= b, a < b)                                               \
    X(MIN, LEAST(a, b), a < b ? a : b, a <= b, a > b)                                              \
    X(BITWISE_AND, 0, a & b, 0)                                                                    \
    X(BITWISE_OR, 0, a | b, 0)                                                                     \
    X(BITWISE_XOR, 0, a ^ b, 0)                                                                    \
    X(PRELU, a < 0 ? a * b : a, a < 0 ? WRAP(a, *, b) : a, a > 0 ? 1 : b, a < 0 ? a : 0)           \
    X(REPLACE, b, b, 0, 1)                                                                         \
    X(WHERE, a ? b : c, a ? b : c, 0, a != 0, a == 0)                                              \
    /* These change the type. b is a scale and c a zero point; alpha and beta are the range. */    \
    X(CAST, a, a, 1)                                                                               \
    X(QUANTIZE, fmin(fmax(rintf((float)(a / b)) + c, alpha), beta), 0, 0)                          \
    X(DEQUANTIZE, (float)(a - c) * b, 0, 0, a - c)                                                 \
    /* From here on, the results are bools. */                                                     \
    X(EQUAL, a == b, a == b, 0)                                                                    \
    X(GREATER, a > b, a > b, 0)                                                                    \
    X(GREATER_OR_EQUAL, a >= b, a >= b, 0)                                                         \
    X(LESS, a < b, a < b, 0)                                                                       \
    X(LESS_OR_EQUAL, a <= b, a <= b, 0)                                                            \
    X(NOT, 0, !a, 0)                                                                               \
    X(AND, 0, a && b, 0)                                                                           \
    X(OR, 0, a || b, 0)                                                                            \
    X(XOR, 0, a != b, 0)                                                                           \
    X(IS_NAN, a != a, 0, 0)                                                                        \
    X(IS_INF, isinf(a) && (a < 0 ? alpha : beta), 0, 0)                                            \
    X(OUTSIDE, 0, a < -b || a >= b, 0) /* of an axis of size b */
// clang-format on

typedef enum {
#define X(ID, ...) FUNCTION_##ID,
    FUNCTIONS(X)
#undef X
} Function;

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_PRODUCT,
    // For pools only.
    REDUCE_PADDED_MEAN,   // the padding counts as zeros
    REDUCE_ARGMAX,        // the maximum's index in the whole input
    REDUCE_COLUMN_ARGMAX, // the same, with the spatial axes in column-major order
} Reduction;

// How a window slides along one axis. Tap t at position p reads p·stride + t·dilation − before.
typedef struct {
    int taps, stride, dilation;
    int before, after; // padding
    int positions;
    int gaps; // zeros that a transposed convolution sees between neighbours of its input
} Slide;

// The place that a tap reads at a position, on an axis of `size` values; −1 in padding and gaps.
EVERYWHERE int slide_source(Slide slide, int64_t position, int64_t tap, int size) {
    int64_t at = position * slide.stride + tap * slide.dilation - slide.before;
    if (slide.gaps)
        at = at % (slide.gaps + 1) ? -1 : at / (slide.gaps + 1);
    return at >= 0 && at < size ? (int)at : -1;
}

// The attributes of all general ops. Each op reads only the fields that name it.
typedef struct {
    Function function;         // MAP; for SCATTER, of the old value and the update
    DataType type;             // MAP: the result's, for CAST, QUANTIZE and DEQUANTIZE
    float alpha, beta;         // MAP
    View view;                 // VIEW
    int axis;                  // CONCAT, GATHER, GATHER_ND
    bool descending;           // ARGSORT
    Reduction reduction;       // REDUCE, WINDOW_POOL
    bool reduced[MAX_RANK];    // REDUCE: by axis
    bool transposed[2];        // MATMUL: by input
    Slide slides[MAX_SPATIAL]; // WINDOW_CONV, WINDOW_POOL
    int groups;                // WINDOW_CONV
} GeneralAttributes;
