// The files that report on a run: result.json, metrics.jsonl and best.json.
#pragma once

#include "search/run/state.h"

extern const char *const run_status_names[];

// Writes metrics.jsonl, then result.json. `failure` may be NULL.
bool results_save_progress(const Run *run, const Error *failure, Error *error);

// A score with the run's `details` of that part, as result.json has it.
cJSON *results_score_json(const Run *run, Part part, Score score);

// `best` in the result.json of a finished run.
cJSON *results_outcome_json(const Run *run);

// `warnings` in result.json: those about a finished run's outcome, and then those about the data.
cJSON *results_warnings_json(const Run *run, const cJSON *outcome);

// The content of best.json.
cJSON *results_best_json(const Run *run);

// Adds a number to an object for each resource.
void results_add_cost(cJSON *json, Cost cost);

bool results_save_best(const Run *run, Error *error);

// Restores the elapsed times and an unfinished run's warnings from result.json, if it can be read.
void results_restore(Run *run);
