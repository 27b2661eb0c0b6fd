// Standardises the inputs and the targets to mean 0 and variance 1.
#pragma once

#include "nn/shape.h"
#include "search/data/split.h"

// (x − mean)·factor has mean 0 and variance 1 in each channel of the training split.
typedef struct {
    float *mean, *factor;
    TargetScaling targets; // empty unless the task has targets
} Scaling;

// Computes each channel's mean and factor, ignoring values that are still missing. It replaces any
// earlier ones.
void scaling_fit_inputs(Scaling *scaling, const Split *train);

// Computes each target's mean and standard deviation. Fails if no target varies.
bool scaling_fit_targets(Scaling *scaling, const Split *train, Error *error);

void scaling_free(Scaling *scaling);
