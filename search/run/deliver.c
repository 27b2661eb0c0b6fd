#include "search/run/deliver.h"

#include "base/numbers.h"
#include "search/model/group_scores.h"
#include "search/run/results.h"
#include "search/space/lower.h"

#include <stdlib.h>

bool deliver_load_weights(Store *store, const Experiment *experiment, const Job *job,
                          const Arch *arch, Error *error) {
    Network network;
    bool ok = lower(&network, arch, &experiment->dataset.scaling, LOWER_FUSED, error) &&
              store_create(store, &network.graph, experiment->host, rng_seed(0), error) &&
              job_load_store(job, store, error);
    graph_free(&network.graph);
    return ok;
}

// A final fit that diverged, or had no time, leaves the retrained weights.
bool deliver_encode(const Run *run, const Job *const *members, int count, bool is_final,
                    Bytes *onnx, Error *error) {
    const Arch *archs[MAX_ENSEMBLE];
    Store stores[MAX_ENSEMBLE] = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const Job *fit = &run->jobs[PHASE_FINAL][members[i]->graph];
        archs[i] = &members[i]->derived;
        const Job *job = is_final && fit->status == JOB_FINISHED ? fit : members[i];
        ok = deliver_load_weights(&stores[i], run->experiment, job, archs[i], error);
    }
    ok = ok && model_encode(archs, stores, count, &run->experiment->dataset, onnx, error);
    for (int i = 0; i < count; i++)
        store_free(&stores[i]);
    return ok;
}

// True and predicted values of cases from all over a split, for the report.
static cJSON *examples_of_targets(Evaluator *evaluator, const Split *split) {
    enum { MOST_CASES = 500, MOST_TARGETS = 12 };
    int count = MIN(split->count, MOST_CASES), targets = (int)evaluator->classes;
    const float *cases[MOST_CASES], *truths[MOST_CASES];
    for (int i = 0; i < count; i++) {
        size_t n = (size_t)i * split->count / count;
        cases[i] = split->values[n];
        truths[i] = split->targets[n];
    }
    float *outputs = NEW(float, evaluator->classes *count);
    evaluator_predict(evaluator, cases, count, outputs);
    cJSON *examples = cJSON_CreateArray();
    for (int k = 0; k < MIN(targets, MOST_TARGETS); k++) {
        cJSON *target = cJSON_CreateObject(), *actual = cJSON_AddArrayToObject(target, "true");
        cJSON *predicted = cJSON_AddArrayToObject(target, "predicted");
        for (int i = 0; i < count; i++) {
            cJSON_AddItemToArray(actual, json_of_float(truths[i][k]));
            cJSON_AddItemToArray(predicted, json_of_float(outputs[i * targets + k]));
        }
        cJSON_AddItemToArray(examples, target);
    }
    free(outputs);
    return examples;
}

// Without cases, this checks that the model loads.
static bool score_model(Run *run, Bytes onnx, Part part, Score *score, Error *error) {
    const Experiment *experiment = run->experiment;
    Model model;
    bool ok = model_decode(&model, onnx, error) &&
              model_bind(&model, experiment->backend, 0, experiment->threads, error);
    if (ok && experiment->dataset.splits[part].count) {
        model.evaluator.tally.keeps_confusion = true;
        *score = evaluator_score(&model.evaluator, &experiment->dataset.splits[part]);
        cJSON *details = run->details[part] = cJSON_CreateObject();
        tally_add_details(&model.evaluator.tally, details);
        cJSON_AddItemToObject(details, "groups",
                              group_scores_of_part(&model.evaluator, &experiment->dataset, part));
        if (experiment->dataset.target_count)
            cJSON_AddItemToObject(
                details, "examples",
                examples_of_targets(&model.evaluator, &experiment->dataset.splits[part]));
    }
    model_free(&model);
    return ok && experiment->backend->check(experiment->backend, error);
}

bool deliver_validate(Run *run, Score *valid, Error *error) {
    Bytes onnx = {0};
    bool ok = deliver_encode(run, run->members, 1, false, &onnx, error) &&
              score_model(run, onnx, PART_VALID, valid, error);
    free(onnx.data);
    return ok;
}

// The test score is that of the file which the user gets.
bool deliver_best(Run *run, Error *error) {
    Bytes onnx = {0};
    Score valid;
    bool ok = deliver_validate(run, &valid, error) &&
              deliver_encode(run, run->members, run->member_count, true, &onnx, error) &&
              file_replace(run->folder->best_onnx, onnx.data, onnx.size, error) &&
              results_save_best(run, error) && score_model(run, onnx, PART_TEST, &run->test, error);
    free(onnx.data);
    return ok;
}
