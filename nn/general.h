// The ops that only ONNX models and the library need; a search never uses them. They take any
// element type and empty tensors. All have plain CPU kernels, and VIEW and CONCAT have CUDA kernels
// too. nn/onnx/ composes ONNX's operators from them, and checks their operands.
#pragma once

#include "nn/value.h"
#include "nn/view.h"

// X(ID, name), with the inputs of each.
#define GENERAL_OPS(X)                                                                  \
    X(MAP, map)                 /* the function's operands, broadcast */                \
    X(VIEW, view)               /* x */                                                 \
    X(CONCAT, concat)           /* parts... */                                          \
    X(GATHER, gather)           /* x, indices along `axis` */                           \
    X(GATHER_ND, gather_nd)     /* x, coordinates; the first `axis` axes are batches */ \
    X(REDUCE, reduce)           /* x; the reduced axes stay, with size 1 */             \
    X(MATMUL, matmul)           /* a, b: matrices, whose leading axes are broadcast */  \
    X(WINDOW_CONV, window_conv) /* x, weight [out, in / groups, taps...] */             \
    X(WINDOW_POOL, window_pool) /* x */

// The elementwise functions of OP_MAP, as X(ID, real value, integer value, derivatives...). The
// operands are a, b and c. There is one derivative for each, and it may use the result y. Integer
// arithmetic wraps around. A function that never gets integers has the integer value 0.
#define FUNCTIONS(X)                                                                        \
    X(ABS, fabs(a), a < 0 ? WRAP(0, -, a) : a, (a > 0) - (a < 0))                           \
    X(ACOS, acos(a), 0, -1 / sqrt(1 - a * a))                                               \
    X(ACOSH, acosh(a), 0, 1 / sqrt(a * a - 1))                                              \
    X(ASIN, asin(a), 0, 1 / sqrt(1 - a * a))                                                \
    X(ASINH, asinh(a), 0, 1 / sqrt(a * a + 1))                                              \
    X(COS, cos(a), 0, -sin(a))                                                              \
    X(ELU, a < 0 ? alpha * expm1(a) : a, 0, a < 0 ? y + alpha : 1)                          \
    X(EXP, exp(a), 0, y)                                                                    \
    X(GELU, a *normal_cdf(a), 0, normal_cdf(a) + a * exp(-a * a / 2) / sqrt(2 * M_PI))      \
    X(GELU_TANH, a *gelu_gate(a), 0, gelu_gate(a) + y * (1 - gelu_gate(a)) * gelu_rate(a))  \
    X(HARD_SIGMOID, LEAST(MOST(alpha *a + beta, 0), 1), 0, y > 0 && y < 1 ? alpha : 0)      \
    X(INVERSE_ROOT, 1 / sqrt(a + alpha), 0, -y * y * y / 2)                                 \
    X(LEAKY_RELU, a<0 ? alpha * a : a, 0, a> 0 ? 1 : alpha)                                 \
    X(LOG, log(a), 0, 1 / a)                                                                \
    X(MISH, a *mish_gate(a), 0, mish_gate(a) + a * sigmoid(a) * (1 - pow(mish_gate(a), 2))) \
    X(NEG, -a, WRAP(0, -, a), -1)                                                           \
    X(RELU, MOST(a, 0), a > 0 ? a : 0, a > 0)                                               \
    X(SIGMOID, sigmoid(a), 0, (1 - y) * y)                                                  \
    X(SIN, sin(a), 0, cos(a))                                                               \
    X(SOFTPLUS, softplus(a), 0, sigmoid(a))                                                 \
    X(TANH, tanh(a), 0, 1 - y * y)                                                          \
    X(ADD, a + b, WRAP(a, +, b), 1, 1)                                                      \
    X(SUB, a - b, WRAP(a, -, b), 1, -1)                                                     \
    X(MUL, (a)*b, WRAP(a, *, b), b, a)                                                      \
    X(DIV, a / b, b == -1 ? WRAP(0, -, a) : b ? a / b : 0, 1 / b, -y / b)                   \
    X(POW, pow(a, b), integer_power(a, b), b ? b *pow(a, b - 1) : 0, y ? y *log(a) : 0)     \
    X(MAX, MOST(a, b), a > b ? a : b, a >= b, a < b)                                        \
    X(MIN, LEAST(a, b), a<b ? a : b, a <= b, a> b)                                          \
    X(AND, 0, a &&b, 0)                                                                     \
    X(EQUAL, a == b, a == b, 0)                                                             \
    X(OUTSIDE, 0, a < -b || a >= b, 0) /* of an axis of size b */                           \
    X(WHERE, a ? b : c, a ? b : c, 0, a != 0, a == 0)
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
} Slide;

// The attributes of all general ops. Each op reads only the fields that name it.
typedef struct {
    Function function;         // MAP
    float alpha, beta;         // MAP
    View view;                 // VIEW
    int axis;                  // CONCAT, GATHER, GATHER_ND
    Reduction reduction;       // REDUCE, WINDOW_POOL
    bool reduced[MAX_RANK];    // REDUCE: by axis
    bool transposed[2];        // MATMUL: by input
    Slide slides[MAX_SPATIAL]; // WINDOW_CONV, WINDOW_POOL
    int groups;                // WINDOW_CONV
} GeneralAttributes;
