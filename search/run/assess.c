#include "search/run/assess.h"

#include "base/numbers.h"
#include "search/model/model.h"
#include "search/model/scorecard.h"
#include "search/model/stress.h"
#include "search/run/deliver.h"
#include "search/run/results.h"

#include <stdlib.h>

// Call close_model also after a failure.
static bool open_model(Model *model, const Experiment *experiment, Bytes onnx, Error *error) {
    const Device *device = &experiment->devices[0];
    bool ok = model_decode(model, onnx, error) &&
              model_bind(model, device->backend, 0, experiment->threads, error);
    model->evaluator.feeder.mirrors = device->mirrors;
    return ok;
}

static bool open_jobs(Model *model, const Run *run, const Job *const *jobs, int count,
                      Error *error) {
    Bytes onnx = {0};
    *model = (Model){0};
    bool ok = deliver_encode(run, jobs, count, &onnx, error) &&
              open_model(model, run->experiment, onnx, error);
    free(onnx.data);
    return ok;
}

static bool close_model(Model *model, const Experiment *experiment, bool ok, Error *error) {
    const Backend *backend = experiment->devices[0].backend;
    model_free(model);
    return ok && backend->check(backend, error);
}

static void set_finding(Run *run, const char *key, cJSON *finding) {
    if (!run->findings)
        run->findings = cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(run->findings, key);
    cJSON_AddItemToObject(run->findings, key, finding);
}

// A new set of cases as large as one fold has `folds` times the variance of the estimate itself,
// and the two errors add up.
static void set_expectation(Run *run, const Scorecard *card, int folds) {
    set_finding(run, "expected", scorecard_intervals(card, 1 + folds));
}

static void try_stresses(Run *run, Model *model, const Split *split) {
    cJSON *json = cJSON_CreateObject();
    Tally tally = tally_create(model->preprocessing.task, (int)model->evaluator.width);
    for (Stress stress = 0; stress < STRESS_COUNT; stress++) {
        Score score = stress_score(stress, &model->evaluator, split,
                                   &run->experiment->partition.scaling, &tally);
        if (score.count)
            cJSON_AddItemToObject(json, stresses[stress].name, score_to_json(score));
    }
    tally_free(&tally);
    set_finding(run, "stress", json);
}

// Samples cases evenly from a split, and returns their outputs and true values for the report.
static cJSON *take_examples(const Task *task, Evaluator *evaluator, const Split *split) {
    enum { MAX_CASES = 500 };
    int count = MIN(split->count, MAX_CASES);
    const float *cases[MAX_CASES];
    Truth truths[MAX_CASES];
    for (int i = 0; i < count; i++) {
        int n = (int)((size_t)i * split->count / count);
        cases[i] = split_values(split, n);
        truths[i] = split_truth(split, n);
    }
    float *outputs = memory_new(count, evaluator->width * sizeof(float));
    evaluator_predict(evaluator, cases, count, outputs);
    cJSON *examples = task->examples(outputs, truths, count, (int)evaluator->width);
    free(outputs);
    return examples;
}

static Score score_part(Run *run, Model *model, Part part, const Split *split) {
    const Task *task = model->preprocessing.task;
    cJSON *details = run->details[part] = cJSON_CreateObject();
    Scorecard card = scorecard_create(&model->preprocessing, NULL);
    scorecard_add_split(&card, &model->evaluator, split);
    scorecard_write_details(&card, details);
    if (task->examples)
        cJSON_AddItemToObject(details, "examples", take_examples(task, &model->evaluator, split));
    if (part == PART_VALID)
        set_expectation(run, &card, 1);
    Score score = tally_score(&card.all);
    scorecard_free(&card);
    return score;
}

bool assess_validation(Run *run, Score *valid, Error *error) {
    Model model;
    bool ok = open_jobs(&model, run, run->schedule.members, 1, error);
    if (ok)
        *valid = score_part(run, &model, PART_VALID, &run->experiment->folds.items[0].scored);
    if (ok && model.codings)
        run->valid = *valid;
    return close_model(&model, run->experiment, ok, error);
}

// Finds the members' jobs on a fold. False unless all have finished.
static bool find_jobs(const Schedule *schedule, int fold, const Job **jobs) {
    for (int i = 0; i < schedule->member_count; i++)
        if (!(jobs[i] = schedule_on_fold(schedule, schedule->members[i]->recipe.graph, fold)))
            return false;
    return true;
}

