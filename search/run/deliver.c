#include "search/run/deliver.h"

#include "base/numbers.h"
#include "search/model/model.h"
#include "search/model/scorecard.h"
#include "search/run/results.h"
#include "search/space/lower.h"

#include <stdlib.h>

bool deliver_load_weights(Store *store, const Experiment *experiment, const Job *job,
                          const Arch *arch, Error *error) {
    Network network;
    bool ok = lower(&network, arch, &experiment->partition.scaling, LOWER_FUSED, error) &&
              store_create(store, &network.graph, experiment->host, rng_seed(0), error) &&
              job_load_store(job, store, error);
    graph_free(&network.graph);
    return ok;
}

bool deliver_encode(const Run *run, const Job *const *members, int count, bool is_final,
                    Bytes *onnx, Error *error) {
    const Arch *archs[MAX_ENSEMBLE];
    Store stores[MAX_ENSEMBLE] = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        archs[i] = &members[i]->derived;
        const Job *job = is_final ? schedule_fitted(&run->schedule, members[i]) : members[i];
        ok = deliver_load_weights(&stores[i], run->experiment, job, archs[i], error);
    }
    ok = ok &&
         model_encode(archs, stores, count, &run->experiment->dataset.preprocessing, onnx, error);
    for (int i = 0; i < count; i++)
        store_free(&stores[i]);
    return ok;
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

static Score score_split(Model *model, const Split *split, cJSON *details) {
    const Task *task = model->preprocessing.task;
    Scorecard card = scorecard_create(task, (int)model->evaluator.width);
    scorecard_add_split(&card, &model->evaluator, split);
    scorecard_write_details(&card, &split->cases->reader, details);
    if (task->examples)
        cJSON_AddItemToObject(details, "examples", take_examples(task, &model->evaluator, split));
    Score score = tally_score(&card.all);
    scorecard_free(&card);
    return score;
}

// Loads the model and scores one part. If that has no cases, this only checks that the model loads.
static bool score_model(Run *run, Bytes onnx, Part part, Score *score, Error *error) {
    const Experiment *experiment = run->experiment;
    const Device *device = &experiment->devices[0];
    const Split *split = &experiment->partition.splits[part];
    Model model;
    bool ok = model_decode(&model, onnx, error) &&
              model_bind(&model, device->backend, 0, experiment->threads, error);
    if (ok && split->count) {
        model.evaluator.feeder.mirrors = device->mirrors;
        run->details[part] = cJSON_CreateObject();
        *score = score_split(&model, split, run->details[part]);
    }
    model_free(&model);
    return ok && device->backend->check(device->backend, error);
}

bool deliver_validate(Run *run, Score *valid, Error *error) {
    Bytes onnx = {0};
    bool ok = deliver_encode(run, run->schedule.members, 1, false, &onnx, error) &&
              score_model(run, onnx, PART_VALID, valid, error);
    free(onnx.data);
    return ok;
}

// The test score is that of the file which the user gets.
bool deliver_best(Run *run, Error *error) {
    Bytes onnx = {0};
    Score valid;
    bool ok = deliver_validate(run, &valid, error) &&
              deliver_encode(run, run->schedule.members, run->schedule.member_count, true, &onnx,
                             error) &&
              file_replace(run->folder->best_onnx, onnx.data, onnx.size, error) &&
              results_save_best(run, error) && score_model(run, onnx, PART_TEST, &run->test, error);
    free(onnx.data);
    return ok;
}
