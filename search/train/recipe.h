// Everything that defines one training. The schedule writes a recipe for each job, so that the code
// which trains, or reports on training, never asks which phase it is in.
#pragma once

#include "search/experiment/experiment.h"

typedef struct {
    // Its names.
    const char *phase; // the phase's name, as in files and messages
    int slot;          // tells it from the other jobs of the phase
    int graph;         // the id of the graph that it trains
    bool is_trial;     // it tries an augmentation, and does not compete with the other graphs

    // Its cases.
    const Partition *partition;
    bool includes_valid; // it trains on the validation cases too, and so gets no score
    int cases;           // how many it trains on: all, or a random choice of them
    AugmentSet augment;

    // What it learns.
    const Arch *arch;
    const Training *training;
    bool searches;      // it records its candidates' probabilities after each epoch
    bool keeps_weights; // its trained weights can be exported, so its last checkpoint holds them
    float damping;      // the share by which its outputs are pulled towards the targets' means

    // The source of its initial weights, its batches and all its other random numbers.
    Rng rng;

    // When it stops. Its last epoch may be short.
    int steps, steps_per_epoch;
    double step_work; // the estimated cost of a step, in the units of graph_estimate_work
} Recipe;
