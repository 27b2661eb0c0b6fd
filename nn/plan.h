// A Graph bound to a Store: the kernels to run forward and backward, and their memory.
// Running a plan allocates nothing.
#pragma once

#include "nn/store.h"

typedef struct {
    NodeId output;
    int batch; // 0 leaves the inputs' shapes as they are
    Mode mode;
    GroupSet differentiate; // the parameters whose gradients the backward pass yields
    int threads;
    bool isolate; // allocate each tensor apart, so that a sanitizer sees overruns
    // These lists are read only while the plan is made.
    const NodeId *outputs; // distinct nodes, in place of `output`
    int output_count;
    const NodeId *gradient_inputs; // the float32 inputs whose gradients the backward pass yields
    int gradient_input_count;
    bool keep_values; // so that the backward pass can run again
} PlanOptions;

typedef struct Plan Plan;

// NULL on failure. The store must outlive the plan; the graph need not.
Plan *plan_create(const Graph *graph, const Store *store, PlanOptions options, Error *error);

// Creates plans that share their memory, so running one overwrites the others' inputs and values.
// Free them together.
bool plan_create_group(Plan **plans, const PlanOptions *options, int count, const Graph *graph,
                       const Store *store, Error *error);

// Device memory. An input that the output does not depend on has none, and gives NULL.
float *plan_input(const Plan *plan, NodeId input);
const float *plan_output(const Plan *plan);

// Copies a batch from the host. Does nothing if the output does not depend on that input.
void plan_set_input(Plan *plan, NodeId input, const void *values);

// Computes the output, and copies it to the host unless `output` is NULL.
void plan_forward(Plan *plan, float *output);

// Writes the parameters' gradients to the store, given the output's. It overwrites the forward
// pass's values, so it runs once after each. A parameter that the output does not depend on keeps
// the gradient it had. NULL stands for the last gradient given; for a scalar, that is at first 1.
void plan_backward(Plan *plan, const float *output_gradient);

// The same two passes in parts, for several outputs. Set every output's gradient before each
// backward pass; one that leads to no wanted gradient is ignored.
void plan_run_forward(Plan *plan);
void plan_get_output(const Plan *plan, int index, void *values);
void plan_set_output_gradient(Plan *plan, int index, const float *gradient);
void plan_run_backward(Plan *plan);

// Leaves `gradient` as it is if no output depends on that input.
void plan_get_input_gradient(const Plan *plan, NodeId input, float *gradient);

void plan_free(Plan *plan);
