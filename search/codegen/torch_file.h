// A trained model as a PyTorch module, and its state_dict as an .npz. docs/deploy.md describes
// them.
#pragma once

#include "search/codegen/trained.h"

// Where the module in `path` looks for its weights; release with free(). NULL if that is no
// module's name, or if another kind of file is in the way.
char *torch_file_weights_path(const char *path, Error *error);

// `stores` hold the networks' tensors from before folding. Release the bytes also after a failure.
bool torch_file_write(const Trained *trained, const Store *stores, Bytes *code, Bytes *weights,
                      Error *error);
