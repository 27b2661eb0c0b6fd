// Standard scores of the inputs and the targets.
#pragma once

#include "nn/shape.h"
#include "search/data/split.h"

// (x − mean)·factor has mean 0 and variance 1 in each channel of the training split.
typedef struct {
    float *mean, *factor;
    TargetScaling targets; // empty unless the task has targets
} Scaling;

// Channels without any value, which still hold gaps, do not count.
void scaling_fit_inputs(Scaling *scaling, const Split *train);

// Fails if none of them varies.
bool scaling_fit_targets(Scaling *scaling, const Split *train, Error *error);

void scaling_free(Scaling *scaling);
