// The exported model: raw values in, class probabilities or targets out, with the norms folded in.
#pragma once

#include "base/file.h"
#include "search/model/evaluate.h"
#include "search/space/arch.h"

// Encodes an ONNX model that averages derived Archs, each with its parameters in a Store. An int8
// model takes its scales from the training cases.
bool model_encode(const Arch *const *archs, const Store *stores, int count, const Split *train,
                  const Preprocessing *preprocessing, Bytes *onnx, Error *error);

// A model read from a file. It holds pointers into itself, so it must not be moved.
typedef struct {
    Graph graph;
    Coding *codings; // by node, for an int8 model; NULL for float32
    Preprocessing preprocessing;
    Store store;
    Evaluator evaluator;
} Model;

enum { MODEL_BATCH = 32 };

// Release the model also after a failure.
bool model_decode(Model *model, Bytes bytes, Error *error);

// Readies a decoded model to run. A batch of 0 is MODEL_BATCH or less and depends on the model
// alone, so that a score comes out the same to the last digit whoever computes it. An int8 model
// runs on the host, whatever the back end.
bool model_bind(Model *model, const Backend *backend, int batch, int threads, Error *error);

void model_free(Model *model);
