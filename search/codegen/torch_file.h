// Writes a trained model as a PyTorch module, and its state_dict as an .npz. docs/deploy.md
// describes both.
#pragma once

#include "search/codegen/exporter.h"

// The path at which the module in `path` looks for its weights; release it with free(). Fails with
// NULL if `path` does not end in .py, or if the weights would replace a file that no export wrote.
char *torch_file_weights_path(const char *path, Error *error);

// Reads the source's `trained` and `stores`.
bool torch_file_write(const ExportSource *source, ExportFiles *files, Error *error);
