// Scores a run's model: on the validation cases, across the folds, on the test cases and under
// stress.
#pragma once

#include "search/run/state.h"

// Scores the best member on the validation cases, with the weights from before its final fit
// trained on them. It fills the run's `details` of that part, and what they lead one to expect.
bool assess_validation(Run *run, Score *valid, Error *error);

// Fills the run's `test`, `details` and `findings`. The test score is that of `onnx`, the file
// which the user gets.
bool assess_model(Run *run, Bytes onnx, Error *error);
