// Looks through a finished run's scores for reasons not to rely on its model.
#pragma once

#include "search/run/state.h"

#define REVIEW_UNSOUND_TEST                                                                        \
    "the test loss is not finite, so the test score is unsound; look in data.test for values far " \
    "beyond those of data.train"

// In these, `outcome` is `best` in result.json.

// Returns the most telling of its scores: the test's, the cross-validation's or the validation's.
// `name` gets that word.
const cJSON *review_main_score(const cJSON *outcome, const char **name);

// The metric that ranked the graphs. The task's headline stands in if the outcome does not say.
Metric review_metric(const cJSON *outcome, const Task *task);

// Reads a metric's ends from an object of intervals. False if it has none.
bool review_interval(const cJSON *intervals, Metric metric, double *low, double *high);

// Lists what a time limit has skipped or shortened.
void review_cuts(const Run *run, Warnings *cuts);

void review_model(const Run *run, const cJSON *outcome, Warnings *warnings);
