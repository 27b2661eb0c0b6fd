// Hands a round of independent jobs to the threads of every rank, as they fall idle. Which of them
// takes which job cannot change a result.
#pragma once

#include "search/workers/workers.h"

// Trains the unfinished jobs among `count`. True also after a stop.
// Unless `deadline` is 0, jobs are shortened or skipped so as to end by that time of the clock.
bool round_run(Job *jobs, int count, const Experiment *experiment, Supervisor *supervisor,
               double deadline, Error *error);
