// A computation as ONNX describes it: operators joined by names, with shapes left open. It is kept
// in ONNX's own messages, and only ever grows. translate.h turns it into a Graph for given shapes.
#pragma once

#include "base/file.h"
#include "nn/onnx/message.h"
#include "nn/value.h"

enum { NEWEST_OPSET = 29, FREE_SIZE = -1, ANY_RANK = -1 };

typedef Onnx__NodeProto Operation;
typedef Onnx__AttributeProto Attribute;
typedef Onnx__ValueInfoProto Declaration;
typedef Onnx__GraphProto Subgraph; // a branch of If, or the body of Loop
typedef struct Operator Operator;

#define ATTRIBUTE_TYPE(NAME) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##NAME
#define EXTENSION_DOMAIN "nas"

// Start from {.opset = N}.
typedef struct {
    int opset;
    Operation **operations;
    Onnx__TensorProto **tensors;
    Declaration **inputs, **outputs;
    Onnx__StringStringEntryProto **metadata;
    size_t operation_count, tensor_count, input_count, output_count, metadata_count;
    const Operator *extensions; // of EXTENSION_DOMAIN, up to one without a type; or NULL
    Onnx__ModelProto *loaded;   // owns what came from a file
    Pool pool;                  // owns the rest
} Program;

// The shape may hold FREE_SIZE, or have ANY_RANK.
Declaration *declaration_new(Pool *pool, const char *name, DataType type, Shape shape);

// The reverse, without data.
bool declaration_read(const Declaration *declaration, Value *value, Error *error);

// Everything that is added is copied.
void program_add_input(Program *program, const char *name, DataType type, Shape shape);

// Its type and shape are left to program_declare_outputs.
void program_add_output(Program *program, const char *name);

// `role` is a ParameterGroup or ROLE_CONSTANT (see tensor.h).
bool program_add_tensor(Program *program, const char *name, Value value, int role, Error *error);

void program_add_metadata(Program *program, const char *key, const char *value);

// Both lists end in NULL.
Operation *program_add_operation(Program *program, const char *type, const char *const *inputs,
                                 const char *const *outputs);

// The caller fills in its value, from the program's pool.
Attribute *program_add_attribute(Program *program, Operation *operation, const char *name,
                                 Onnx__AttributeProto__AttributeType type);

void program_add_integers(Program *program, Operation *operation, const char *name,
                          const int64_t *values, size_t count);

// NULL if it has none of that name.
const Attribute *operation_attribute(const Operation *operation, const char *name);

typedef struct {
    char **names;
    size_t count;
} Reads;

// Its inputs, and then the values that its subgraphs take from outside. The list is in the pool.
Reads operation_reads(const Operation *operation, Pool *pool);

// As in "Conv 'stem'", for messages.
Phrase operation_phrase(const Operation *operation);

// Checks the whole model, and refuses by name whatever is not supported. External data must lie
// within `folder`, which may be NULL. Release the program also after a failure.
bool program_unpack(Program *program, Bytes bytes, const char *folder, Error *error);
bool program_load(Program *program, const char *path, Error *error);

// Infers the types and shapes of the outputs that have none, as far as the inputs' allow.
bool program_declare_outputs(Program *program, Error *error);

bool program_pack(const Program *program, Bytes *bytes, Error *error);

void program_free(Program *program);
