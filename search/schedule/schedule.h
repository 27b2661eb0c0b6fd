// Which jobs a run has in each phase, given the results of the phases before.
#pragma once

#include "search/run/run.h"

// Adds the jobs of the run's present phase, each from its checkpoint if it has one. Before the
// final fit, it also settles the members of the model.
bool schedule_add_jobs(Run *run, Error *error);

// The finished job of a phase with the best score that is not among `taken`; the first on a tie.
const Job *schedule_best(const Run *run, Phase phase, const bool *taken);

// The kinds that any member of the model was trained with.
AugmentSet schedule_model_augment(const Run *run);

// No other retrained graph scores better at no higher cost, or as well at a lower one.
bool schedule_is_on_front(const Run *run, int graph);
