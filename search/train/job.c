#include "search/train/job.h"

#include "base/numbers.h"
#include "search/experiment/cluster.h"
#include "search/folder/checkpoint.h"
#include "search/shrink/scale.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const status_names[] = {"absent", "unfinished", "finished",
                                           "failed", "skipped",    NULL};

Job job_create(const Recipe *recipe, const Folder *folder) {
    return (Job){.recipe = *recipe,
                 .checkpoints = {folder_checkpoint(folder, recipe->phase, recipe->slot, false),
                                 folder_checkpoint(folder, recipe->phase, recipe->slot, true)},
                 .source = SOURCE_NONE,
                 .steps = recipe->steps,
                 .status = JOB_UNFINISHED,
                 .stressed = NAN,
                 .fit = NAN,
                 .metrics = cJSON_CreateArray(),
                 .rank = -1};
}

const Arch *job_arch(const Job *job) {
    return job->cuts ? &job->derived : job->recipe.arch;
}

Phrase job_name(const Job *job) {
    const Recipe *recipe = &job->recipe;
    return recipe->is_trial ? phrase_format("trial of %s", augment_phrase(recipe->augment).text)
           : recipe->fold   ? phrase_format("graph %d, fold %d", recipe->graph, recipe->fold + 1)
                            : phrase_format("graph %d", recipe->graph);
}

const cJSON *job_probabilities(const Job *job) {
    return json_get(json_last(job->metrics), "probabilities");
}

void job_record_epoch(Job *job, float loss_sum, Score valid, const Store *store) {
    const Recipe *recipe = &job->recipe;
    int steps_in_epoch = (job->step - 1) % recipe->steps_per_epoch + 1;
    cJSON *line = cJSON_CreateObject();
    cJSON_AddStringToObject(line, "phase", recipe->phase);
    cJSON_AddNumberToObject(line, "graph", recipe->graph);
    if (recipe->is_trial)
        cJSON_AddStringToObject(line, "augment", augment_phrase(recipe->augment).text);
    if (recipe->fold)
        cJSON_AddNumberToObject(line, "fold", recipe->fold + 1);
    cJSON_AddNumberToObject(line, "epoch", divide_up(job->step, recipe->steps_per_epoch));
    cJSON_AddItemToObject(line, "train_loss", json_of_float(loss_sum / (float)steps_in_epoch));
    if (valid.count) {
        cJSON *score = score_to_json(valid);
        const char *keys[] = {"loss", metric_names[valid.task->headline]};
        for (int i = 0; i < COUNT_OF(keys); i++)
            cJSON_AddItemToObject(line, phrase_format("valid_%s", keys[i]).text,
                                  cJSON_DetachItemFromObjectCaseSensitive(score, keys[i]));
        cJSON_Delete(score);
    }
    if (recipe->searches)
        cJSON_AddItemToObject(line, "probabilities", derive_probabilities(recipe->arch, store));
    cJSON_AddItemToArray(job->metrics, line);
    job->valid = valid;
}

bool job_derive(Job *job, const Experiment *experiment, const cJSON *probabilities, Error *error) {
    Budget budget = job->recipe.budget;
    Arch derived;
    if (experiment->settings.space.is_lean && !job->recipe.keeps_weights) {
        Arch generous = scale_derive(job_arch(job), probabilities, budget);
        derived = scale_to_budget(&generous, budget, 1);
        arch_free(&generous);
    } else {
        derived = derive_arch(job_arch(job), probabilities, budget);
    }
    arch_free(&job->derived);
    job->derived = derived;
    return cost_of_arch(&job->derived, &job->cost, error);
}

double job_work_left(const Job *job) {
    return job->status == JOB_UNFINISHED ? job->recipe.step_work * (job->steps - job->step) : 0;
}

bool job_awaits_validation(const Job *job) {
    int recorded = 0;
    json_to_int(json_get(json_last(job->metrics), "epoch"), 0, INT_MAX, &recorded);
    return (job->step % job->recipe.steps_per_epoch == 0 || job->step == job->steps) &&
           recorded < divide_up(job->step, job->recipe.steps_per_epoch);
}

static Machine machine_of(const char *text) {
    Machine machine;
    snprintf(machine.text, sizeof machine.text, "%.*s", (int)sizeof machine.text - 1, text);
    return machine;
}

static void note_device(Job *job, const char *name) {
    snprintf(job->device, sizeof job->device, "%.*s", (int)sizeof job->device - 1, name);
}

