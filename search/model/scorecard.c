#include "search/model/scorecard.h"

#include "search/data/reader/groups.h"

#include <stdlib.h>

Scorecard scorecard_create(const Task *task, int width) {
    Scorecard card = {.all = tally_create(task, width)};
    card.all.keeps_confusion = true;
    return card;
}

void scorecard_add(Scorecard *card, const float *outputs, Truth truth, int group) {
    tally_add(&card->all, outputs, truth);
    if (group == NO_GROUP)
        return;
    while (card->group_count <= group)
        APPEND(card->groups, card->group_count, (Tally){0});
    if (!card->groups[group].task)
        card->groups[group] = tally_create(card->all.task, card->all.width);
    tally_add(&card->groups[group], outputs, truth);
}

void scorecard_add_split(Scorecard *card, Evaluator *evaluator, const Split *split) {
    for (int first = 0; first < split->count; first += evaluator->batch) {
        int size = evaluator_run_batch(evaluator, split, first);
        for (int i = 0; i < size; i++)
            scorecard_add(card, evaluator->outputs + i * evaluator->width,
                          split_truth(split, first + i), split_group(split, first + i));
    }
}

void scorecard_write_details(const Scorecard *card, const Reader *reader, cJSON *json) {
    card->all.task->write_details(&card->all, json);
    if (!card->group_count)
        return;
    cJSON *groups = cJSON_AddObjectToObject(json, "groups");
    int *order = labels_order(&reader->groups);
    for (int i = 0; i < reader->groups.count; i++)
        if (order[i] < card->group_count && card->groups[order[i]].count)
            cJSON_AddItemToObject(groups, group_name(reader, order[i]),
                                  score_to_json(tally_score(&card->groups[order[i]])));
    free(order);
}

void scorecard_free(Scorecard *card) {
    tally_free(&card->all);
    for (int group = 0; group < card->group_count; group++)
        tally_free(&card->groups[group]);
    free(card->groups);
}
