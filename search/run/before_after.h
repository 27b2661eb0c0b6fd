// Scores the model of a tuned run and its original on the same cases.
#pragma once

#include "search/run/state.h"

// Adds the finding `tuning` to a run whose model has been assessed, if the run has a pretrained
// model.
bool before_after_compare(Run *run, Error *error);
