// The threads of one process that train jobs, each its own.
#pragma once

#include "search/train/job.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum {
    EVENT_STEP,
    EVENT_SAVED, // a checkpoint of an unfinished job
    EVENT_ENDED  // the job finished or failed, and that is saved
} Event;

typedef struct {
    // Calls come one at a time, and no job changes during one. False ends the round with an error.
    bool (*notify)(void *state, Event event, const Job *job, Error *error);
    void *state;
    atomic_int *stop; // when it is not 0, running jobs save a checkpoint and the round ends
} Supervisor;

typedef struct Shift Shift;

typedef struct {
    const Experiment *experiment;
    Supervisor supervisor;
    Shift *shifts;
    atomic_bool halted, failed; // either stops the jobs as well
    Error error;                // the first failure's
    pthread_mutex_t lock;       // held to change a job, and to notify
    pthread_cond_t ended;
} Crew;

// From here to crew_end, the caller holds the lock, except within crew_wait.
void crew_begin(Crew *crew, const Experiment *experiment, Supervisor supervisor);

bool crew_must_stop(const Crew *crew);

void crew_fail(Crew *crew, const Error *error);

// Trains the job, on the device that has the fewest, until it ends or must stop. False if it could
// not start, which fails the crew.
bool crew_start(Crew *crew, Job *job, int threads);

// A job whose thread has ended, or NULL. Each comes once.
Job *crew_collect(Crew *crew);

// Returns when a thread ends, and at the latest after that many seconds.
void crew_wait(Crew *crew, double seconds);

// For when every job has been collected. False after a failure.
bool crew_end(Crew *crew, Error *error);
