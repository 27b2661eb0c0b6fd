#include "search/run/results.h"

#include "search/experiment/cluster.h"
#include "search/experiment/hardware.h"
#include "search/run/review.h"
#include "search/schedule/effort.h"
#include "search/schedule/schedule.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *const run_status_names[] = {"running", "finished", "failed", NULL};

// Writes metrics.jsonl in job order, so that the file does not depend on which job ran first.
static bool save_metrics(const Run *run, Error *error) {
    Bytes bytes = {0};
    FILE *text = open_memstream(&bytes.data, &bytes.size);
    if (!text)
        return FAIL(error, "not enough memory to write %s", run->folder->metrics);
    for (int i = 0; i < run->schedule.count; i++) {
        const cJSON *epoch;
        cJSON_ArrayForEach(epoch, run->schedule.jobs[i].metrics) {
            char *line = cJSON_PrintUnformatted(epoch);
            if (fprintf(text, "%s\n", line) < 0)
                memory_exhausted();
            free(line);
        }
    }
    fclose(text);
    bool ok = file_replace(run->folder->metrics, bytes.data, bytes.size, error);
    free(bytes.data);
    return ok;
}

void results_add_cost(cJSON *json, Cost cost) {
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        cJSON_AddNumberToObject(json, resource_names[resource], cost.of[resource]);
}

static const char *graph_status(const Job *last) {
    if (last->status == JOB_FINISHED)
        return last->recipe.keeps_weights ? "retrained" : "searched";
    return last->status == JOB_FAILED    ? "failed"
           : last->status == JOB_SKIPPED ? "skipped"
                                         : "unfinished";
}

// True for the jobs that get a validation score. Only those appear in a graph's entry.
static bool ranks(const Job *job) {
    return !job->recipe.includes_valid;
}

static bool is_not_skipped(const Job *job) {
    return ranks(job) && job->status != JOB_SKIPPED;
}

static bool has_begun(const Job *job) {
    return ranks(job) && job->step > 0;
}

static bool has_finished(const Job *job) {
    return ranks(job) && job->status == JOB_FINISHED;
}

static bool has_begun_search(const Job *job) {
    return job->recipe.searches && has_begun(job);
}

static bool has_finished_search(const Job *job) {
    return job->recipe.searches && has_finished(job);
}

static cJSON *graph_to_json(const Run *run, int graph) {
    const Schedule *schedule = &run->schedule;
    const Job *last = schedule_latest(schedule, graph, is_not_skipped) ?: schedule_latest(schedule, graph, ranks) ?: &(Job){0};
    const Job *begun = schedule_latest(schedule, graph, has_begun);
    const Job *derived = schedule_latest(schedule, graph, has_finished);
    const Job *searched = schedule_latest(schedule, graph, has_finished_search);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "id", graph);
    cJSON_AddStringToObject(json, "status", graph_status(last));
    if (begun && begun->rank >= 0)
        cJSON_AddNumberToObject(json, "rank", begun->rank);
    if (last->status == JOB_FAILED) {
        Phrase cause = phrase_format("diverged in %s at step %d", last->recipe.phase, last->step);
        cJSON_AddStringToObject(json, "error", cause.text);
    }
    if (last->status == JOB_FINISHED)
        cJSON_AddItemToObject(json, "valid", score_to_json(last->valid));
    if (searched)
        cJSON_AddItemToObject(json, "search_valid", score_to_json(searched->valid));
    if (derived)
        results_add_cost(json, derived->cost);
    if (schedule_retrained(schedule, graph))
        cJSON_AddBoolToObject(json, "front", schedule_is_on_front(&run->schedule, graph));
    const Job *searching = schedule_latest(schedule, graph, has_begun_search);
    const cJSON *probabilities = searching ? job_probabilities(searching) : NULL;
    cJSON_AddItemToObject(json, "probabilities",
                          probabilities ? cJSON_Duplicate(probabilities, true)
                                        : cJSON_CreateObject());
    return json;
}

static void add_copies(cJSON *into, const cJSON *from) {
    const cJSON *item;
    cJSON_ArrayForEach(item, from) {
        cJSON_AddItemToObject(into, item->string, cJSON_Duplicate(item, true));
    }
}

cJSON *results_score_json(const Run *run, Part part, Score score) {
    cJSON *json = score_to_json(score);
    add_copies(json, run->details[part]);
    return json;
}

static void add_budget(cJSON *json, Budget budget) {
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (budget.of[resource] > 0)
            cJSON_AddNumberToObject(json, resource_names[resource], budget.of[resource]);
}

static void add_sentences(cJSON *json, const Warnings *sentences) {
    for (int i = 0; i < sentences->count; i++)
        cJSON_AddItemToArray(json, cJSON_CreateString(sentences->items[i]));
}

// Lists the views that any network of the model reads, each once.
static cJSON *views_of_model(const Schedule *schedule) {
    unsigned set = 0;
    for (int i = 0; i < schedule->member_count; i++)
        set |= arch_features(&schedule->members[i]->derived);
    cJSON *names = cJSON_CreateArray();
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (set & 1U << feature)
            cJSON_AddItemToArray(names, cJSON_CreateString(feature_names[feature]));
    return names;
}

