// How well a graph has done, on one fold or on several, and which of two has done better.
#pragma once

#include "search/train/job.h"

// The figures are means over the validation cases of all the folds.
typedef struct {
    double merit, loss;
    double stressed; // the merit under stress, or NaN
    int cases, folds;
} Standing;

// Adds a finished job's scores. Start from a zeroed Standing.
void standing_add(Standing *standing, const Job *job, Metric metric);

// True if it makes so few mistakes that validation cannot tell it from a perfect network, and there
// is a score under stress that can.
bool standing_is_flawless(Standing standing);

// Compares two flawless standings by their merit under stress, and others by their merit. The loss
// breaks ties.
bool standing_beats(Standing a, Standing b);
