// Follows a Program's names: what yields each value, and the order in which operations can run.
#pragma once

#include "nn/onnx/program.h"

enum { NO_SOURCE = -1 };

// A named value. It is an input, a tensor, or an operation's output.
typedef struct {
    const char *name;
    int input, operation; // their places in the wiring and in the program, or NO_SOURCE
    const Onnx__TensorProto *tensor;
    int role;    // of a tensor: a ParameterGroup or ROLE_CONSTANT
    bool needed; // by the outputs
} Symbol;

typedef struct {
    Declaration *declaration;
    const char *name;
    Value declared; // an output that has no declared type has TYPE_COUNT
    int symbol;
} Port;

// It borrows from the program, and does not see what is added to it later.
typedef struct {
    int opset;
    const Operator *extensions;
    bool is_plain;   // asks the extensions for ONNX's ops alone, in place of fused ones
    Symbol *symbols; // sorted by name
    Port *inputs, *outputs;
    Operation **operations; // those that the outputs need, each after its sources
    int symbol_count, input_count, output_count, operation_count;
    Pool pool;
} Wiring;

// `outputs` names any values and ends in NULL; NULL means the program's own. Release the wiring
// also after a failure.
bool wiring_create(Wiring *wiring, const Program *program, const char *const *outputs,
                   Error *error);

// NULL if there is none.
Symbol *wiring_find(const Wiring *wiring, const char *name);

// Checks a value's type and shape against an input's declaration.
bool wiring_check_input(const Port *input, Value value, Error *error);

void wiring_free(Wiring *wiring);
