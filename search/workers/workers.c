#include "search/workers/workers.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

struct Worker {
    Workers *workers;
    Job *job;
    const Device *device;
    int threads; // the threads among which it may split each step
    pthread_t thread;
    bool has_ended;
    Worker *next;
};

void workers_begin(Workers *workers, const Experiment *experiment, Supervisor *supervisor) {
    *workers = (Workers){
        .experiment = experiment, .supervisor = supervisor, .ended = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&supervisor->lock);
}

void workers_fail(Workers *workers, const Error *error) {
    if (!workers->failed)
        workers->error = *error;
    workers->failed = true;
    workers->supervisor->halted = true;
}

static void *work(void *argument) {
    Worker *worker = argument;
    Workers *workers = worker->workers;
    Error error;
    bool ok = train_job(worker->job, workers->experiment, worker->device, worker->threads,
                        workers->supervisor, &error) ||
              FAIL_IN(&error, "%s", job_name(worker->job).text);
    pthread_mutex_lock(&workers->supervisor->lock);
    if (!ok)
        workers_fail(workers, &error);
    worker->has_ended = true;
    pthread_cond_signal(&workers->ended);
    pthread_mutex_unlock(&workers->supervisor->lock);
    return NULL;
}

static int count_on_device(const Workers *workers, const Device *device) {
    int count = 0;
    for (const Worker *worker = workers->first; worker; worker = worker->next)
        count += worker->device == device;
    return count;
}

static const Device *idlest_device(const Workers *workers) {
    const Device *devices = workers->experiment->devices, *idlest = devices;
    for (int i = 1; i < workers->experiment->device_count; i++)
        if (count_on_device(workers, &devices[i]) < count_on_device(workers, idlest))
            idlest = &devices[i];
    return idlest;
}

bool workers_start(Workers *workers, Job *job, int threads) {
    Worker *worker = NEW(Worker, 1);
    *worker = (Worker){.workers = workers,
                       .job = job,
                       .device = idlest_device(workers),
                       .threads = threads,
                       .next = workers->first};
    job_note_worker(job, workers->experiment, worker->device);
    int code = pthread_create(&worker->thread, NULL, work, worker);
    if (code == 0) {
        workers->first = worker;
        return true;
    }
    free(worker);
    Error error;
    error_set(&error, "cannot start a thread: %s; allow more memory, or try fewer with --threads",
              strerror(code));
    workers_fail(workers, &error);
    return false;
}

Job *workers_collect(Workers *workers) {
    for (Worker **link = &workers->first; *link; link = &(*link)->next) {
        Worker *worker = *link;
        if (worker->has_ended) {
            Job *job = worker->job;
            *link = worker->next;
            pthread_join(worker->thread, NULL);
            free(worker);
            return job;
        }
    }
    return NULL;
}

void workers_wait(Workers *workers, double seconds) {
    double whole, part = modf(clock_seconds() + seconds, &whole);
    struct timespec until = {(time_t)whole, (long)(part * 1e9)};
    pthread_cond_clockwait(&workers->ended, &workers->supervisor->lock, CLOCK_MONOTONIC, &until);
}

bool workers_end(Workers *workers, Error *error) {
    pthread_mutex_unlock(&workers->supervisor->lock);
    if (workers->failed)
        *error = workers->error;
    return !workers->failed;
}
