// A trained model as one file of C99. docs/deploy.md describes it.
#pragma once

#include "search/codegen/trained.h"

#define C_FILE_PREFIX "model" // unless the user gives another

bool c_file_check_prefix(const char *prefix, Error *error);

// Release the bytes also after a failure.
bool c_file_write(Trained *trained, const char *prefix, Bytes *bytes, Error *error);
