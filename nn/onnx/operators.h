// The supported ONNX operators: what each accepts, and the function that translates it.
#pragma once

#include "nn/graph.h"
#include "nn/onnx/program.h"

typedef struct Translator Translator;

// Adds the nodes of the translator's present operation, and returns its first output.
typedef NodeId Rule(Translator *translator);

#define TYPE_BIT(type) (1U << (type))
enum {
    REALS = TYPE_BIT(TYPE_FLOAT32) | TYPE_BIT(TYPE_FLOAT64),
    NUMBERS = REALS | TYPE_BIT(TYPE_INT32) | TYPE_BIT(TYPE_INT64),
    BOOLS = TYPE_BIT(TYPE_BOOL),
    ANY_TYPE = NUMBERS | BOOLS
};

enum { MANY = 1 << 20 }; // inputs or outputs

struct Operator {
    const char *type;
    int since; // the first opset in which it means what it means now
    int min_inputs, max_inputs;
    unsigned types; // of the first input
    int alike;      // how many inputs, from the first, have one type
    Rule *rule;
    int variant;            // for the rule: a Function or a Reduction
    const char *attributes; // those that it understands, between spaces
    int more_outputs;
    int list_moved; // the opset from which its list of axes or sizes is an input, not an attribute
    bool brings_parameters; // of its own, whose shapes follow its input's
};

bool domain_is_onnx(const char *domain);

// NULL if there is none.
const Operator *operator_of(const Operator *extensions, const Operation *operation);

// Checks all that does not depend on types and shapes. The message names the operation.
bool operator_check(const Program *program, const Operation *operation, Error *error);

// An attribute has the same type in every operator that has it. UNDEFINED if none has.
Onnx__AttributeProto__AttributeType operator_attribute_type(const char *name);
