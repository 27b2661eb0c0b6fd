// Networks from a run's checkpoints: the best so far, or any that was retrained.
#pragma once

#include "search/run/state.h"

// Makes it the one member of a run that is open, and says which it is. Only if `onnx` is not NULL
// is its model made; `weights` then gets its tensors, unless the run has chosen its members,
// whose checkpoints hold them. No file changes.
bool interim_choose(Run *run, Bytes *onnx, Store *weights, Phrase *description, Error *error);

// Likewise, for a graph by its id.
bool interim_take_graph(Run *run, int graph, Bytes *onnx, Error *error);
