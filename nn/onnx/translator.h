// What a rule works with as it translates one ONNX operation into nodes of a Graph. Errors are
// sticky in the graph, so a rule returns REFUSE(...), and need not check the nodes that it adds.
#pragma once

#include "nn/backend.h"
#include "nn/onnx/translation.h"
#include "nn/onnx/wiring.h"

typedef struct Translator Translator;

// Adds the nodes of the translator's present operation, and returns its first output.
typedef NodeId Rule(Translator *translator);

#define TYPE_BIT(type) (1U << (type))
enum {
    REALS = TYPE_BIT(TYPE_FLOAT32) | TYPE_BIT(TYPE_FLOAT64),
    BYTES = TYPE_BIT(TYPE_INT8) | TYPE_BIT(TYPE_UINT8),
    WHOLES = BYTES | TYPE_BIT(TYPE_INT32) | TYPE_BIT(TYPE_INT64),
    NUMBERS = REALS | WHOLES,
    BOOLS = TYPE_BIT(TYPE_BOOL),
    ANY_TYPE = NUMBERS | BOOLS
};

enum { VARIADIC = 1 << 20 }; // a count of inputs or outputs that stands for any number

// One row of the table of supported operators.
struct Operator {
    const char *type;
    int since; // the first opset in which it means what it means now
    int min_inputs, max_inputs;
    unsigned types;       // the TYPE_BITs that the first input may have
    int same_type_inputs; // how many inputs, from the first, have one type
    Rule *rule;
    int variant;            // tells a shared rule which Function, Reduction, Unit or Op is meant
    const char *attributes; // the names that it accepts, separated by spaces
    int extra_outputs;      // how many it may have after the first
    // Before the opset `inputs_since`, its inputs after the first were these attributes.
    const char *former_attributes[3];
    int inputs_since;
    int sequence_inputs;     // how many inputs, from the first, may be sequences
    bool creates_parameters; // it adds parameters whose shapes depend on its input's
};

// A value that a subgraph has named.
typedef struct {
    const char *name;
    NodeId id;
} Local;

// Its handle is a node that nothing computes with, so that names can refer to it as to a tensor.
typedef struct {
    NodeId handle, *items;
    int count;
} Sequence;

struct Translator {
    Graph *graph;
    const Wiring *wiring;
    Mode mode;
    // The present operation. An optional input that is left out is NO_NODE.
    const Operation *operation;
    const Operator *schema;
    NodeId *inputs, *outputs;
    int input_count, output_count;
    Value x; // the first input's type and shape

    Local *locals; // of the subgraphs that are open, the innermost last
    int local_count;
    Sequence *sequences; // by rising handle
    int sequence_count;

    Translation *translation;
    const Value *given; // by input
    const void **data;  // by node: its values, where they have been needed
    int data_count;
    Pool pool;
};

#define REFUSE(translator, ...) graph_fail((translator)->graph, __VA_ARGS__)

typedef struct {
    const int64_t *values; // NULL if they are absent, or after a failure
    size_t count;
} Integers;

NodeId translator_input(const Translator *translator, int index);

// NULL if the node is a tensor.
const Sequence *translator_sequence(const Translator *translator, NodeId id);

// The values of an input that is a list of integers, computed now.
Integers translator_list(Translator *translator, int index);

// A node with its data, computed now. NO_NODE and a failure give no data.
Value translator_value(Translator *translator, NodeId id);

// The single value of an input, as a scalar node. `fallback` stands in if the input is left out.
NodeId translator_scalar(Translator *translator, int index, DataType type, double fallback);

// The same, computed now, for a node of any type.
double translator_number(Translator *translator, NodeId id, double fallback);

// Checks the sizes of a result. False after any failure.
bool translator_shape(Translator *translator, Integers sizes, Shape *shape);

// Gives y, unless broadcasting has made it larger than `shape`.
NodeId translator_expect_shape(Translator *translator, NodeId y, Shape shape);

// A list as a constant.
NodeId translator_constants(Translator *translator, DataType type, const void *values,
                            size_t count);

// A tensor as a constant.
NodeId translator_tensor(Translator *translator, const Onnx__TensorProto *tensor);

// The int64 constant 0, 1, ... `count` − 1.
NodeId translator_count(Translator *translator, int count);

// Makes a run fail if any element of `faults` is true.
void translator_forbid(Translator *translator, NodeId faults, const char *message);

// An input that each run draws afresh: a value is 0 with the probability `rate`, and else `kept`.
NodeId translator_mask(Translator *translator, Shape shape, float rate, float kept);

int64_t attribute_integer(const Translator *translator, const char *name, int64_t fallback);
// An integer counts too.
float attribute_real(const Translator *translator, const char *name, float fallback);
Integers attribute_list(const Translator *translator, const char *name);

// A type, given by ONNX's number for it. 0 stands for the fallback.
DataType attribute_type(Translator *translator, const char *name, DataType fallback);

// The place of a string among `choices`, which ends in NULL; 0 if it is absent.
int attribute_choice(Translator *translator, const char *name, const char *const *choices);

// Both count a negative axis from the end. They fail the graph and give false for one out of range
// or repeated.
bool translator_axis(Translator *translator, int64_t given, int rank, int *axis);
bool translator_axes(Translator *translator, Integers given, int rank, bool chosen[MAX_RANK]);

// The same for axes of the first input, in their order; no list means all. Gives their number, or 0
// after a failure.
int translator_axis_list(Translator *translator, Integers given, int axes[MAX_RANK]);
