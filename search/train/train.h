// The training loop.
#pragma once

#include "search/train/job.h"
#include "search/train/trainer.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum {
    EVENT_STEP,
    EVENT_SAVED, // an unfinished job has saved a checkpoint
    EVENT_ENDED  // the job finished, failed or was skipped, and that is saved
} Event;

// Whoever watches the jobs of one process while their threads train them.
typedef struct {
    // Calls come one at a time, and no job changes during one. False fails the job.
    bool (*notify)(void *state, Event event, const Job *job, Error *error);
    void *state;
    atomic_int *stop;     // the signal that has asked the run to stop, or 0
    atomic_bool halted;   // stops the jobs too, as after a failure
    pthread_mutex_t lock; // held to change a job, and to notify
} Supervisor;

bool supervisor_must_stop(const Supervisor *supervisor);

// Trains a job from its last checkpoint until it ends. If it must stop or make way first, it saves
// a checkpoint and returns true.
bool train_job(Job *job, const Experiment *experiment, const Device *device, int threads,
               Supervisor *supervisor, Error *error);

// One step. It does not wait for a device to finish it.
void train_step(Trainer *trainer, int step);

// One learner's half of a step, of first order, so that the halves can be checked one by one. Gives
// the loss before the update.
float train_half_step(Trainer *trainer, Learner *learner, int step);