// Scores each case with the average of the members that did not train on it.
static bool cross_validate(Run *run, Error *error) {
    const Experiment *experiment = run->experiment;
    const Cases *source = &experiment->dataset.sources[PART_TRAIN];
    Scorecard card = scorecard_create(&experiment->dataset.preprocessing, NULL);
    bool ok = true;
    int folds = 0;
    for (int fold = 0; ok && fold < experiment->folds.count; fold++) {
        const Split *split = &experiment->folds.items[fold].scored;
        const Job *jobs[MAX_ENSEMBLE];
        if (!find_jobs(&run->schedule, fold, jobs))
            continue;
        Model model;
        ok = open_jobs(&model, run, jobs, run->schedule.member_count, error);
        if (ok)
            scorecard_add_split(&card, &model.evaluator, split);
        ok = close_model(&model, experiment, ok, error);
        folds++;
    }
    if (ok && folds > 1) {
        cJSON *json = score_to_json(tally_score(&card.all));
        cJSON_AddNumberToObject(json, "folds", folds);
        scorecard_write_details(&card, json);
        if (!source->group_ids) // each recording is then spread over the folds
            cJSON_DeleteItemFromObjectCaseSensitive(json, "recordings");
        set_finding(run, "cross_validation", json);
        set_expectation(run, &card, folds);
    }
    scorecard_free(&card);
    return ok;
}

// Without test cases, the stresses are tried on the validation cases, with the members' weights
// from before they trained on those.
static bool stress_members(Run *run, Error *error) {
    Model model;
    bool ok = open_jobs(&model, run, run->schedule.members, run->schedule.member_count, error);
    if (ok)
        try_stresses(run, &model, &run->experiment->folds.items[0].scored);
    return close_model(&model, run->experiment, ok, error);
}

// Without test cases, this only checks that the model loads.
static bool test_model(Run *run, Bytes onnx, const Split *test, Error *error) {
    Model model;
    bool ok = open_model(&model, run->experiment, onnx, error);
    if (ok && test->count) {
        run->test = score_part(run, &model, PART_TEST, test);
        try_stresses(run, &model, test);
    }
    return close_model(&model, run->experiment, ok, error);
}

static bool score_size(const Run *run, Bytes onnx, const Split *split, const char *key, cJSON *json,
                       Error *error) {
    Model model;
    bool ok = open_model(&model, run->experiment, onnx, error);
    if (ok && split->count) {
        Tally tally = tally_create(model.preprocessing.task, (int)model.evaluator.width);
        cJSON_AddItemToObject(json, key,
                              score_to_json(evaluator_score(&model.evaluator, split, &tally)));
        tally_free(&tally);
    }
    return close_model(&model, run->experiment, ok, error);
}

// Training has scored the network in float32, so an int8 one is scored again.
static bool validate_size(const Run *run, const Job *retrained, cJSON *json, Error *error) {
    if (retrained->derived.precision == PRECISION_FLOAT32)
        return cJSON_AddItemToObject(json, "valid", score_to_json(retrained->valid));
    Bytes onnx = {0};
    bool ok = deliver_encode(run, &retrained, 1, &onnx, error) &&
              score_size(run, onnx, &run->experiment->folds.items[0].scored, "valid", json, error);
    free(onnx.data);
    return ok;
}

// Saves a size's model, and adds its graph, cost and scores to the list.
static bool add_size(const Run *run, const Job *retrained, cJSON *sizes, Error *error) {
    const Job *fitted = schedule_fitted(&run->schedule, retrained);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToArray(sizes, json);
    cJSON_AddNumberToObject(json, "graph", retrained->recipe.graph);
    results_add_cost(json, fitted->cost);
    const Split *test = &run->experiment->partition.splits[PART_TEST];
    Bytes onnx = {0};
    char *path = folder_size_model(run->folder, retrained->recipe.graph);
    bool ok = validate_size(run, retrained, json, error) &&
              deliver_encode(run, &fitted, 1, &onnx, error) &&
              file_replace(path, onnx.data, onnx.size, error) &&
              score_size(run, onnx, test, "test", json, error);
    free(path);
    free(onnx.data);
    return ok;
}

static bool list_sizes(Run *run, Error *error) {
    const Schedule *schedule = &run->schedule;
    cJSON *sizes = cJSON_CreateArray();
    set_finding(run, "sizes", sizes);
    bool ok = add_size(run, schedule->members[0], sizes, error);
    for (int graph = 0; ok && graph < schedule->slots; graph++)
        if (schedule_is_smaller_size(schedule, graph) && schedule_retrained(schedule, graph))
            ok = add_size(run, schedule_retrained(schedule, graph), sizes, error);
    return ok;
}

bool assess_model(Run *run, Bytes onnx, Error *error) {
    const Split *test = &run->experiment->partition.splits[PART_TEST];
    Score valid;
    return assess_validation(run, &valid, error) &&
           (run->experiment->folds.count == 1 || cross_validate(run, error)) &&
           (run->experiment->settings.sizes == 1 || list_sizes(run, error)) &&
           (test->count || stress_members(run, error)) && test_model(run, onnx, test, error);
}
