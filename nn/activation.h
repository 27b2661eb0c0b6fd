// The list of activations, which every back end and every export reads. Their fast formulas are in
// formulas/activation.h.
#pragma once

typedef enum { EXP_NONE, EXP_X, EXP_GELU, EXP_COUNT } Exponential;

// X(ID, name, exponential, onnx, c, torch)
//
//   exponential  activation_name(x, e) gives the value and slope at x, where
//                e = activation_exp(x, exponential). A mixture computes each e once
//   onnx         operators of opset 17, in the macros of onnx/encode.c
//   c            a C99 expression, which may call the functions of the C export's template
//   torch        a layer of torch.nn, or else a Python expression
// clang-format off
#define ACTIVATIONS(X)                                                                           \
    X(GELU, gelu, EXP_GELU,                                                                      \
      ONNX("Mul", x, ONNX("Sigmoid", ONNX("Mul", ONNX("Add",                                     \
          ONNX("Mul", ONNX("Mul", x, x), SCALAR(GELU_CUBIC)), SCALAR(GELU_LINEAR)), x))),        \
      x * model_logistic(1.59576912f * (x + 0.044715f * x * x * x)),                             \
      "nn.GELU(approximate=\"tanh\")")                                                           \
    X(HARDSIGMOID, hardsigmoid, EXP_NONE,                                                        \
      WITH_ALPHA(ONNX("HardSigmoid", x), HARDSIGMOID_SLOPE),                                     \
      x < -3 ? 0 : x > 3 ? 1 : x / 6 + 0.5f, "nn.Hardsigmoid()")                                 \
    X(HARDTANH, hardtanh, EXP_NONE,                                                              \
      ONNX("Clip", x, SCALAR(-1), SCALAR(1)), x < -1 ? -1 : x > 1 ? 1 : x, "nn.Hardtanh()")      \
    X(LISHT, lisht, EXP_X,                                                                       \
      ONNX("Mul", x, ONNX("Tanh", x)), x * model_hyperbolic_tangent(x), "x * x.tanh()")          \
    X(MISH, mish, EXP_X,                                                                         \
      ONNX("Mul", x, ONNX("Tanh", ONNX("Softplus", x))),                                         \
      x * model_hyperbolic_tangent(model_log(1 + model_exp(x))), "nn.Mish()")                    \
    X(RELU, relu, EXP_NONE,                                                                      \
      ONNX("Relu", x), x < 0 ? 0 : x, "nn.ReLU()")                                               \
    X(LEAKYRELU, leakyrelu, EXP_NONE,                                                            \
      ONNX("LeakyRelu", x), x < 0 ? 0.01f * x : x, "nn.LeakyReLU()")                             \
    X(SIGMOID, sigmoid, EXP_X,                                                                   \
      ONNX("Sigmoid", x), model_logistic(x), "nn.Sigmoid()")                                     \
    X(SOFTPLUS, softplus, EXP_X,                                                                 \
      ONNX("Softplus", x), x > 20 ? x : model_log(1 + model_exp(x)), "nn.Softplus()")            \
    X(TANH, tanh, EXP_X,                                                                         \
      ONNX("Tanh", x), model_hyperbolic_tangent(x), "nn.Tanh()")                                 \
    X(ASINH, asinh, EXP_NONE,                                                                    \
      ONNX("Asinh", x), copysignf(model_log(fabsf(x) + sqrtf(x * x + 1)), x), "x.asinh()")       \
    X(IDENTITY, identity, EXP_NONE,                                                              \
      ONNX("Identity", x), x, "nn.Identity()")
// clang-format on

typedef enum {
#define X(ID, name, exponential, ...) ACTIVATION_##ID,
    ACTIVATIONS(X)
#undef X
        ACTIVATION_COUNT
} Activation;

extern const char *const activation_names[ACTIVATION_COUNT + 1]; // ends in NULL

#define LEAKYRELU_SLOPE 0.01f
#define HARDSIGMOID_SLOPE (1.0f / 6)
// gelu(x) = x·(1 + tanh u)/2 = x·sigmoid(2u), where 2u = GELU_LINEAR·x + GELU_CUBIC·x³.
#define GELU_LINEAR 1.5957691216f
#define GELU_CUBIC (0.044715f * GELU_LINEAR)
