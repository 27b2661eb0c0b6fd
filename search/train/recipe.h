// Everything that defines one training. The schedule writes a recipe for each job, so that the code
// which trains, or reports on training, never asks which phase it is in.
#pragma once

#include "search/experiment/experiment.h"

enum { MAX_TEACHERS = 8 };

typedef struct {
    // Its names.
    const char *phase; // the phase's name, as in files and messages
    int slot;          // tells it from the other jobs of the phase
    int graph;         // the id of the graph that it trains
    bool is_trial;     // it tries an augmentation, and does not compete with the other graphs

    bool is_teacher; // it trains a graph at a generous size, for other jobs to learn from

    // Its cases.
    int fold;            // an index into the experiment's folds; 0 unless it cross-validates
    bool includes_valid; // it trains on the validation cases too, and so gets no score
    int cases;           // it trains on a random choice of this many, or on all if 0
    bool records_fit;    // in the end, it is scored on the validation cases even so
    AugmentSet augment;
    bool mixes; // half of its cases are blends of two, of any classes

    // What it learns.
    const Arch *arch;
    const Training *training;
    bool is_solved;     // it is a ridge graph, whose one step solves it
    bool is_brief;      // it trains as the search did, since a longer training has done harm
    bool searches;      // it records its candidates' probabilities after each epoch
    bool keeps_weights; // its trained weights can be exported, so its last checkpoint holds them
    const char *parent; // the checkpoint whose weights it starts from, or NULL
    bool freezes_norms; // batch norms keep their statistics, and use them in training too
    float damping;      // the share by which its outputs are pulled towards the targets' means

    // Its size.
    Budget budget; // what its derived network must fit
    bool shrinks;  // it starts over the budget, and closes gates until it fits

    // The checkpoints of the networks that it learns from, besides the labels.
    const char *teachers[MAX_TEACHERS];
    int teacher_count;

    // The source of its initial weights, its batches and all its other random numbers.
    Rng rng;

    // When it stops. Its last epoch may be short.
    int steps, steps_per_epoch;
    int least_steps;   // if a time limit leaves it fewer, it is skipped
    bool is_essential; // the run has no model unless a job like this one finishes
    int turn;          // under a time limit, jobs start in this order
    double step_work;  // the estimated cost of a step, in the units of graph_estimate_work
} Recipe;
