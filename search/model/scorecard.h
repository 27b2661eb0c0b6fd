// A model's score on some cases with its details, as `nas eval` and result.json give it.
#pragma once

#include "search/model/evaluate.h"
#include "search/model/verdict.h"

// Tallies by index. One that has had no case yet is zeroed.
typedef struct {
    Tally *items;
    int count;
} Tallies;

typedef struct {
    const Preprocessing *model;
    Tally all;
    Tallies groups; // by the reader's group ids
    Tallies parts;  // cases or stretches of windows are dealt into these, for the intervals
    bool has_windows;

    // The recordings whose windows all have the same label, each as one case.
    Tally recordings;
    int mixed_recordings; // the others
    Verdict verdict;
    Truth truth; // of the first window of the verdict's recording
    bool is_mixed;
} Scorecard;

// `thresholds` is as for Task.decide.
Scorecard scorecard_create(const Preprocessing *model, const float *thresholds);

// The group may be NO_GROUP, and the recording NO_RECORDING.
void scorecard_add(Scorecard *card, const float *outputs, Truth truth, int group, int recording);

// Without `keeps_groups`, the split's groups are ignored, as they must be if its reader is not the
// one that will name them.
void scorecard_add_split(Scorecard *card, Evaluator *evaluator, const Split *split,
                         bool keeps_groups);

// Once all cases are added, this adds to an object the intervals, the trivial model's score, the
// task's details, and the scores of the recordings and of each group. The reader names the groups.
void scorecard_write_details(Scorecard *card, const Reader *reader, cJSON *json);

// The score's intervals, as intervals_to_json gives them.
cJSON *scorecard_intervals(const Scorecard *card, double widening);

void scorecard_free(Scorecard *card);
