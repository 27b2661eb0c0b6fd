// The operations of a Graph, and what is true of each on every back end.
#pragma once

#include "nn/activation.h"
#include "nn/general.h"
#include "nn/recurrence.h"
#include "nn/shape.h"
#include "nn/spectrogram.h"
#include "nn/taps.h"

#include <stdint.h>
#include <string.h>

// The list of ops, as X(ID, name), with the inputs of each. From it come the enum OP_ID and each
// back end's table of kernels, which finds them by name. The ops in the first group mean what
// ONNX's operators mean. docs/extending.md shows how to add one.
#define OPS(X)                                                                                  \
    X(ACTIVATION, activation)         /* x */                                                   \
    X(ADD, add)                       /* a, b; these three broadcast */                         \
    X(SUB, sub)                       /* a, b */                                                \
    X(MUL, mul)                       /* a, b */                                                \
    X(CONV, conv)                     /* x, weight [out, in or 1, taps...], optional bias */    \
    X(CONV_TRANSPOSE, conv_transpose) /* x, weight [in, out, taps...], optional bias */         \
    X(MAX_POOL, max_pool)             /* x */                                                   \
    X(AVERAGE_POOL, average_pool)     /* x */                                                   \
    X(BATCH_NORM, batch_norm)         /* x, scale, shift, running mean, running variance */     \
    X(INSTANCE_NORM, instance_norm)   /* x */                                                   \
    X(GEMM, gemm)                     /* x [cases, in], weight [in, out], bias */               \
    X(SOFTMAX, softmax)               /* x, over its last axis */                               \
    X(FLATTEN, flatten)               /* x, to [cases, rest] */                                 \
    X(TRANSPOSE, transpose)           /* x */                                                   \
    X(RECURRENT, recurrent)           /* see nn/recurrence.h */                                 \
    X(CROP, crop)                     /* x [cases, channels, steps] */                          \
    /* The engine's own. */                                                                     \
    X(CROSS_ENTROPY, cross_entropy)     /* scores, target distributions; the mean over cases */ \
    X(SQUARED_ERROR, squared_error)     /* outputs, targets; the mean over all values */        \
    X(SPECTROGRAM, spectrogram)         /* see nn/spectrogram.h */                              \
    X(PERTURB, perturb)                 /* logits, chance; before their softmax */              \
    X(ROUND, round)                     /* x, to the steps of int8; its slope counts as 1 */    \
    X(TAP_CONV, tap_conv)               /* x, weight [taps..., in, out or 1], optional bias */  \
    X(MIX, mix)                         /* parts of one shape..., p */                          \
    X(MIX_FILTERS, mix_filters)         /* weights [taps..., in, out]..., p; for TAP_CONV */    \
    X(MIX_ACTIVATIONS, mix_activations) /* x, p */                                              \
    X(MIX_POOLS, mix_pools)             /* x, p; the parts are max, then mean */                \
    X(MIX_NORMS, mix_norms)             /* as BATCH_NORM, then p; batch, then instance */       \
    X(RELAYOUT, relayout)               /* x; only a Plan adds these */

typedef enum {
    OP_INPUT,
    OP_PARAMETER,
    OP_CONSTANT,
#define X(ID, name) OP_##ID,
    OPS(X) GENERAL_OPS(X)
#undef X
        OP_COUNT
} Op;

enum {
    MAX_PARTS = 32, // of a mixture
    MAX_INPUTS = MAX_PARTS + 1,
    WHOLE_SHARE = -1 // the share of a part that is already weighted, and is added as it is
};

#define NORM_EPSILON 1e-5f
#define NORM_MOMENTUM 0.1f // a batch's weight in the running statistics

// A convolution's weight holds one filter, or for TAP_CONV several that MIX_FILTERS has merged.
typedef struct {
    int filter_count;
    Filter filters[MAX_PARTS];
    bool depthwise; // each channel has a filter of its own, and channels do not mix
} ConvAttributes;

typedef struct {
    int window[MAX_SPATIAL], stride[MAX_SPATIAL];
} PoolAttributes;

// A mixture is a weighted sum of parts. Its last input, p, is a vector of probabilities.
typedef struct {
    int parts;
    int shares[MAX_PARTS]; // part i has the weight p[shares[i]], or 1 for WHOLE_SHARE
    union {
        Filter filters[MAX_PARTS];         // MIX_FILTERS
        Activation activations[MAX_PARTS]; // MIX_ACTIVATIONS
        PoolAttributes pool;               // MIX_POOLS
    };
} MixtureAttributes;

