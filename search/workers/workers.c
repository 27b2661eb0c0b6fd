#include "search/workers/workers.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "search/space/derive.h"
#include "search/train/trainer.h"

#include <math.h>
#include <stdlib.h>

// One thread's work on one job.
struct Shift {
    Crew *crew;
    Job *job;
    const Experiment *experiment; // the crew's, or its twin on another card
    int threads;
    double began_at;
    int first_step;
    pthread_t thread;
    bool has_ended;
    Shift *next;
};

bool crew_must_stop(const Crew *crew) {
    return *crew->supervisor.stop || crew->halted || crew->failed;
}

void crew_fail(Crew *crew, const Error *error) {
    if (!atomic_exchange(&crew->failed, true))
        crew->error = *error;
}

static int steps_into_epoch(const Job *job) {
    return (job->step - 1) % job->steps_per_epoch + 1;
}

static cJSON *epoch_metrics(const Job *job, const Trainer *trainer, float loss_sum) {
    cJSON *line = cJSON_CreateObject();
    cJSON_AddStringToObject(line, "phase", phase_names[job->phase]);
    cJSON_AddNumberToObject(line, "graph", job->phase == PHASE_AUGMENT ? PLAIN_GRAPH : job->graph);
    if (job->phase == PHASE_AUGMENT)
        cJSON_AddStringToObject(line, "augment", augment_phrase(job->augment).text);
    cJSON_AddNumberToObject(line, "epoch", divide_up(job->step, job->steps_per_epoch));
    cJSON_AddItemToObject(line, "train_loss",
                          json_of_float(loss_sum / (float)steps_into_epoch(job)));
    if (job->valid.count)
        cJSON_AddItemToObject(line, "valid_loss", json_of_float(job->valid.loss));
    if (job->valid.is_regression)
        cJSON_AddItemToObject(line, "valid_rmse", json_of_float(job->valid.rmse));
    else if (job->valid.count)
        cJSON_AddNumberToObject(line, "valid_accuracy", score_accuracy(job->valid));
    if (job->phase == PHASE_SEARCH || job->phase == PHASE_REFINE)
        cJSON_AddItemToObject(line, "probabilities",
                              derive_probabilities(job->arch, &trainer->store));
    return line;
}

// In steps: a forward pass is about a third of one.
static double validation_length(const Experiment *experiment, const Job *job) {
    return job->phase == PHASE_FINAL
               ? 0
               : experiment->dataset.splits[PART_VALID].count / 3.0 /
                     settings_recipe(&experiment->settings, job->phase)->batch_size;
}

// Under a time limit, the schedules are squeezed so that the job still ends with its rate at zero.
static int steps_in_time(const Shift *shift) {
    const Job *job = shift->job;
    if (!job->allowance)
        return job->steps;
    double spent = clock_seconds() - shift->began_at,
           each = spent / (job->step - shift->first_step);
    double more = (job->allowance - spent) / each - validation_length(shift->experiment, job);
    return job->step + (int)fmin(fmax(more, 0), job->planned_steps - job->step);
}

// It does not wait for a device.
static bool step(const Shift *shift, Trainer *trainer, Error *error) {
    Crew *crew = shift->crew;
    Job *job = shift->job;
    trainer->steps = job->steps;
    trainer_step(trainer, job->step);
    pthread_mutex_lock(&crew->lock);
    job->step++;
    job->steps = steps_in_time(shift);
    pthread_mutex_unlock(&crew->lock);
    return trainer->backend->check(trainer->backend, error);
}

// A final fit has seen the validation cases, so it has no score.
static bool end_epoch(const Shift *shift, Trainer *trainer, Error *error) {
    Crew *crew = shift->crew;
    Job *job = shift->job;
    float loss_sum = trainer_loss_sum(trainer);
    Score valid = job->valid;
    if (isfinite(loss_sum) && job->phase != PHASE_FINAL)
        valid =
            evaluator_score(&trainer->evaluator, &shift->experiment->dataset.splits[PART_VALID]);
    trainer_set_loss_sum(trainer, 0);
    if (!trainer->backend->check(trainer->backend, error))
        return false;
    bool diverged = !isfinite(loss_sum) || !isfinite(valid.loss), ok = true;

    pthread_mutex_lock(&crew->lock);
    if (diverged) {
        job->status = JOB_FAILED;
    } else {
        job->valid = valid;
        cJSON_AddItemToArray(job->metrics, epoch_metrics(job, trainer, loss_sum));
    }
    if (!diverged && job->step == job->steps) {
        job->status = JOB_FINISHED;
        job->derived = derive_arch(job->arch, job_probabilities(job),
                                   settings_network_budget(&shift->experiment->settings));
        ok = cost_of_arch(&job->derived, &job->cost, error);
    }
    pthread_mutex_unlock(&crew->lock);
    return ok;
}

static bool save(Crew *crew, Job *job, const Trainer *trainer, double seconds, Error *error) {
    float loss_sum = trainer_loss_sum(trainer);
    pthread_mutex_lock(&crew->lock);
    job->seconds += seconds;
    job->loss_sum = loss_sum;
    pthread_mutex_unlock(&crew->lock);
    return trainer->backend->check(trainer->backend, error) &&
           job_save(job, crew->experiment, &trainer->store, error);
}

static bool notify(Crew *crew, Event event, const Job *job, Error *error) {
    pthread_mutex_lock(&crew->lock);
    bool ok = crew->supervisor.notify(crew->supervisor.state, event, job, error);
    pthread_mutex_unlock(&crew->lock);
    return ok;
}

// How long things last took, in seconds.
typedef struct {
    double step, validation, save;
    double saved_at;
} Pace;

