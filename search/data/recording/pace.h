// What a recording's first times say about how it was sampled.
#pragma once

#include "search/data/reader/options.h"

enum { PACE_STEPS = 256 }; // the most times that are looked at

// All in the unit of the times.
typedef struct {
    double max_step;   // a longer step is a break in the recording
    double burst_step; // rows that follow each other within this came in one burst
    double mean_step;  // without the breaks; 0 if the time never advances
    bool is_reversed;  // the newest row comes first
} Pace;

Pace pace_measure(const double *times, int count, const ReadOptions *options);
