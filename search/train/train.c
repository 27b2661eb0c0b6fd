// Training, from one step at the top of this file to the whole loop at its end.
//
// In a search, a step has two halves: the logits learn from a validation batch, and then the
// weights learn from a training batch. A derived network has no logits, so its steps have only the
// second.
#include "search/train/train.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "search/folder/checkpoint.h"
#include "search/model/stress.h"
#include "search/train/rounding.h"
#include "search/train/second_order.h"
#include "search/train/shrinking.h"
#include "search/train/solve.h"
#include "search/train/transfer.h"

#include <math.h>
#include <stdlib.h>

// Gumbel's temperature falls between these two values during the search, so that its samples come
// ever closer to a single candidate.
#define FIRST_TEMPERATURE 4.0
#define LAST_TEMPERATURE 0.5

enum { FEWEST_STEPS = 30 }; // a time limit never leaves a job that finishes with fewer

// The logits wait until the weights are good enough to tell the candidates apart.
static int first_step_of(const Trainer *trainer, const Learner *learner) {
    return learner == &trainer->logits ? (int)(trainer->warmup * trainer->steps) : 0;
}

// Sends the device what changes from step to step: a batch, and the learning rates.
static void send_batch(Trainer *trainer, Learner *learner, int step) {
    int first = first_step_of(trainer, learner);
    trainer_send_cases(trainer, learner, step - first);
    store_send_rates(&trainer->store, learner->groups, step - first, trainer->steps - first);
}

// Sends the device the random draw and the temperature for the noise that the methods gumbel and
// dirichlet add to the logits.
static void send_noise(Trainer *trainer, int step) {
    float *chance = trainer_parameter(trainer, LOWER_CHANCE);
    if (!chance)
        return;
    Rng rng = rng_fork(trainer->recipe.rng, "chance", step);
    double cooling = pow(LAST_TEMPERATURE / FIRST_TEMPERATURE, (double)step / trainer->steps);
    float values[CHANCE_COUNT] = {[CHANCE_DRAW] = (float)rng_between(&rng, 0, (1 << 24) - 1),
                                  [CHANCE_TEMPERATURE] = (float)(FIRST_TEMPERATURE * cooling)};
    trainer->backend->upload(trainer->backend, chance, values, sizeof values);
}

// Applies the optimiser. Only the weights' loss is added to the training loss.
static void update(Trainer *trainer, const Learner *learner) {
    const float *loss = learner == &trainer->weights ? plan_output(learner->plan) : NULL;
    store_update(&trainer->store, learner->groups, trainer->loss_sum, loss, trainer->threads);
}

// Forward, backward, update.
static void learn(Trainer *trainer, const Learner *learner) {
    trainer_differentiate(trainer, learner->plan, learner);
    update(trainer, learner);
}

static void learn_weights(void *argument) {
    Trainer *trainer = argument;
    learn(trainer, &trainer->weights);
}

static void learn_both(void *argument) {
    Trainer *trainer = argument;
    if (trainer->second_order.plan) {
        second_order_differentiate(trainer);
        update(trainer, &trainer->logits);
    } else {
        learn(trainer, &trainer->logits);
    }
    learn(trainer, &trainer->weights);
}

// The learning is the same work at every step, so a device records it once and then replays it.
void train_step(Trainer *trainer, int step) {
    const Backend *backend = trainer->backend;
    if (step >= (1 - ROUNDED_SHARE) * trainer->steps)
        trainer_begin_rounding(trainer);
    send_noise(trainer, step);
    send_batch(trainer, &trainer->weights, step);
    if (!trainer->logits.plan || step < first_step_of(trainer, &trainer->logits)) {
        backend->repeat(backend, &trainer->weights_step, learn_weights, trainer);
        return;
    }
    send_batch(trainer, &trainer->logits, step);
    if (trainer->second_order.plan)
        second_order_send(trainer, step);
    backend->repeat(backend, &trainer->whole_step, learn_both, trainer);
}

float train_half_step(Trainer *trainer, Learner *learner, int step) {
    send_noise(trainer, step);
    send_batch(trainer, learner, step);
    learn(trainer, learner);
    float loss;
    trainer->backend->download(trainer->backend, &loss, plan_output(learner->plan), sizeof loss);
    return loss;
}

// The state of one call of train_job.
typedef struct {
    Job *job;
    const Experiment *experiment;
    Supervisor *supervisor;
    Trainer trainer;
    int first_step;
    int fewest_steps;          // so that it trains on after its last cut
    double cut_seconds;        // spent on shrinking
    double began_at, saved_at; // by the clock
    double step_seconds, validation_seconds, save_seconds; // how long the last of each took
} Loop;

// Estimates a validation's duration, in training steps. A forward pass is about a third of a step.
static double validation_length(const Loop *loop) {
    const Recipe *recipe = &loop->job->recipe;
    int cases = recipe->includes_valid ? 0 : loop->trainer.fold->scored.count;
    return cases / 3.0 / recipe->training->batch_size;
}

