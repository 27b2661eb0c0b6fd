// How many jobs each phase has, and how long they are. That follows from the data's size and a
// model of cost. The clock plays a part only under a time limit. Work is in the units of
// graph_estimate_work, for a forward pass.
#pragma once

#include "search/schedule/phase.h"
#include "search/train/recipe.h"

// Replaces each AUTO in the settings' effort, and makes room for the graphs. It plans for a card if
// the experiment has chosen one or must have one, and otherwise for the CPU.
bool effort_plan(Experiment *experiment, Error *error);

// For a new run with a time limit, before effort_plan: measures the CPU's speed, and lowers a
// search.graphs that cannot be trained properly in the time.
void effort_meet_time_limit(Experiment *experiment);

// The work per second of all the run's threads, or of all its GPUs.
double effort_speed(const Experiment *experiment);

// True if a graph needs a search, either to choose its candidates or to rank it among the others.
bool effort_searches(const Experiment *experiment, const Arch *arch);

// Returns the number of jobs in a phase. A final fit whose ensemble is AUTO may have fewer.
int effort_jobs(const Experiment *experiment, Phase phase);

// The most networks that the model may average.
int effort_most_averaged(const Experiment *experiment);

// The slot of a graph's job on a fold other than the first.
int effort_fold_slot(const Experiment *experiment, int graph, int fold);

// The recipe of a job, without augmentation or damping. The Arch must outlive it.
Recipe effort_recipe(const Experiment *experiment, Phase phase, int slot, const Arch *arch);

// Gives a recipe the length and the optimiser of a whole search.
void effort_make_brief(const Experiment *experiment, Phase phase, Recipe *recipe);

// The recipes for searching one of the drawn graphs, and for retraining a derived network.
Recipe effort_search_recipe(const Experiment *experiment, int graph);
Recipe effort_retrain_recipe(const Experiment *experiment, int graph, const Arch *derived);

// Estimates the work of all the jobs of a phase, before their graphs are known.
double effort_phase_work(const Experiment *experiment, Phase phase);

// Estimates the work of scoring the model at the end of a run. `model_step_work` is the sum of its
// members' Recipe.step_work, or 0 until they are known.
double effort_scoring_work(const Experiment *experiment, double model_step_work);