// A step or a validation cannot be cut short, so this looks ahead. One that might outlast the time
// that a signal leaves is saved for too, as far as that costs under 1%.
static bool is_save_due(const Experiment *experiment, const Job *job, const Pace *pace) {
    double every = experiment->settings.checkpoint_seconds,
           unsaved = clock_seconds() - pace->saved_at;
    bool validates = job_awaits_validation(job);
    double next = !validates             ? pace->step
                  : pace->validation > 0 ? pace->validation
                                         : pace->step * validation_length(experiment, job);
    if (next > 1 && unsaved >= 100 * pace->save)
        return true;
    return every > 0 ? unsaved + next >= every
                     : job->step % job->steps_per_epoch == 0 && !validates;
}

static bool train(const Shift *shift, Trainer *trainer, Error *error) {
    Crew *crew = shift->crew;
    Job *job = shift->job;
    Pace pace = {.saved_at = clock_seconds()};
    trainer_set_loss_sum(trainer, job->loss_sum);
    trainer_augment(trainer, job->augment);
    trainer_damp(trainer, &shift->experiment->dataset, job->damping);
    for (bool stopping = false; job->status == JOB_UNFINISHED && !stopping;) {
        bool validates = job_awaits_validation(job);
        double began = clock_seconds();
        if (!(validates ? end_epoch : step)(shift, trainer, error))
            return false;
        double ended = clock_seconds();
        *(validates ? &pace.validation : &pace.step) = ended - began;
        stopping = crew_must_stop(crew);
        Event event = job->status != JOB_UNFINISHED                           ? EVENT_ENDED
                      : stopping || is_save_due(crew->experiment, job, &pace) ? EVENT_SAVED
                                                                              : EVENT_STEP;
        if (event != EVENT_STEP) {
            if (!save(crew, job, trainer, ended - pace.saved_at, error))
                return false;
            pace.saved_at = clock_seconds();
            pace.save = pace.saved_at - ended;
        }
        if (!notify(crew, event, job, error))
            return false;
    }
    return true;
}

// That is saved too, so that a resumed run does not go back to it.
static bool skip(const Shift *shift, Error *error) {
    pthread_mutex_lock(&shift->crew->lock);
    shift->job->status = JOB_SKIPPED;
    pthread_mutex_unlock(&shift->crew->lock);
    return job_save(shift->job, shift->experiment, &(Store){shift->experiment->host}, error) &&
           notify(shift->crew, EVENT_ENDED, shift->job, error);
}

static bool run_job(const Shift *shift, Error *error) {
    const Job *job = shift->job;
    Trainer trainer;
    bool ok = trainer_create(&trainer, shift->experiment, job->arch, job->graph, job->phase,
                             shift->threads, error) &&
              (job->step == 0 || job_load_store(job, &trainer.store, error)) &&
              train(shift, &trainer, error);
    trainer_free(&trainer);
    return ok;
}

static void *work(void *argument) {
    Shift *shift = argument;
    Crew *crew = shift->crew;
    Error error;
    if (!(shift->job->allowance < 0 ? skip : run_job)(shift, &error)) {
        error_prefix(&error, "%s", job_name(shift->job).text);
        pthread_mutex_lock(&crew->lock);
        crew_fail(crew, &error);
        pthread_mutex_unlock(&crew->lock);
    }
    pthread_mutex_lock(&crew->lock);
    shift->has_ended = true;
    pthread_cond_signal(&crew->ended);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

void crew_begin(Crew *crew, const Experiment *experiment, Supervisor supervisor) {
    *crew = (Crew){.experiment = experiment,
                   .supervisor = supervisor,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .ended = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&crew->lock);
}

static int count_shifts(const Crew *crew, const Experiment *experiment) {
    int count = 0;
    for (const Shift *shift = crew->shifts; shift; shift = shift->next)
        count += shift->experiment == experiment;
    return count;
}

static const Experiment *idlest_device(const Crew *crew) {
    const Experiment *idlest = crew->experiment;
    for (int i = 0; i < crew->experiment->twin_count; i++)
        if (count_shifts(crew, &crew->experiment->twins[i]) < count_shifts(crew, idlest))
            idlest = &crew->experiment->twins[i];
    return idlest;
}

bool crew_start(Crew *crew, Job *job, int threads) {
    Shift *shift = NEW(Shift, 1);
    *shift = (Shift){
        crew, job, idlest_device(crew), threads, clock_seconds(), job->step, .next = crew->shifts};
    job_note_worker(job, shift->experiment);
    int code = pthread_create(&shift->thread, NULL, work, shift);
    if (code == 0) {
        crew->shifts = shift;
        return true;
    }
    free(shift);
    Error error;
    error_set(&error, "cannot start a thread: %s; try fewer with --threads", strerror(code));
    crew_fail(crew, &error);
    return false;
}

Job *crew_collect(Crew *crew) {
    for (Shift **link = &crew->shifts; *link; link = &(*link)->next) {
        Shift *shift = *link;
        if (shift->has_ended) {
            Job *job = shift->job;
            *link = shift->next;
            pthread_join(shift->thread, NULL);
            free(shift);
            return job;
        }
    }
    return NULL;
}

void crew_wait(Crew *crew, double seconds) {
    double whole, part = modf(clock_seconds() + seconds, &whole);
    struct timespec until = {(time_t)whole, (long)(part * 1e9)};
    pthread_cond_clockwait(&crew->ended, &crew->lock, CLOCK_MONOTONIC, &until);
}

bool crew_end(Crew *crew, Error *error) {
    pthread_mutex_unlock(&crew->lock);
    if (crew->failed)
        *error = crew->error;
    return !crew->failed;
}
