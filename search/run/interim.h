// Networks from a run's checkpoints: the best so far, or any that was retrained.
#pragma once

#include "search/run/state.h"

// Makes the best network so far the only member of an open run, unless the run has chosen its
// members already, and describes it. If `onnx` is not NULL it also builds the model, and fills
// `weights` unless the members' checkpoints hold them. No file changes.
bool interim_choose(Run *run, Bytes *onnx, Store *weights, Phrase *description, Error *error);

// Makes the retrained graph with that id the run's only member, and builds its model unless `onnx`
// is NULL.
bool interim_take_graph(Run *run, int graph, Bytes *onnx, Error *error);