void job_note_worker(Job *job, const Experiment *experiment, const Device *device) {
    Phrase name = phrase_format("%s", device->backend->variant);
    if (device->backend->is_host)
        phrase_append(&name, ", threads: %d", experiment->threads);
    else if (experiment->settings.tf32)
        phrase_append(&name, ", tf32");
    Machine here = machine_of(name.text);
    bool has_moved = job->step > 0 && !text_equal(job->machine.text, here.text);
    job->machine = has_moved ? machine_of(MACHINE_MIXED) : here;
    note_device(job, device->backend->device);
    job->rank = cluster_get()->launcher ? cluster_get()->rank : -1;
}

cJSON *job_to_json(const Job *job, const Experiment *experiment) {
    cJSON *state = format_new_object();
    cJSON_AddStringToObject(state, "config_hash", experiment->config_hash.text);
    cJSON_AddStringToObject(state, "data_hash", experiment->data_hash.text);
    cJSON_AddStringToObject(state, "phase", job->recipe.phase);
    cJSON_AddNumberToObject(state, "graph", job->recipe.slot);
    cJSON_AddStringToObject(state, "status", status_names[job->status]);
    cJSON_AddNumberToObject(state, "step", job->step);
    cJSON_AddNumberToObject(state, "steps", job->steps);
    cJSON_AddNumberToObject(state, "augment", job->recipe.augment);
    cJSON_AddItemToObject(state, "damping", json_of_float(job->recipe.damping));
    cJSON_AddItemToObject(state, "loss_sum", json_of_float(job->loss_sum));
    cJSON_AddNumberToObject(state, "seconds", round(job->seconds * 1000) / 1000);
    cJSON_AddStringToObject(state, "machine", job->machine.text);
    cJSON_AddStringToObject(state, "device", job->device);
    if (job->rank >= 0)
        cJSON_AddNumberToObject(state, "rank", job->rank);
    arch_to_json(job->recipe.arch, cJSON_AddObjectToObject(state, "arch"));
    if (job->cuts)
        cJSON_AddNumberToObject(state, "cuts", job->cuts);
    if (job->status == JOB_FINISHED || job->cuts)
        arch_to_json(&job->derived, cJSON_AddObjectToObject(state, "derived"));
    if (job->valid.count)
        cJSON_AddItemToObject(state, "valid", score_to_json(job->valid));
    if (!isnan(job->stressed))
        cJSON_AddItemToObject(state, "stressed", json_of_float(job->stressed));
    if (!isnan(job->fit))
        cJSON_AddItemToObject(state, "fit", json_of_float(job->fit));
    cJSON_AddItemReferenceToObject(state, "metrics", job->metrics);
    return state;
}

// True if a saved state has this job's graph, phase and length, and so can continue it.
static bool belongs_to(const Job *job, const Experiment *experiment, const cJSON *state) {
    cJSON *arch = cJSON_CreateObject();
    arch_to_json(job->recipe.arch, arch);
    int number;
    bool same =
        cJSON_Compare(arch, json_get(state, "arch"), true) &&
        text_equal(json_text(json_get(state, "phase")), job->recipe.phase) &&
        json_to_int(json_get(state, "graph"), job->recipe.slot, job->recipe.slot, &number) &&
        json_to_int(json_get(state, "steps"),
                    experiment->settings.time_limit ? 1 : job->recipe.steps, job->recipe.steps,
                    &number);
    cJSON_Delete(arch);
    return same;
}

bool job_take_state(Job *job, const Experiment *experiment, cJSON *state, Error *error) {
    if (!belongs_to(job, experiment, state))
        return FAIL(error, "it was written for another graph");
    int status = text_find(status_names, json_text(json_get(state, "status"))), step;
    int steps = json_get(state, "steps")->valueint;
    Score valid = {0};
    if (status <= JOB_ABSENT || !json_to_int(json_get(state, "step"), 0, steps, &step) ||
        !cJSON_IsArray(json_get(state, "metrics")) ||
        (json_get(state, "valid") && !score_from_json(&valid, json_get(state, "valid"))))
        return FAIL(error, "its state is incomplete");
    if (status == JOB_FINISHED && !valid.count && !job->recipe.includes_valid)
        return FAIL(error, "it lacks its score");
    Arch derived = experiment_empty_arch(experiment);
    int cuts = 0;
    json_to_int(json_get(state, "cuts"), 0, INT_MAX, &cuts);
    if ((status == JOB_FINISHED || cuts) &&
        !(arch_from_json(&derived, json_get(state, "derived"), error) &&
          cost_of_arch(&derived, &job->cost, error))) {
        arch_free(&derived);
        return false;
    }
    arch_free(&job->derived);
    job->derived = derived;
    job->status = status;
    job->steps = steps;
    job->step = step;
    job->cuts = cuts;
    job->valid = valid;
    job->stressed = (float)json_number(state, "stressed");
    job->fit = (float)json_number(state, "fit");
    json_to_int(json_get(state, "augment"), 0, (1 << AUGMENT_COUNT) - 1, &job->recipe.augment);
    job->loss_sum = (float)json_number(state, "loss_sum");
    job->seconds = fmax(0, json_number(state, "seconds"));
    job->machine = machine_of(json_text(json_get(state, "machine")));
    note_device(job, json_text(json_get(state, "device")));
    if (!json_to_int(json_get(state, "rank"), 0, INT_MAX, &job->rank))
        job->rank = -1;
    cJSON_Delete(job->metrics);
    job->metrics = cJSON_DetachItemFromObjectCaseSensitive(state, "metrics");
    return true;
}

