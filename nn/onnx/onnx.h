// Saving and loading a searched network: one input, one output, and the search's own ops. For any
// other model see program.h.
#pragma once

#include "base/file.h"
#include "nn/coding.h"
#include "nn/onnx/program.h"

enum { ONNX_OPSET = 17 };

typedef struct {
    const char *key, *value;
} Metadata;

// The graph's first node is its one input, whose first axis is left free, and its last node is the
// output. Its parameters hold explicit values, as graph_fold leaves them.
typedef struct {
    Graph graph;
    const Coding *codings; // NULL for float32
    Metadata *metadata;
    int metadata_count;
} OnnxModel;

bool onnx_encode(const OnnxModel *model, const char *output_name, Bytes *bytes, Error *error);

// Gives the graph of a float32 model, and may change the program. Refuses one that needs general
// ops, whose shapes a Plan cannot adapt to another batch size. Release the graph also after a
// failure.
bool onnx_decode(Graph *graph, Program *program, Error *error);
