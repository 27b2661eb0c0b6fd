// A file that holds one tensor, with its type kept as it is.
#pragma once

#include "nn/value.h"

// NumPy's .npy, in either byte order and axis order, or ONNX's .pb.
bool tensor_file_read(const char *path, Value *value, Error *error);

// As .npy; atomic.
bool tensor_file_write(const char *path, Value value, Error *error);
