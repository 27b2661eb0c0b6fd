// How many jobs each phase has, and how long they are. It follows from the data's size and a model
// of cost, never from the clock. Work is in the units of graph_estimate_work, for a forward pass.
#pragma once

#include "search/run/study.h"

// Replaces what is AUTO in the settings' effort.
bool effort_resolve(Study *study, Error *error);

// A search chooses a graph's candidates, and ranks it among the others. Some graphs need neither.
bool effort_searches(const Study *study, const Arch *arch);

// The jobs of a phase; of a final fit whose ensemble is AUTO, at most.
int effort_jobs(const Study *study, Phase phase);

// The most networks that the model may average.
int effort_most_averaged(const Study *study);

// The cases that a phase trains on.
int effort_cases(const Study *study, Phase phase);

int effort_steps_per_epoch(const Study *study, Phase phase);

// Of one job. Its last epoch may be short.
int effort_steps(const Study *study, Phase phase);

double effort_step_work(const Study *study, const Arch *arch, Phase phase);

// Of all the jobs of a phase, before their graphs are known.
double effort_phase_work(const Study *study, Phase phase);
