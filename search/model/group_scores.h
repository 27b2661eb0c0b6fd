// A score for each group of cases.
#pragma once

#include "search/model/evaluate.h"

// A zeroed one is empty.
typedef struct {
    Tally *tallies; // by group; release with free()
    int count;
} GroupScores;

// Does nothing for NO_GROUP.
void group_scores_add(GroupScores *scores, int group, const float *outputs, size_t width,
                      Truth truth);

// By the groups' names, in their order; NULL if there are none.
cJSON *group_scores_to_json(const GroupScores *scores, const Reader *reader);

// The same for one part of a data set.
cJSON *group_scores_of_part(Evaluator *evaluator, const Dataset *dataset, Part part);

void group_scores_free(GroupScores *scores);
