// A whole run: the jobs of each phase in turn, and then the model and its test.
// Starting and resuming are the same thing, since each job takes up its own checkpoint.
#pragma once

#include "search/run/state.h"

// Takes up the checkpoints, and changes no file. Release the run also after a failure.
bool run_open(Run *run, const Experiment *experiment, const Folder *folder, Observer observer,
              Error *error);

// Runs the remaining phases, and writes the model. It also returns true if a signal stops it.
bool run_execute(Run *run, Error *error);

// The estimated work of the steps since the run was opened, in the units of Recipe.step_work.
double run_work_done(const Run *run);

// The estimated work of the remaining steps, in the same units.
double run_work_left(const Run *run);

void run_free(Run *run);