// The steps that the job will have taken by that many seconds from its start, at its pace so far.
static int steps_within(const Loop *loop, double seconds) {
    const Job *job = loop->job;
    double spent = clock_seconds() - loop->began_at,
           each = (spent - loop->cut_seconds) / (job->step - loop->first_step);
    double more = (seconds - spent) / each - validation_length(loop);
    return job->step + (int)fmin(fmax(more, 0), job->recipe.steps - job->step);
}

// Under a time limit, the job gets as many steps as fit its share of the time, and the learning
// rates follow that number, so they still end at zero. A barely trained network would be ranked by
// chance. So a job overruns its share to reach its least steps, and gives up early if it cannot.
static void keep_pace(Loop *loop) {
    Job *job = loop->job;
    Allowance allowance = job->allowance;
    int least = job->recipe.least_steps, reachable = steps_within(loop, allowance.most);
    bool is_pace_known = clock_seconds() - loop->began_at > allowance.most / 10;
    if (allowance.must_finish || 2 * job->step >= least)
        least = clamp(reachable, MIN(FEWEST_STEPS, least), least);
    else if (is_pace_known && reachable < least)
        job->status = JOB_SKIPPED;
    loop->fewest_steps = MAX(loop->fewest_steps, shrinking_fewest_steps(job));
    job->steps = MAX(steps_within(loop, allowance.share), MAX(least, loop->fewest_steps));
}

// Cuts the network down, if a stage of its shrinking is due.
static bool shrink(Loop *loop, Error *error) {
    Job *job = loop->job;
    int due = shrinking_stages_due(job);
    if (due <= job->cuts)
        return true;
    double began = clock_seconds();
    bool ok = true;
    for (Cut cut = CUT_POOLING; ok && cut == CUT_POOLING;) {
        Pruned pruned;
        ok = shrinking_choose(&pruned, &cut, &loop->trainer, job, loop->experiment, error);
        if (ok) {
            pthread_mutex_lock(&loop->supervisor->lock);
            arch_free(&job->derived);
            job->derived = arch_copy(&pruned.arch);
            job->cuts = due;
            pthread_mutex_unlock(&loop->supervisor->lock);
            ok = cut == CUT_NONE ||
                 trainer_shrink(&loop->trainer, loop->experiment, &pruned, &job->derived, error);
        }
        pruned_free(&pruned);
    }
    loop->cut_seconds += clock_seconds() - began;
    return ok;
}

static bool take_step(Loop *loop, Error *error) {
    Job *job = loop->job;
    Trainer *trainer = &loop->trainer;
    trainer->steps = job->steps;
    if (!job->recipe.is_solved)
        train_step(trainer, job->step);
    else if (!solve_ridge(trainer, error))
        return false;
    pthread_mutex_lock(&loop->supervisor->lock);
    job->step++;
    if (job->allowance.most)
        keep_pace(loop);
    pthread_mutex_unlock(&loop->supervisor->lock);
    return shrink(loop, error) && trainer->backend->check(trainer->backend, error);
}

// A trained network is also scored under stress, in case validation cannot tell it from others.
static bool is_stress_due(const Loop *loop) {
    const Job *job = loop->job;
    return job->step == job->steps && !job->recipe.is_trial &&
           metrics[loop->experiment->settings.metric].is_share &&
           loop->trainer.fold->scored.count >= FEWEST_FLAWLESS;
}

// Scores the network and records the epoch. A loss that is no longer finite fails the job, and the
// last epoch finishes it.
static bool end_epoch(Loop *loop, Error *error) {
    Job *job = loop->job;
    Trainer *trainer = &loop->trainer;
    float loss_sum = trainer_loss_sum(trainer);
    bool validates = isfinite(loss_sum) && !job->recipe.includes_valid;
    Score valid = validates ? trainer_validate(trainer) : job->valid;
    float stressed = validates && is_stress_due(loop)
                         ? stress_merit(loop->experiment->settings.metric, &trainer->evaluator,
                                        &trainer->fold->scored, trainer->scaling, &trainer->tally)
                         : NAN;
    float fit = isfinite(loss_sum) && job->recipe.records_fit && job->step == job->steps
                    ? (float)score_merit(trainer_validate(trainer), job->recipe.arch->task->ranking)
                    : NAN;
    trainer_set_loss_sum(trainer, 0);
    if (!trainer->backend->check(trainer->backend, error))
        return false;

    bool ok = true;
    pthread_mutex_lock(&loop->supervisor->lock);
    if (!isfinite(loss_sum) || !isfinite(valid.loss)) {
        job->status = JOB_FAILED;
    } else {
        job_record_epoch(job, loss_sum, valid, &trainer->store);
        if (job->step == job->steps) {
            job->status = JOB_FINISHED;
            job->stressed = stressed;
            job->fit = fit;
            ok = job_derive(job, loop->experiment, job_probabilities(job), error);
        }
    }
    pthread_mutex_unlock(&loop->supervisor->lock);
    return ok;
}

