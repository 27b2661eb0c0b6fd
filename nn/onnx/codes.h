// An int8 model's tensors in ONNX. They are named after what they belong to: a parameter, or the
// nth node that has codes.
#pragma once

#include "nn/coding.h"
#include "nn/onnx/program.h"

// The names of the tensors that hold a scale and a zero, in the program's pool.
typedef struct {
    const char *scale, *zero;
} CodingNames;

// Adds the codes of a parameter under its own name, with their scales and zeros.
bool codes_add_parameter(Program *program, const Node *parameter, const Coding *coding,
                         CodingNames *names, Error *error);

bool codes_add_coding(Program *program, int nth, const Coding *coding, CodingNames *names,
                      Error *error);

// Gives a graph its parameters' values and its codings their scales, from such tensors.
bool codes_read(Graph *graph, Coding *codings, const Program *program, Error *error);
