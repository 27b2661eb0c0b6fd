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
    Labels group_names;
    Tallies groups; // by the ids of those names
    Tallies parts;  // cases or stretches of windows are dealt into these, for the intervals
    int overlap;    // the most cases that share a value; 0 if the cases are no windows

    // The recordings whose windows all have the same label, each as one case.
    Tally recordings;
    Tallies recording_parts;
    int mixed_recordings; // the others
    Verdict verdict;
    Truth truth; // of the first window of the verdict's recording
    bool is_mixed;
} Scorecard;

// `thresholds` is as for Task.decide.
Scorecard scorecard_create(const Preprocessing *model, const float *thresholds);

// The group is one of the reader's, or NO_GROUP. The recording may be NO_RECORDING.
void scorecard_add(Scorecard *card, const Reader *reader, const float *outputs, Truth truth,
                   int group, int recording);

void scorecard_add_split(Scorecard *card, Evaluator *evaluator, const Split *split);

// Once all cases are added, this adds to an object the intervals, the trivial model's score, the
// task's details, and the scores of the recordings and of each group.
void scorecard_write_details(Scorecard *card, cJSON *json);

// The score's intervals, as intervals_to_json gives them.
cJSON *scorecard_intervals(const Scorecard *card, double widening);

void scorecard_free(Scorecard *card);