// Tells whether to save now. A step or a validation cannot be interrupted, so this looks ahead to
// the end of the next one. If that takes over a second, a signal's deadline might pass during it,
// so the job is saved first, as long as saving costs under 1% of the time.
static bool is_save_due(const Loop *loop) {
    const Job *job = loop->job;
    double every = loop->experiment->settings.checkpoint_seconds;
    double unsaved = clock_seconds() - loop->saved_at;
    bool validates = job_awaits_validation(job);
    double next = !validates                     ? loop->step_seconds
                  : loop->validation_seconds > 0 ? loop->validation_seconds
                                                 : loop->step_seconds * validation_length(loop);
    if (next > 1 && unsaved >= 100 * loop->save_seconds)
        return true;
    return every > 0 ? unsaved + next >= every
                     : job->step % job->recipe.steps_per_epoch == 0 && !validates;
}

static bool save(Loop *loop, Error *error) {
    Job *job = loop->job;
    const Trainer *trainer = &loop->trainer;
    double began = clock_seconds();
    float loss_sum = trainer_loss_sum(trainer);
    pthread_mutex_lock(&loop->supervisor->lock);
    job->seconds += began - loop->saved_at;
    job->loss_sum = loss_sum;
    pthread_mutex_unlock(&loop->supervisor->lock);
    bool ok = trainer->backend->check(trainer->backend, error) &&
              job_save(job, loop->experiment, &trainer->store, error);
    loop->saved_at = clock_seconds();
    loop->save_seconds = loop->saved_at - began;
    return ok;
}

static bool notify(const Loop *loop, Event event, Error *error) {
    Supervisor *supervisor = loop->supervisor;
    pthread_mutex_lock(&supervisor->lock);
    bool ok = supervisor->notify(supervisor->state, event, loop->job, error);
    pthread_mutex_unlock(&supervisor->lock);
    return ok;
}

bool supervisor_must_stop(const Supervisor *supervisor) {
    return *supervisor->stop || supervisor->halted;
}

// Each turn takes a step or ends an epoch, so that the job can be saved between any two of those.
static bool run_loop(Loop *loop, Error *error) {
    Job *job = loop->job;
    trainer_set_loss_sum(&loop->trainer, job->loss_sum);
    loop->saved_at = clock_seconds();
    for (bool stopping = false; job->status == JOB_UNFINISHED && !stopping;) {
        bool validates = job_awaits_validation(job);
        double began = clock_seconds();
        if (!(validates ? end_epoch(loop, error) : take_step(loop, error)))
            return false;
        *(validates ? &loop->validation_seconds : &loop->step_seconds) = clock_seconds() - began;

        stopping = supervisor_must_stop(loop->supervisor) || job->step == job->allowance.last_step;
        Event event = job->status != JOB_UNFINISHED   ? EVENT_ENDED
                      : stopping || is_save_due(loop) ? EVENT_SAVED
                                                      : EVENT_STEP;
        if ((event != EVENT_STEP && !save(loop, error)) || !notify(loop, event, error))
            return false;
    }
    return true;
}

// A skipped job is saved too, so that a resumed run does not go back to it.
static bool skip(const Loop *loop, Error *error) {
    pthread_mutex_lock(&loop->supervisor->lock);
    loop->job->status = JOB_SKIPPED;
    pthread_mutex_unlock(&loop->supervisor->lock);
    return job_save(loop->job, loop->experiment, &(Store){loop->experiment->host}, error) &&
           notify(loop, EVENT_ENDED, error);
}

// The outputs keep their own scale, which may be damped.
static bool inherit(Trainer *trainer, Error *error) {
    Store *store = &trainer->store;
    const Tensor *scale = store_find(store, TASK_OUTPUT_DEVIATION);
    float *own = scale ? store_read(store, scale, PLANE_VALUE) : NULL;
    bool ok = checkpoint_load_store(trainer->recipe.parent, store, CONTENTS_VALUES, error);
    if (scale)
        store_write(store, scale, PLANE_VALUE, own);
    free(own);
    return ok;
}

static bool take_up_weights(Loop *loop, Error *error) {
    if (loop->job->step > 0)
        return job_load_store(loop->job, &loop->trainer.store, error);
    if (loop->job->recipe.parent)
        return inherit(&loop->trainer, error);
    const Pretrained *pretrained = loop->experiment->pretrained;
    return !pretrained || transfer_weights(&loop->trainer, pretrained, error);
}

bool train_job(Job *job, const Experiment *experiment, const Device *device, int threads,
               Supervisor *supervisor, Error *error) {
    Loop loop = {.job = job,
                 .experiment = experiment,
                 .supervisor = supervisor,
                 .first_step = job->step,
                 .began_at = clock_seconds()};
    if (job->allowance.most < 0)
        return skip(&loop, error);
    Recipe recipe = job->recipe;
    recipe.arch = job_arch(job);
    if (experiment->pretrained)
        transfer_adapt(&recipe, experiment->pretrained);
    bool ok = trainer_create(&loop.trainer, experiment, &recipe, device, threads, error) &&
              take_up_weights(&loop, error) && run_loop(&loop, error);
    trainer_free(&loop.trainer);
    return ok;
}
