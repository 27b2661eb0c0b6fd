// A whole run: the jobs of each Phase in turn, and then the model and its test.
// Starting and resuming are the same thing, since each job takes up its own checkpoint.
#pragma once

#include "search/folder/folder.h"
#include "search/workers/round.h"

typedef enum { RUN_RUNNING, RUN_FINISHED, RUN_FAILED } RunStatus;

typedef struct Run Run;

typedef struct {
    void (*show)(void *state, const Run *run, Event event, const Job *job); // one call at a time
    void *state;
    atomic_int *stop;
    void (*warn)(const char *message);
} Observer;

struct Run {
    const Experiment *experiment;
    const Folder *folder;
    Observer observer;
    RunStatus status;         // still RUN_RUNNING after a stop
    int slots;                // for jobs, in each phase
    Job *jobs[PHASE_COUNT];   // by graph id
    Arch *archs[PHASE_COUNT]; // what they train
    struct {
        AugmentSet harmless, helpful; // the second lies within the first
    } augment;                        // once the search has begun
    const Job *members[MAX_ENSEMBLE]; // the retrained jobs that the model averages, best first
    int member_count;
    Cost cost;                  // of the model
    Score test;                 // of no cases if there is no test set
    cJSON *details[PART_COUNT]; // what result.json adds to the scores of a finished run
    Phase phase;
    bool is_repeatable;                         // all its jobs were trained on one kind of machine
    double seconds, phase_seconds[PHASE_COUNT]; // summed over resumes
    double phase_work[PHASE_COUNT];             // as planned
    double timed_at, publish_after;
};

// Takes up the checkpoints, and changes no file. Release the run also after a failure.
bool run_open(Run *run, const Experiment *experiment, const Folder *folder, Observer observer,
              Error *error);

// True also after a stop.
bool run_execute(Run *run, Error *error);

// No job of the current phase is unfinished.
bool run_has_round_ended(const Run *run);

// The estimated work of the steps since the run was opened, in the units of Job.work.
double run_work_done(const Run *run);

// Likewise, of the steps that are not done.
double run_work_left(const Run *run);

void run_free(Run *run);
