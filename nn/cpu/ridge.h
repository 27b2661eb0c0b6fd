// Ridge regression in closed form. Its penalty is the one that does best when each case is left out
// in turn, which one decomposition gives for all penalties.
#pragma once

#include "base/error.h"

typedef struct {
    int cases, width, outputs;
    double *features; // [cases][width]; they are overwritten
    double *targets;  // [cases][outputs]

    // The results, for which the caller provides the memory.
    double *weights;  // [width][outputs]
    double *biases;   // [outputs]
    double *left_out; // [cases][outputs]: each case's prediction by a fit to all the others
} Ridge;

// The features are standardised for the fit, and the weights are for them as they were given.
bool ridge_fit(Ridge *ridge, Error *error);
