// Hands a round of independent jobs to the threads of every rank, as they fall idle. Which of them
// takes which job cannot change a result.
#pragma once

#include "search/workers/workers.h"

// Times of the clock, or 0 for none. Jobs are shortened or skipped so as to end by the round's
// deadline, but essential ones may go on until the run's.
typedef struct {
    double round, run;
} Deadlines;

// Trains the unfinished jobs among `count`. True also after a stop.
bool round_run(Job *jobs, int count, const Experiment *experiment, const Folder *folder,
               Supervisor *supervisor, Deadlines deadlines, Error *error);
