// Runs a model for the Python package, as `nas predict` does. nas_search/model.py calls this.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

// Python's class _Batch has the same fields.
typedef struct {
    const float *values; // [cases, ...], row-major
    const int *dims;
    int rank;
    int threads;      // 0 for all the cores that the process may use
    float *outputs;   // room for [cases, outputs of the model]
    atomic_bool stop; // another thread may set it, to end the work early
} Batch;

// Both functions take the bytes of a best.onnx. They return a JSON object, which after a failure
// has the message in `error`. Release it with predictor_free.

// Gives the model's `task`, the names of its `outputs`, and its `preprocessing`.
char *predictor_describe(char *onnx, size_t size);

// Fills the batch's outputs, and gives the `warnings` about its cases.
char *predictor_run(char *onnx, size_t size, Batch *batch);

void predictor_free(char *reply);