static Contents contents_of(const Job *job) {
    if (job->status == JOB_UNFINISHED)
        return CONTENTS_TRAINING;
    return job->status == JOB_FINISHED && job->recipe.keeps_weights ? CONTENTS_VALUES
                                                                    : CONTENTS_NONE;
}

// The previous checkpoint becomes the backup, unless it was damaged. The backup of an ended job is
// a copy of its last checkpoint, which is smaller than the previous one and loses no work.
bool job_save(Job *job, const Experiment *experiment, const Store *store, Error *error) {
    const char *latest = job->checkpoints[SOURCE_LATEST], *backup = job->checkpoints[SOURCE_BACKUP];
    bool has_ended = job->status != JOB_UNFINISHED;
    if (!has_ended && job->source == SOURCE_LATEST && rename(latest, backup) != 0 &&
        errno != ENOENT)
        return FAIL(error, "cannot write %s: %s", backup, strerror(errno));
    cJSON *state = job_to_json(job, experiment);
    bool ok = checkpoint_save(latest, state, store, contents_of(job), error) &&
              (!has_ended || checkpoint_save(backup, state, store, contents_of(job), error));
    cJSON_Delete(state);
    job->source = SOURCE_LATEST;
    return ok;
}

// A checkpoint of another run or a newer format is refused, since training again would overwrite
// it.
static bool check_origin(const cJSON *state, const char *path, const Experiment *experiment,
                         Error *error) {
    if (!format_check(state, path, error))
        return false;
    if (!text_equal(json_text(json_get(state, "config_hash")), experiment->config_hash.text))
        return FAIL(error, "%s was written for another config.yaml; restore that, or remove it",
                    path);
    return text_equal(json_text(json_get(state, "data_hash")), experiment->data_hash.text) ||
           FAIL(error, "the data has changed since %s was written; restore it, or start anew",
                path);
}

bool job_restore(Job *job, const Experiment *experiment, Error *damage, Error *error) {
    *damage = (Error){""};
    for (CheckpointSource source = 0; source < SOURCE_NONE && job->source == SOURCE_NONE;
         source++) {
        const char *path = job->checkpoints[source];
        if (!file_exists(path))
            continue;
        if (access(path, R_OK) != 0 && errno != ENOENT)
            return FAIL(error, "cannot read %s: %s", path, strerror(errno));
        Error cause, earlier = *damage;
        cJSON *state = checkpoint_load_state(path, &cause);
        bool is_foreign = state && !check_origin(state, path, experiment, error);
        if (state && !is_foreign && job_take_state(job, experiment, state, &cause))
            job->source = source;
        cJSON_Delete(state);
        if (is_foreign)
            return false;
        if (job->source == SOURCE_NONE)
            error_set(damage, "%s%s is damaged (%s); ", earlier.message, path, cause.message);
    }
    job->first_step = job->step;
    Error list = *damage;
    if (list.message[0] && job->source == SOURCE_NONE)
        error_set(damage, "%sthat graph starts again", list.message);
    else if (list.message[0])
        error_set(damage, "%susing %s", list.message, job->checkpoints[job->source]);
    return true;
}

bool job_load_store(const Job *job, Store *store, Error *error) {
    return checkpoint_load_store(job->checkpoints[job->source], store, contents_of(job), error);
}

void job_free(Job *job) {
    for (CheckpointSource source = 0; source < SOURCE_NONE; source++)
        free(job->checkpoints[source]);
    cJSON_Delete(job->metrics);
    arch_free(&job->derived);
}
