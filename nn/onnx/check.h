// Checks operations against the table of operators, as far as that needs no types and shapes.
#pragma once

#include "nn/onnx/program.h"

// The message names the operation.
bool operator_check(const Program *program, const Operation *operation, Error *error);

// If a graph and those within it use several unsupported operators, one message lists them all.
bool operator_check_all_known(const Program *program, const Subgraph *graph, Error *error);
