// Notices cases that are unlike those which a model was trained on: far outside their range, or
// sampled at another rate. It sees one case at a time, and keeps none.
#pragma once

#include "base/warnings.h"
#include "search/data/reader/place.h"

typedef struct {
    const Preprocessing *model;
    struct Strays *strays; // for each channel, then for each target
    struct Pace {
        int file;
        long timed, off; // its cases with a time step, and those among them with another
        float step;      // the first other one
    } pace, off_pace;    // of the current file, and of the first that had another rate
    int off_files;
} Novelty;

Novelty novelty_create(const Preprocessing *model);

// `values` have the model's shape. `targets` may be NULL, and `time_step` is 0 if it is unknown.
void novelty_add(Novelty *novelty, const float *values, const float *targets, float time_step,
                 Origin origin);

// Adds the warnings once all cases have been seen. `reader` is the one that read them.
void novelty_warn(Novelty *novelty, const Reader *reader, Warnings *warnings);

void novelty_free(Novelty *novelty);
