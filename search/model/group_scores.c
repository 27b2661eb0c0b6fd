#include "search/model/group_scores.h"

#include "base/numbers.h"
#include "search/data/reader/groups.h"

#include <stdlib.h>

void group_scores_add(GroupScores *scores, int group, const float *outputs, size_t width,
                      Truth truth) {
    while (scores->count <= group)
        APPEND(scores->tallies, scores->count, (Tally){0});
    if (group > NO_GROUP)
        tally_add_case(&scores->tallies[group], outputs, width, truth);
}

cJSON *group_scores_to_json(const GroupScores *scores, const Reader *reader) {
    cJSON *json = scores->count ? cJSON_CreateObject() : NULL;
    int *order = labels_order(&reader->groups);
    for (int i = 0; json && i < reader->groups.count; i++)
        if (order[i] < scores->count && scores->tallies[order[i]].count)
            cJSON_AddItemToObject(json, group_name(reader, order[i]),
                                  score_to_json(tally_score(scores->tallies[order[i]])));
    free(order);
    return json;
}

cJSON *group_scores_of_part(Evaluator *evaluator, const Dataset *dataset, Part part) {
    const Split *split = &dataset->splits[part];
    const Cases *origin = dataset_origin(dataset, part);
    GroupScores scores = {0};
    float *probabilities = NEW(float, evaluator->batch * evaluator->classes);
    for (int first = 0; origin->group_ids && first < split->count; first += evaluator->batch) {
        int count = MIN(evaluator->batch, split->count - first);
        evaluator_predict(evaluator, split->values + first, count, probabilities);
        for (int i = 0; i < count; i++)
            group_scores_add(&scores, origin->group_ids[dataset_place(dataset, part, first + i)],
                             probabilities + i * evaluator->classes, evaluator->classes,
                             truth_of(split, first + i));
    }
    cJSON *json = group_scores_to_json(&scores, &origin->reader);
    group_scores_free(&scores);
    free(probabilities);
    return json;
}

void group_scores_free(GroupScores *scores) {
    for (int group = 0; group < scores->count; group++)
        tally_free(&scores->tallies[group]);
    free(scores->tallies);
}
