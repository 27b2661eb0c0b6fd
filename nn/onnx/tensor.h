// ONNX's tensors, to and from Values.
#pragma once

#include "nn/graph.h"
#include "nn/onnx/message.h"

// An initializer's role is one of the standard parameter groups, or that of a constant. Its doc
// string keeps the role by name.
enum { ROLE_CONSTANT = STANDARD_GROUPS };
extern const char *const role_names[STANDARD_GROUPS + 2]; // ends in NULL

int tensor_type_code(DataType type);
bool tensor_type_of(int code, DataType *type, Error *error);

// Gives the type and shape, without data, if the tensor holds exactly what they call for.
bool tensor_check(const Onnx__TensorProto *tensor, Value *value, Error *error);

// The same, with a copy of the data.
bool tensor_read(const Onnx__TensorProto *tensor, Value *value, Error *error);

// The dense form of a tensor that has both its values and its indices.
bool sparse_read(const Onnx__SparseTensorProto *sparse, Value *dense, Error *error);

// A ParameterGroup or ROLE_CONSTANT. Unless it says otherwise, a float32 tensor that has axes is a
// weight.
int tensor_role(const Onnx__TensorProto *tensor);

// Brings an unpacked tensor's external data, if it has any, into it. `folder` may be NULL.
bool tensor_fetch(Onnx__TensorProto *tensor, const char *folder, Error *error);

// Reads a .pb file, which holds one tensor.
bool tensor_load(const char *path, Value *value, Error *error);

// Copies the value. NULL on failure.
Onnx__TensorProto *tensor_new(Pool *pool, Value value, Error *error);
