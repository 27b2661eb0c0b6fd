// The phases of a run. Each is a round of jobs that do not depend on each other.
#pragma once

#include <stdbool.h>

// In the order in which they run. Any but retraining may have no jobs.
typedef enum {
    PHASE_AUGMENT, // the plain network, with each augmentation and with none
    PHASE_SEARCH,  // every graph
    PHASE_REFINE,  // the better graphs, for longer and without their hopeless candidates
    PHASE_PILOT,   // the best graph, at length, to see whether that makes it worse
    PHASE_TEACH,   // under a budget, the best graphs at a generous size
    PHASE_RETRAIN, // the best graphs, with one candidate in each ensemble; they shrink to a budget
    PHASE_FOLDS,   // the retrained graphs again, on each further fold of a cross-validation
    PHASE_RETEACH, // the teachers, on the training and validation cases together
    PHASE_FINAL,   // the networks of the model, on the training and validation cases together
    PHASE_DISTIL,  // one small network, which learns from those and takes their place
    PHASE_COUNT
} Phase;

// The description of a phase. Its flags are copied to its jobs' recipes; Recipe explains them.
typedef struct {
    const char *name;       // in files and on the progress line
    const char *title;      // in the report
    const char *epochs_key; // the config key that sets its length
    bool is_trial, is_teacher, searches, keeps_weights, includes_valid, is_essential;
    bool is_optional;      // result.json names it only if the run has it
    bool replaces_members; // its network is no part of an average, but may take its place
    bool cross_validates;  // a graph has a job for each fold but the first

    // Under a time limit.
    int least_steps;   // the fewest that are worth taking
    double time_share; // it may take this share of the time left, whatever later phases need
} PhaseInfo;

extern const PhaseInfo phases[PHASE_COUNT];

// Returns the phase with that name, or -1.
int phase_find(const char *name);
