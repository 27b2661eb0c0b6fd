#include "search/run/interim.h"

#include "base/numbers.h"
#include "search/run/deliver.h"
#include "search/space/derive.h"
#include "search/train/trainer.h"

#include <math.h>
#include <stdlib.h>

// A search's weights suit its mixtures, not the candidates that are left, so they are not exported.
enum { BRIEF_STEPS = 200 };

static Job *best_scored(const Run *run, Phase phase) {
    Job *best = NULL;
    for (Job *job = run->jobs[phase]; job < run->jobs[phase] + run->slots; job++)
        if (job->valid.count && (job->status == JOB_UNFINISHED || job->status == JOB_FINISHED) &&
            (!best || score_beats(job->valid, best->valid, run->experiment->settings.metric)))
            best = job;
    return best;
}

// Before any epoch has ended, the job that has come furthest.
static Job *choose_job(const Run *run) {
    for (int phase = (int)run->phase; phase >= 0; phase--)
        if (best_scored(run, phase))
            return best_scored(run, phase);
    Job *jobs = run->jobs[run->phase], *furthest = NULL;
    for (Job *job = jobs; job < jobs + run->slots; job++)
        if (job->status == JOB_UNFINISHED && job->step > (furthest ? furthest->step : 0))
            furthest = job;
    return furthest;
}

static bool derive_unfinished(const Experiment *experiment, Job *job, Error *error) {
    Store store = {0};
    bool ok = deliver_load_weights(&store, experiment, job, job->arch, error);
    if (ok) {
        cJSON *probabilities = derive_probabilities(job->arch, &store);
        job->derived =
            derive_arch(job->arch, probabilities, settings_network_budget(&experiment->settings));
        cJSON_Delete(probabilities);
    }
    store_free(&store);
    return ok && cost_of_arch(&job->derived, &job->cost, error);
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
    bool ok = trainer_create(&trainer, experiment, &job->derived, job->graph, PHASE_RETRAIN,
                             experiment->threads, error) &&
              (!job_keeps_weights(job) || job_load_store(job, &trainer.store, error));
    if (ok && !job_keeps_weights(job)) {
        trainer.steps = MIN(trainer.steps, BRIEF_STEPS);
        for (int step = 0; step < trainer.steps; step++)
            trainer_step(&trainer, step);
        phrase_append(description, ", trained now for only %d steps", trainer.steps);
    }
    if (ok) {
        Score valid = evaluator_score(&trainer.evaluator, &experiment->dataset.splits[PART_VALID]);
        phrase_append(description, "; validation %s", score_phrase(valid).text);
        ok = trainer.backend->check(trainer.backend, error) &&
             (isfinite(valid.loss) || FAIL(error, "graph %d has diverged", job->graph)) &&
             model_encode(&(const Arch *){&job->derived}, &trainer.store, 1, &experiment->dataset,
                          onnx, error) &&
             copy_weights(weights, experiment, &trainer, error);
    }
    trainer_free(&trainer);
    return ok;
}

bool interim_choose(Run *run, Bytes *onnx, Store *weights, Phrase *description, Error *error) {
    if (run->member_count) {
        *description = phrase_format(
            "the model that it has chosen, led by graph %d, %s", run->members[0]->graph,
            run_has_round_ended(run) ? "fully trained" : "before the end of its final fit");
        return !onnx || deliver_encode(run, run->members, run->member_count, true, onnx, error);
    }
    Job *job = choose_job(run);
    if (!job)
        return FAIL(error, "%s has no network%s", run->folder->root,
                    run_has_round_ended(run) ? "" : " yet; continue the run with `nas resume`");
    run->members[0] = job;
    run->member_count = 1;
    *description = phrase_format("%s, after %d of %d steps of the phase %s", job_name(job).text,
                                 job->step, job->steps, phase_names[job->phase]);
    return (job->status == JOB_FINISHED || derive_unfinished(run->experiment, job, error)) &&
           (!onnx || make_model(run->experiment, job, onnx, weights, description, error));
}

bool interim_take_graph(Run *run, int graph, Bytes *onnx, Error *error) {
    Phrase retrained = {0};
    const Job *jobs = run->jobs[PHASE_RETRAIN];
    for (int id = 0; id < run->slots; id++)
        if (jobs[id].status == JOB_FINISHED)
            phrase_list(&retrained, text_of_number(id).text);
    if (graph >= run->slots || jobs[graph].status != JOB_FINISHED)
        return FAIL(error, "graph %d has not been retrained; %s%s", graph,
                    retrained.text[0] ? "those that have: " : "none has yet", retrained.text);
    run->members[0] = &jobs[graph];
    run->member_count = 1;
    return !onnx || deliver_encode(run, run->members, 1, true, onnx, error);
}
