// Reads back what a run has left in its folder, and checks it.
#pragma once

#include "search/run/state.h"

// RUN_RUNNING also if result.json cannot be read. A failed run's error goes to `failure`.
RunStatus outcome_status(const Folder *folder, Error *failure);

// The bytes of best.json and of best.onnx, if hashes_verify_run passes.
bool outcome_read_json(const Folder *folder, Bytes *bytes, Error *error);
bool outcome_read_onnx(const Folder *folder, Bytes *bytes, Error *error);
