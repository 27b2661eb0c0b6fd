// From a run's trained networks to its model, and that model's scores.
#pragma once

#include "search/run/state.h"

// A new store on the host for an Arch, with the values of a job's checkpoint. Release it also
// after a failure.
bool deliver_load_weights(Store *store, const Experiment *experiment, const Job *job,
                          const Arch *arch, Error *error);

// ONNX that averages retrained jobs, with the weights of their final fits if `is_final`.
bool deliver_encode(const Run *run, const Job *const *members, int count, bool is_final,
                    Bytes *onnx, Error *error);

// Scores the validation cases by the first member, from before its final fit saw them, and fills
// their `details`.
bool deliver_validate(Run *run, Score *valid, Error *error);

// Writes best.onnx and best.json, and fills the run's `test` and `details`.
bool deliver_best(Run *run, Error *error);
