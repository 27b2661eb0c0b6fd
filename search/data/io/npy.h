// The header of NumPy's .npy format: magic, version, length, then a Python dict of the element
// type, the order and the shape.
#pragma once

#include "nn/value.h"
#include "search/data/io/array.h"

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_SIZE = 6 };

// Sets all but the array's data.
bool npy_read_header(Stream *stream, Array *array, Error *error);

// As in ElementType.
char npy_kind(DataType type);

// Everything before the values of a row-major array. Returns its size.
size_t npy_format_header(DataType type, Shape shape, char header[256]);
