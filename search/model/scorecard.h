// A model's score on some cases with its details, as `nas eval` and result.json give it.
#pragma once

#include "search/model/evaluate.h"

typedef struct {
    Tally all;
    Tally *groups; // by the reader's group ids
    int group_count;
} Scorecard;

Scorecard scorecard_create(const Task *task, int width);

// The group may be NO_GROUP.
void scorecard_add(Scorecard *card, const float *outputs, Truth truth, int group);

void scorecard_add_split(Scorecard *card, Evaluator *evaluator, const Split *split);

// Adds the task's details and each group's score to an object. The reader names the groups.
void scorecard_write_details(const Scorecard *card, const Reader *reader, cJSON *json);

void scorecard_free(Scorecard *card);
