// Writes a trained model as one file of C99, which docs/deploy.md describes.
#pragma once

#include "search/codegen/exporter.h"

// Checks that a prefix can begin the file's identifiers.
bool c_file_check_prefix(const char *prefix, Error *error);

// Reads the source's `trained` and `prefix`.
bool c_file_write(const ExportSource *source, ExportFiles *files, Error *error);
