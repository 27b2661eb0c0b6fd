// Writes a trained model as one file of C99, which docs/deploy.md describes.
#pragma once

#include "search/codegen/exporter.h"

#include <stdio.h>

#define C_FILE_PREFIX "model" // unless the user gives another

// Copies code into a file, with the prefix wherever a word begins with model_ or MODEL_.
void c_file_write_code(FILE *file, const char *prefix, const char *code);

// Checks that a prefix can begin the file's identifiers.
bool c_file_check_prefix(const char *prefix, Error *error);

// Reads the source's `trained` and `prefix`.
bool c_file_write(const ExportSource *source, ExportFiles *files, Error *error);
