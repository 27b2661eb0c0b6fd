// The phases of a run. Each is a round of jobs that do not depend on each other.
#pragma once

#include <stdbool.h>

// In the order in which they run. Any but retraining may have no jobs.
typedef enum {
    PHASE_AUGMENT, // the plain network, with each augmentation and with none
    PHASE_SEARCH,  // every graph
    PHASE_REFINE,  // the better graphs, for longer and without their hopeless candidates
    PHASE_RETRAIN, // the best graphs, with one candidate in each ensemble
    PHASE_FINAL,   // the networks of the model, on the training and validation cases together
    PHASE_COUNT
} Phase;

// The flags are those that its jobs' recipes get; see Recipe.
typedef struct {
    const char *name;       // in files and on the progress line
    const char *title;      // in the report
    const char *epochs_key; // the config key that sets its length
    bool is_trial, searches, keeps_weights, includes_valid;
} PhaseInfo;

extern const PhaseInfo phases[PHASE_COUNT];

// -1 if there is no phase of that name.
int phase_find(const char *name);
