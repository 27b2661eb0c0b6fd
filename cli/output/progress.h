// What the user sees while a run goes on, on standard error.
#pragma once

#include "search/run/run.h"

typedef struct {
    bool quiet;
    Phase unreported; // the first phase whose summary has not been printed
    double share;     // the fraction of the work that is done; it never decreases
    double started_at, shown_at;
} Progress;

Progress progress_create(bool quiet);

// Prints how the data was read, and what the run is about to do.
void progress_introduce(const Progress *progress, const Experiment *experiment,
                        const Folder *folder);

// An Observer's `show`, whose state is a Progress. A terminal gets a bar, and anything else a line
// now and then. Both get a line for each phase that ends.
void progress_show(void *state, const Run *run, Event event, const Job *job);
