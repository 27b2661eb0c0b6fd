#include "search/run/before_after.h"

#include "search/model/model.h"
#include "search/run/deliver.h"

#include <stdlib.h>

// A case of a class that the model lacks counts as wrong.
static Score score_split(Model *model, const Split *split) {
    Evaluator *evaluator = &model->evaluator;
    Tally tally = tally_create(model->preprocessing.task, (int)evaluator->width);
    for (int first = 0; first < split->count; first += evaluator->batch) {
        int size = evaluator_run_batch(evaluator, split, first);
        for (int i = 0; i < size; i++) {
            Truth truth = split_truth(split, first + i);
            truth.label = truth.label < tally.width ? truth.label : UNKNOWN_CLASS;
            tally_add(&tally, evaluator->outputs + i * evaluator->width, truth);
        }
    }
    Score score = tally_score(&tally);
    tally_free(&tally);
    return score;
}

static bool score_model(const Experiment *experiment, Bytes onnx, const Split *split, Score *score,
                        Error *error) {
    Model model;
    bool ok = model_decode(&model, onnx, error) &&
              model_bind(&model, experiment->host, 0, experiment->threads, error);
    if (ok)
        *score = score_split(&model, split);
    model_free(&model);
    return ok;
}

// The final fit has trained on the validation cases, so this takes the networks from before it.
static bool validate_members(const Run *run, const Split *valid, Score *score, Error *error) {
    Bytes onnx = {0};
    bool ok =
        deliver_encode(run, run->schedule.members, run->schedule.member_count, &onnx, error) &&
        score_model(run->experiment, onnx, valid, score, error);
    free(onnx.data);
    return ok;
}

bool before_after_compare(Run *run, Error *error) {
    const Experiment *experiment = run->experiment;
    const Pretrained *pretrained = experiment->pretrained;
    if (!pretrained)
        return true;
    Part part = run->test.count ? PART_TEST : PART_VALID;
    const Split *split = &experiment->partition.splits[part];
    Score before, after = run->test;
    if (!score_model(experiment, pretrained->onnx, split, &before, error) ||
        (part == PART_VALID && !validate_members(run, split, &after, error)))
        return false;
    cJSON *json = cJSON_AddObjectToObject(run->findings, "tuning");
    cJSON_AddStringToObject(json, "run", pretrained->run.text);
    cJSON_AddStringToObject(json, "part", part_names[part]);
    cJSON_AddItemToObject(json, "before", score_to_json(before));
    cJSON_AddItemToObject(json, "after", score_to_json(after));
    Names outputs = experiment->dataset.outputs;
    cJSON *added = cJSON_AddArrayToObject(json, "new_classes");
    for (int k = preprocessing_outputs(&pretrained->model.preprocessing); k < outputs.count; k++)
        cJSON_AddItemToArray(added, cJSON_CreateString(outputs.items[k]));
    cJSON_AddNumberToObject(json, "rehearsed", pretrained->rehearsal.count);
    if (pretrained->knows_valid) // those cases then say nothing of new ones
        cJSON_DeleteItemFromObjectCaseSensitive(run->findings, "expected");
    return true;
}
