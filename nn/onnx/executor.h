// Runs a Program on a back end. It keeps the parameters in one Store, and a Plan for each set of
// shapes that it has seen. Inputs and outputs are counted as in its wiring.
#pragma once

#include "nn/onnx/translate.h"
#include "nn/store.h"

enum { MAX_PLANS = 64 }; // beyond this many, the least recently used plan is dropped

typedef struct Variant Variant;

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Wiring wiring;
    const Backend *backend;
    int threads;
    Rng rng;     // for the parameters that have no values of their own, and for masks
    Store store; // has no back end until it is needed, since layers' sizes follow the inputs'
    Value *inputs;

    // The caller chooses these before a forward pass.
    GroupSet differentiate;
    bool *gradient_inputs;

    Variant *variants[MAX_PLANS]; // the latest first
    int plans_made;
    uint64_t masked_passes;                              // the forward passes that have drawn masks
    enum { RAN_NOTHING, RAN_FORWARD, RAN_BACKWARD } ran; // with the latest variant
    bool parameters_changed;                             // since the forward pass
    GroupSet has_gradients;                              // from the last backward pass
    int steps[STANDARD_GROUPS];
} Executor;

// The program and the back end must outlive it. `outputs` is as for wiring_create. Release the
// executor also after a failure.
bool executor_create(Executor *executor, const Program *program, const char *const *outputs,
                     const Backend *backend, int threads, uint64_t seed, Error *error);

// Copies the value.
bool executor_bind(Executor *executor, int input, Value value, Error *error);

// Translates for the inputs that are bound, and for a batch of one in those that are not.
bool executor_translate(const Executor *executor, Translation *translation, Error *error);

// Makes the store, if that is still to do.
bool executor_open_store(Executor *executor, Error *error);

bool executor_forward(Executor *executor, Mode mode, Error *error);

// A copy, from the last forward pass.
bool executor_output(const Executor *executor, int output, Value *value, Error *error);

// `seeds` holds each output's gradient: NULL for zeros, or a value that is a scalar or has the
// output's shape. It can run again, with other seeds.
bool executor_backward(Executor *executor, const Value *const *seeds, Error *error);

// A copy, from the last backward pass.
bool executor_input_gradient(const Executor *executor, int input, Value *value, Error *error);

// A copy of one of the store's tensors.
bool executor_parameter(const Executor *executor, const Tensor *tensor, Plane plane, Value *value,
                        Error *error);

// Moves one group's parameters along their last gradient, at a constant rate.
bool executor_step(Executor *executor, ParameterGroup group, Optimizer optimizer, Error *error);

void executor_free(Executor *executor);
