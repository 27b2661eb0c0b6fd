// A file that holds one tensor, with its type kept as it is.
#pragma once

#include "nn/value.h"

// Reads NumPy's .npy, in either byte order and axis order, or ONNX's .pb.
bool tensor_file_read(const char *path, Value *value, Error *error);

// Writes the tensor as .npy, and replaces the file atomically.
bool tensor_file_write(const char *path, Value value, Error *error);
