// The one function of the module that reads MATLAB's files. The module is loaded only for such a
// file, since matio brings HDF5 and a dozen other libraries with it.
#pragma once

#include "search/data/io/array.h"

// Gets each variable that holds numbers or text. The array lasts only for the call.
typedef void MatlabSink(void *state, const char *name, const Array *array);

// Returns false if the file is damaged. More than `limit` values in all count as damage.
typedef bool MatlabRead(const char *path, double limit, MatlabSink *sink, void *state);
MatlabRead nas_matlab_read;
