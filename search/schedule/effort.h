// How many jobs each phase has, and how long they are. It follows from the data's size and a model
// of cost, never from the clock. Work is in the units of graph_estimate_work, for a forward pass.
#pragma once

#include "search/experiment/experiment.h"

// Replaces what is AUTO in the settings' effort.
bool effort_resolve(Experiment *experiment, Error *error);

// A search chooses a graph's candidates, and ranks it among the others. Some graphs need neither.
bool effort_searches(const Experiment *experiment, const Arch *arch);

// The jobs of a phase; of a final fit whose ensemble is AUTO, at most.
int effort_jobs(const Experiment *experiment, Phase phase);

// The most networks that the model may average.
int effort_most_averaged(const Experiment *experiment);

// The cases that a phase trains on.
int effort_cases(const Experiment *experiment, Phase phase);

int effort_steps_per_epoch(const Experiment *experiment, Phase phase);

// Of one job. Its last epoch may be short.
int effort_steps(const Experiment *experiment, Phase phase);

double effort_step_work(const Experiment *experiment, const Arch *arch, Phase phase);

// Of all the jobs of a phase, before their graphs are known.
double effort_phase_work(const Experiment *experiment, Phase phase);
