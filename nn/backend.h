// What the engine needs from a device: memory, copies, and a kernel for each op.
#pragma once

#include "nn/graph.h"

typedef enum {
    MODE_EVALUATE,       // norms use their running statistics
    MODE_TRAIN,          // norms use the batch's statistics, and update the running ones
    MODE_TRAIN_UNTRACKED // the same without the update
} Mode;

typedef struct {
    Shape shape;
    DataType type; // float32, except in GENERAL_OPS
    Layout layout; // of both the data and the gradient
    float *data;
    float *gradient; // NULL where the backward pass need not produce it
    bool accumulate; // add to the gradient, which another kernel has already written
} Operand;

typedef struct Backend Backend;

// Blocks of device memory that are released together.
typedef struct {
    const Backend *backend;
    void **blocks;
    int count;
} DevicePool;

// Zeroed; NULL on failure.
void *device_pool_allocate(DevicePool *pool, size_t bytes, Error *error);

// A copy of the host's bytes; NULL on failure.
void *device_pool_copy(DevicePool *pool, const void *host, size_t bytes, Error *error);

void device_pool_free(DevicePool *pool);

// One node of a plan with the memory of its inputs and output: all that a kernel needs to run it.
typedef struct {
    Op op;
    const Attributes *attributes;
    int input_count;
    Operand *inputs;
    Operand output;
    float *saved; // kept for the backward pass (see OpInfo); NULL if none follows
    Mode mode;
    int threads;
    DevicePool *memory;   // for `prepare` to allocate from
    void *state;          // whatever the kernel's `prepare` made; lasts as long as the plan
    size_t scratch_count; // floats for each thread, as asked for by `prepare`
    float *scratch;       // shared by all kernels, so nothing in it outlasts a call
} Call;

// The pools share their kernels with their mixture. This gives the window of any of them.
static inline const PoolAttributes *call_pool(const Call *call) {
    return call->op == OP_MIX_POOLS ? &call->attributes->mixture.pool : &call->attributes->pool;
}

// Likewise, the kernels of MIX_ACTIVATIONS take an ACTIVATION as a mixture of one part.
static inline int call_activation_count(const Call *call) {
    return call->op == OP_MIX_ACTIVATIONS ? call->attributes->mixture.parts : 1;
}

static inline Activation call_activation(const Call *call, int part) {
    return call->op == OP_MIX_ACTIVATIONS ? call->attributes->mixture.activations[part]
                                          : call->attributes->activation;
}

// What runs a kernel: threads, or a stream. Each back end defines its own.
typedef struct Team Team;

typedef void KernelFunction(const Call *call, const Team *team);

typedef struct {
    // Optional. It runs once, as the plan is made, when shapes are known but values are not. It
    // takes any host memory from the pool.
    bool (*prepare)(Call *call, Pool *pool, Error *error);
    KernelFunction *forward, *backward;
} Kernel;

typedef struct {
    KernelFunction *function;
    const Call *call;
} Step;

typedef enum {
    OPTIMIZER_ADAMW,
    OPTIMIZER_SGD,
    OPTIMIZER_MUON,
    OPTIMIZER_AUTO // only in settings, which replace it before any update
} OptimizerKind;

// What changes from one optimiser step to the next.
typedef struct {
    float rate;
    float first_correction, second_correction; // 1 / (1 − decayᵗ)
} Rates;

enum { MUON_WIDTH = 64 };

// Up to MUON_WIDTH columns of a weight matrix, which Muon orthogonalises together.
typedef struct {
    size_t offset; // of its first value
    int rows, columns, stride;
} MuonMatrix;

// One optimiser step on flat buffers; see optim.h for the formulas.
typedef struct {
    OptimizerKind kind;
    size_t count;
    float *values, *first_moment, *second_moment;
    const float *gradient;
    const Rates *rates;
    const MuonMatrix *matrices; // none unless the kind is Muon
    int matrix_count;
    size_t matrix_values; // the matrices lie within this many values at the buffers' start
    float weight_decay, clip;
    float first_decay, second_decay;
    float *tally;      // optional: a running sum of losses; NaN once a gradient is not finite
    const float *loss; // optional: is added to the tally
} Update;

enum { DISTORTION_KNOTS = 6 };

// The random augmentation of one case, which nn/formulas/feed.h applies. A zeroed one changes
// nothing.
typedef struct {
    float shifts[DISTORTION_KNOTS]; // along the last axis, at even distances from end to end
    int rows, planes;               // shifts along the axes before it
    float gain;                     // values are scaled by 1 + gain about their channel's mean
    bool flips;                     // reverses the last axis
    struct {
        int from, to;
    } erased[2]; // a box on the last axis and the one before, which is filled with the mean
} Distortion;

// One case of a batch.
typedef struct {
    const float *values;
    bool is_distorted;
    Distortion distortion;
} Pick;

// Gathers a batch, and copies its targets unless `targets` is NULL.
typedef struct {
    const Pick *picks;
    int count;
    size_t length, target_length; // of a case
    int size[MAX_SPATIAL];        // depth, height and width; 1 for the axes that a case lacks
    const float *means;           // by channel
    const float *given_targets;
    float *inputs, *targets;
} Feed;

// y = factor·x, or y += factor·x.
typedef struct {
    float *y;
    const float *x, *factor;
    size_t count;
    bool accumulate;
} Scale;

typedef struct Recording Recording;

// One queue of work on a device, for one thread at a time. Work is done in the order given, but
// maybe after the call returns; `download` waits for it. Every address in a Call, an Update, a
// Feed or a Scale is the device's.
struct Backend {
    const char *device;  // "cpu", "cuda:0"
    const char *variant; // "avx2", or the card's name
    bool is_host;        // the device's memory is the host's
    size_t free_bytes;   // of a device that is not the host, when this was opened
    int multiprocessors; // of a card
    // If all of a plan's tensors fit in this many bytes, each gets memory of its own. Sharing
    // memory would make kernels wait for each other, which the device could otherwise run at once.
    size_t spare_bytes;
    const Kernel *const *kernels; // by Op

    // Another queue on the same device, which shares its memory; NULL on failure.
    const Backend *(*fork)(const Backend *self, Error *error);
    void (*close)(const Backend *self);

    // Zeroed and aligned for any kernel, or NULL.
    void *(*allocate)(const Backend *self, size_t bytes);
    void (*release)(const Backend *self, void *memory);
    // The host's memory is free for other uses on return.
    void (*upload)(const Backend *self, void *device, const void *host, size_t bytes);
    void (*download)(const Backend *self, void *host, const void *device, size_t bytes);

    void (*run)(const Backend *self, const Step *steps, int count, int threads);
    void (*feed)(const Backend *self, const Feed *feed);
    void (*scale)(const Backend *self, const Scale *scale);
    void (*update)(const Backend *self, const Update *update, int threads);

    // Calls `work`, which may only call run, feed, scale and update, and must make the same calls
    // each time. A device may record those calls in `*recording`, which starts as NULL, and replay
    // them from then on without calling `work`.
    void (*repeat)(const Backend *self, Recording **recording, void (*work)(void *),
                   void *argument);
    void (*forget)(const Backend *self, Recording *recording);

    // False once the device has failed, after which results mean nothing.
    bool (*check)(const Backend *self, Error *error);
};
