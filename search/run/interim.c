#include "search/run/interim.h"

#include "base/numbers.h"
#include "search/model/model.h"
#include "search/run/deliver.h"
#include "search/schedule/effort.h"
#include "search/shrink/scale.h"

#include <math.h>
#include <stdlib.h>

// A search's weights suit its mixtures, and not the chosen candidates alone. So a network that has
// only been searched is trained afresh for this many steps.
enum { BRIEF_STEPS = 200 };

static Job *best_scored(const Schedule *schedule, Phase phase) {
    Job *jobs = schedule_jobs(schedule, phase), *best = NULL;
    const Job *finished = schedule_best(schedule, phase, NULL);
    if (finished && finished->recipe.shrinks && !phases[phase].cross_validates)
        return &jobs[finished->recipe.slot];
    for (Job *job = jobs; job < jobs + schedule->slots; job++)
        if (job->valid.count && !job->recipe.fold &&
            !schedule_is_smaller_size(schedule, job->recipe.graph) &&
            (job->status == JOB_UNFINISHED || job->status == JOB_FINISHED) &&
            (!best || score_beats(job->valid, best->valid, schedule->experiment->settings.metric)))
            best = job;
    return best;
}

// The best job of the latest phase that has any score. A finished one comes before those that are
// still shrinking, which owe their scores to their size. Before any epoch has ended, the job that
// has come furthest.
static Job *latest_job(const Schedule *schedule) {
    for (int phase = (int)schedule->phase; phase >= 0; phase--)
        if (best_scored(schedule, phase))
            return best_scored(schedule, phase);
    Job *furthest = NULL;
    for (Job *job = schedule->jobs; job < schedule->jobs + schedule->count; job++)
        if (job->status == JOB_UNFINISHED && job->step > (furthest ? furthest->step : 0))
            furthest = job;
    return furthest;
}

// A ridge graph is solved before the first phase, and stands until a network does better.
static Job *choose_job(const Schedule *schedule) {
    Job *job = latest_job(schedule);
    Job *ridge = schedule->phase < PHASE_RETRAIN ? best_scored(schedule, PHASE_RETRAIN) : NULL;
    bool is_better = ridge && job && job->valid.count &&
                     score_beats(job->valid, ridge->valid, schedule->experiment->settings.metric);
    return !ridge || is_better ? job : ridge;
}

static bool derive_unfinished(const Experiment *experiment, Job *job, Error *error) {
    Store store = {0};
    bool ok = deliver_load_weights(&store, experiment, job, job_arch(job), error);
    cJSON *probabilities = ok ? derive_probabilities(job_arch(job), &store) : NULL;
    ok = ok && job_derive(job, experiment, probabilities, error);
    cJSON_Delete(probabilities);
    store_free(&store);
    return ok;
}

// A teacher, or a network that is still shrinking, is over the budget. It is scaled to that, and
// its weights are of no use then.
static bool fit_budget(const Experiment *experiment, Job *job, Error *error) {
    Budget budget = experiment->settings.space.budget;
    if (!experiment->settings.space.is_lean || budget_excess(budget, job->cost) < 0)
        return true;
    Arch scaled = scale_to_budget(&job->derived, budget, 1);
    arch_free(&job->derived);
    job->derived = scaled;
    job->recipe.keeps_weights = false;
    return cost_of_arch(&job->derived, &job->cost, error);
}

static bool copy_weights(Store *copy, const Experiment *experiment, const Trainer *trainer,
                         Error *error) {
    if (!store_create(copy, &trainer->network.graph, experiment->host, rng_seed(0), error))
        return false;
    for (int i = 0; i < copy->count; i++) {
        float *values = store_read(&trainer->store, &trainer->store.tensors[i], PLANE_VALUE);
        store_write(copy, &copy->tensors[i], PLANE_VALUE, values);
        free(values);
    }
    return true;
}

static bool make_model(const Experiment *experiment, const Job *job, Bytes *onnx, Store *weights,
                       Phrase *description, Error *error) {
    Trainer trainer;
    Recipe recipe = effort_retrain_recipe(experiment, job->recipe.graph, &job->derived);
    bool ok = trainer_create(&trainer, experiment, &recipe, &experiment->devices[0],
                             experiment->threads, error) &&
              (!job->recipe.keeps_weights || job_load_store(job, &trainer.store, error));
    if (ok && !job->recipe.keeps_weights) {
        trainer.steps = MIN(trainer.steps, BRIEF_STEPS);
        for (int step = 0; step < trainer.steps; step++)
            train_step(&trainer, step);
        phrase_append(description, ", trained now for only %d steps", trainer.steps);
    }
    if (ok) {
        Score valid = trainer_validate(&trainer);
        phrase_append(description, "; validation %s", score_phrase(valid).text);
        ok = trainer.backend->check(trainer.backend, error) &&
             (isfinite(valid.loss) || FAIL(error, "graph %d has diverged", job->recipe.graph)) &&
             model_encode(&(const Arch *){&job->derived}, &trainer.store, 1,
                          &experiment->partition.splits[PART_TRAIN],
                          &experiment->dataset.preprocessing, onnx, error) &&
             copy_weights(weights, experiment, &trainer, error);
    }
    trainer_free(&trainer);
    return ok;
}

bool interim_choose(Run *run, Bytes *onnx, Store *weights, Phrase *description, Error *error) {
    if (run->schedule.member_count) {
        *description = phrase_format("the model that it has chosen, led by graph %d, %s",
                                     run->schedule.members[0]->recipe.graph,
                                     schedule_has_round_ended(&run->schedule)
                                         ? "fully trained"
                                         : "before the end of its final fit");
        return !onnx || deliver_encode_model(run, onnx, error);
    }
    Job *job = choose_job(&run->schedule);
    if (!job)
        return FAIL(error, "%s has no network%s", run->folder->root,
                    schedule_has_round_ended(&run->schedule)
                        ? ""
                        : " yet; continue the run with `nas resume`");
    run->schedule.members[0] = job;
    run->schedule.member_count = 1;
    *description = phrase_format("%s, after %d of %d steps of the phase %s", job_name(job).text,
                                 job->step, job->steps, job->recipe.phase);
    return (job->status == JOB_FINISHED || derive_unfinished(run->experiment, job, error)) &&
           fit_budget(run->experiment, job, error) &&
           (!onnx || make_model(run->experiment, job, onnx, weights, description, error));
}

bool interim_take_graph(Run *run, int graph, Bytes *onnx, Error *error) {
    Phrase retrained = {0};
    for (int id = 0; id < run->schedule.slots; id++)
        if (schedule_retrained(&run->schedule, id))
            phrase_list(&retrained, text_of_number(id).text);
    const Job *job = schedule_retrained(&run->schedule, graph);
    if (!job)
        return FAIL(error, "graph %d has not been retrained; %s%s", graph,
                    retrained.text[0] ? "those that have: " : "none has yet", retrained.text);
    run->schedule.members[0] = job;
    run->schedule.member_count = 1;
    return !onnx || deliver_encode_model(run, onnx, error);
}