cJSON *results_outcome_json(const Run *run) {
    const Settings *settings = &run->experiment->settings;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "graph", run->schedule.members[0]->recipe.graph);
    cJSON *members = cJSON_AddArrayToObject(json, "ensemble");
    for (int i = 0; i < run->schedule.member_count; i++)
        cJSON_AddItemToArray(members, cJSON_CreateNumber(run->schedule.members[i]->recipe.graph));
    cJSON_AddItemToObject(json, "augment", augment_to_json(schedule_model_augment(&run->schedule)));
    cJSON_AddItemToObject(json, "views", views_of_model(&run->schedule));
    cJSON_AddStringToObject(json, "precision", precision_names[settings->space.precision]);
    results_add_cost(json, run->schedule.cost);
    cJSON_AddNumberToObject(json, "code", run->schedule.cost.code);
    add_budget(cJSON_AddObjectToObject(json, "budget"), settings->budget);
    cJSON_AddStringToObject(json, "metric", metric_names[settings->metric]);
    cJSON_AddItemToObject(
        json, "valid",
        results_score_json(run, PART_VALID,
                           run->valid.count ? run->valid : run->schedule.members[0]->valid));
    if (run->test.count)
        cJSON_AddItemToObject(json, "test", results_score_json(run, PART_TEST, run->test));
    add_copies(json, run->findings);
    Warnings cuts = {0};
    review_cuts(run, &cuts);
    add_sentences(cJSON_AddArrayToObject(json, "cuts"), &cuts);
    warnings_free(&cuts);
    return json;
}

cJSON *results_warnings_json(const Run *run, const cJSON *outcome) {
    Warnings of_model = {0};
    if (run->status == RUN_FINISHED)
        review_model(run, outcome, &of_model);
    cJSON *json = cJSON_CreateArray();
    add_sentences(json, &of_model);
    add_sentences(json, run->earlier_warnings.count ? &run->earlier_warnings
                                                    : &run->experiment->warnings);
    warnings_free(&of_model);
    return json;
}

static void add_seconds(cJSON *json, const char *key, double seconds) {
    cJSON_AddNumberToObject(json, key, round(seconds * 1000) / 1000);
}

bool results_save_progress(const Run *run, const Error *failure, Error *error) {
    const Experiment *experiment = run->experiment;
    if (!save_metrics(run, error))
        return false;
    cJSON *json = format_new_object();
    cJSON_AddStringToObject(json, "status", run_status_names[run->status]);
    if (failure)
        cJSON_AddStringToObject(json, "error", failure->message);
    add_seconds(json, "seconds", run->seconds);
    cJSON *phase_seconds = cJSON_AddObjectToObject(json, "phase_seconds");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (!phases[phase].is_optional || effort_jobs(experiment, phase))
            add_seconds(phase_seconds, phases[phase].name, run->phase_seconds[phase]);
    cJSON_AddStringToObject(json, "device", experiment_name_devices(experiment).text);
    cJSON_AddNumberToObject(json, "threads", experiment->threads);
    cJSON_AddNumberToObject(json, "ranks", cluster_get()->size);
    cJSON_AddBoolToObject(json, "repeatable", run->is_repeatable);
    cJSON_AddItemToObject(
        json, "hashes",
        hashes_to_json(run->folder, experiment->config_hash, run->status == RUN_FINISHED));
    cJSON *outcome = run->status == RUN_FINISHED ? results_outcome_json(run) : cJSON_CreateNull();
    cJSON_AddItemToObject(json, "warnings", results_warnings_json(run, outcome));
    cJSON_AddItemToObject(json, "best", outcome);
    cJSON *graphs = cJSON_AddArrayToObject(json, "graphs");
    for (int graph = 0; graph < run->schedule.slots; graph++)
        if (schedule_is_smaller_size(&run->schedule, graph)
                ? schedule_latest(&run->schedule, graph, ranks) != NULL
                : experiment->graphs[graph].cell_count > 0)
            cJSON_AddItemToArray(graphs, graph_to_json(run, graph));
    bool ok = json_save(run->folder->result, json, error);
    cJSON_Delete(json);
    return ok;
}

cJSON *results_best_json(const Run *run) {
    const Dataset *dataset = &run->experiment->dataset;
    cJSON *json = format_new_object();
    cJSON_AddItemToObject(json, dataset->task->outputs_noun,
                          preprocessing_outputs_to_json(&dataset->preprocessing));
    cJSON *networks = cJSON_AddArrayToObject(json, "networks");
    for (int i = 0; i < run->schedule.member_count; i++) {
        const Job *member = schedule_fitted(&run->schedule, run->schedule.members[i]);
        cJSON *network = cJSON_CreateObject();
        cJSON_AddItemToArray(networks, network);
        cJSON_AddNumberToObject(network, "graph", member->recipe.graph);
        results_add_cost(network, member->cost);
        arch_to_json(&member->derived, network);
    }
    return json;
}

bool results_save_best(const Run *run, Error *error) {
    cJSON *json = results_best_json(run);
    bool ok = json_save(run->folder->best_json, json, error);
    cJSON_Delete(json);
    return ok;
}

static double seconds_at(const cJSON *json, const char *key) {
    return fmax(0, json_number(json, key)); // NaN, if it is absent, gives 0
}

void results_restore(Run *run) {
    Error ignored;
    cJSON *json = format_load(run->folder->result, &ignored);
    run->seconds = seconds_at(json, "seconds");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        run->phase_seconds[phase] = seconds_at(json_get(json, "phase_seconds"), phases[phase].name);
    const cJSON *warnings =
                    cJSON_IsNull(json_get(json, "best")) ? json_get(json, "warnings") : NULL,
                *warning;
    cJSON_ArrayForEach(warning, warnings) {
        warnings_add(&run->earlier_warnings, "%s", json_text(warning));
    }
    cJSON_Delete(json);
}
