// The threads of one process that train jobs. A worker is one thread, which trains one job.
#pragma once

#include "search/train/train.h"

typedef struct Worker Worker;

typedef struct {
    const Experiment *experiment;
    Supervisor *supervisor; // its lock guards the rest
    Worker *first;
    bool failed;
    Error error; // the first failure
    pthread_cond_t ended;
} Workers;

// From here to workers_end, the caller holds the supervisor's lock, except within workers_wait.
void workers_begin(Workers *workers, const Experiment *experiment, Supervisor *supervisor);

// Keeps the first failure, and halts all jobs.
void workers_fail(Workers *workers, const Error *error);

// Starts a worker for the job, on the device that has the fewest. False if it could not start,
// which counts as a failure.
bool workers_start(Workers *workers, Job *job, int threads);

// Returns a job whose worker has ended, or NULL. Each job is returned once.
Job *workers_collect(Workers *workers);

// Returns when a worker ends, and at the latest after that many seconds.
void workers_wait(Workers *workers, double seconds);

// Releases the lock, once every job has been collected. Returns false if any worker failed.
bool workers_end(Workers *workers, Error *error);