typedef struct {
    int permutation[MAX_RANK]; // the input axis of each output axis
} TransposeAttributes;

// CROP keeps this many of a sequence's first channels and of its last steps.
typedef struct {
    int channels, steps;
} Crop;

// ROUND gives a weight a range for each of its output channels, which is its innermost axis. With 0
// channels, the whole tensor has one.
typedef struct {
    int channels;
} Rounding;

typedef enum { NOISE_NONE, NOISE_GUMBEL, NOISE_DIRICHLET } Noise;

typedef struct {
    Noise noise;
    int salt; // differs from node to node, so that each draws its own noise
} PerturbAttributes;

// The two values of PERTURB's second input, which has no gradient. The draw selects the random
// numbers. It is a whole number below 2^24, so that a float holds it exactly.
enum { CHANCE_DRAW, CHANCE_TEMPERATURE, CHANCE_COUNT };

// A node's settings. Each op has one member at most, and the others mean nothing for it. The
// largest member comes first, because {0} need only clear a union's first.
typedef union {
    MixtureAttributes mixture;     // MIX and every MIX_*
    Activation activation;         // ACTIVATION
    ConvAttributes conv;           // CONV, CONV_TRANSPOSE, TAP_CONV
    PoolAttributes pool;           // MAX_POOL, AVERAGE_POOL
    TransposeAttributes transpose; // TRANSPOSE
    Recurrence recurrence;         // RECURRENT
    Crop crop;                     // CROP
    Spectrogram spectrogram;       // SPECTROGRAM
    Rounding rounding;             // ROUND
    PerturbAttributes perturb;     // PERTURB
    GeneralAttributes general;     // GENERAL_OPS
} Attributes;

// An op applied to inputs of known shapes.
typedef struct {
    const Attributes *attributes;
    int count;
    Shape inputs[MAX_INPUTS];
    DataType types[MAX_INPUTS];
} Signature;

// The memory layouts that an op's kernels accept. A Plan inserts a RELAYOUT where they differ.
typedef enum {
    WANTS_PLAIN,         // every input and the output are row-major
    WANTS_CHANNELS_LAST, // the first input and the output are channels-last, and the rest row-major
    WANTS_ONE_LAYOUT     // either layout, if the output and all inputs of its shape share it
} LayoutRule;

// All that the engine knows of an op, apart from its kernels. Each op's row is in nn/ops/.
typedef struct {
    int min_inputs, max_inputs;
    LayoutRule layout;
    // Checks the inputs' shapes, and computes the output's.
    bool (*infer)(const Signature *signature, Shape *output, Error *error);
    // The output's element type. Only GENERAL_OPS have this; the others yield float32.
    DataType (*type)(const Signature *signature);
    // Counts the multiply-accumulates of a forward pass. NULL means none.
    double (*macs)(const Signature *signature, Shape output);

    // The values that the backward pass reads. A Plan reuses the memory of all others.
    bool backward_reads_inputs, backward_reads_output;
    // Counts any further floats that the forward pass saves for the backward pass, in Call.saved.
    size_t (*saved)(const Attributes *attributes, Shape output);

    // The inputs are broadcast against each other, by NumPy's rule.
    bool broadcasts;
    // In evaluation, each case of the output depends only on the same case of the first input (of
    // every input, if they broadcast). A large batch can then run in slices.
    bool keeps_cases_apart;
    // In the C export, the output may overwrite an input of the same size.
    bool runs_in_place;
    // The ONNX operator that takes the same inputs and means the same, if there is one.
    const char *onnx_type;
} OpInfo;

#define X(ID, name) extern const OpInfo op_##name;
OPS(X)
GENERAL_OPS(X)
#undef X

// NULL for inputs, parameters and constants.
const OpInfo *op_info(Op op);

// True for GENERAL_OPS.
bool op_is_general(Op op);

const char *op_name(Op op);

// These helpers are for the shape rules in nn/ops/. This one checks the shape of input `index`.
bool op_expect_shape(const Signature *signature, int index, Shape expected, Error *error);

// Checks that the first input is [cases, channels, spatial axes...].
bool op_expect_spatial(const Signature *signature, Error *error);

// Checks that a mixture has `parts` parts, whose shares lie within its last input.
bool op_expect_shares(const Signature *signature, int parts, Error *error);

// For ops that keep the shape of their first input.
bool op_infer_same(const Signature *signature, Shape *output, Error *error);
