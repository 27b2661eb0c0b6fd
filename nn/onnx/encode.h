// From a Graph of the search's ops to ONNX's operators, which hold in opset 17 and later.
#pragma once

#include "nn/coding.h"
#include "nn/onnx/program.h"

// Adds a graph as graph_fold leaves it, and names its last node `output`. Its inputs are values of
// the program. The names of other operations start with `prefix`. `codings` is NULL for float32.
bool program_add_graph(Program *program, const Graph *graph, const Coding *codings,
                       const char *prefix, const char *output, Error *error);
