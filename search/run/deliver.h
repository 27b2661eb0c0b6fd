// From a run's trained networks to its model.
#pragma once

#include "search/run/state.h"

// Creates a store on the host for an Arch, and loads a job's checkpoint into it. Release it even if
// this fails.
bool deliver_load_weights(Store *store, const Experiment *experiment, const Job *job,
                          const Arch *arch, Error *error);

// Encodes an ONNX model that averages the networks of finished jobs.
bool deliver_encode(const Run *run, const Job *const *jobs, int count, Bytes *onnx, Error *error);

// Encodes the run's model: its members, with the weights of their final fits where those finished.
bool deliver_encode_model(const Run *run, Bytes *onnx, Error *error);
