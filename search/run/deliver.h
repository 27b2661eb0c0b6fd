// From a run's trained networks to its model, and that model's scores.
#pragma once

#include "search/run/state.h"

// Creates a store on the host for an Arch, and loads a job's checkpoint into it. Release it even if
// this fails.
bool deliver_load_weights(Store *store, const Experiment *experiment, const Job *job,
                          const Arch *arch, Error *error);

// Encodes an ONNX model that averages retrained jobs, using their final fits if `is_final`.
bool deliver_encode(const Run *run, const Job *const *members, int count, bool is_final,
                    Bytes *onnx, Error *error);

// Scores the best member on the validation cases, with the weights from before its final fit
// trained on them, and fills the run's `details`.
bool deliver_validate(Run *run, Score *valid, Error *error);

// Writes best.onnx and best.json, and fills the run's `test` and `details`.
bool deliver_best(Run *run, Error *error);
