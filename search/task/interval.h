// How far a score may lie from the model's true one: its 95% confidence interval.
#pragma once

#include "search/task/tasks.h"

// What was drawn independently to make up the scored cases.
typedef enum { SAMPLED_CASES, SAMPLED_STRETCHES, SAMPLED_GROUPS, SAMPLED_COUNT } Sampled;
extern const char *const sampled_names[SAMPLED_COUNT];

// The scored cases, as a whole and divided into independent parts. A part is one group, or else
// holds any number of units.
typedef struct {
    const Tally *all, *parts;
    int count;
    Sampled unit;
    int overlap; // the most cases that share a value; 0 or 1 if none do
} Evidence;

// Returns an object with [low, high] for each metric of the task, or null where there are too few
// cases to tell. The variance is multiplied by `widening`, which is 1 for a confidence interval.
cJSON *intervals_to_json(Evidence evidence, double widening);
