// The header of NumPy's .npy format: magic, version, length, then a Python dict of the element
// type, the order and the shape.
#pragma once

#include "nn/value.h"
#include "search/data/io/array.h"

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_SIZE = 6 };

// Reads the header into the array's type, shape and order, and leaves its data NULL.
bool npy_read_header(Stream *stream, Array *array, Error *error);

// Returns NumPy's letter for a type, as in ElementType.kind.
char npy_kind(DataType type);

// Writes the header of a row-major array, and returns its size.
size_t npy_format_header(DataType type, Shape shape, char header[256]);

// The same for any array.
size_t npy_format_array(const Array *array, char header[256]);
