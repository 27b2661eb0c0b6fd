// Scores a network on a split.
#pragma once

#include "nn/plan.h"
#include "search/data/dataset.h"
#include "search/model/feeder.h"
#include "search/task/score.h"

typedef struct {
    Plan *plan;
    int batch;
    size_t classes;
    Feeder feeder;
    Recording *recording;
    float *outputs; // of the last batch
    Tally tally;    // of the last split
} Evaluator;

// The graph's first node is its input, and `output` gives probabilities. Release the evaluator
// also after a failure.
bool evaluator_create(Evaluator *evaluator, const Graph *graph, NodeId output, const Store *store,
                      int batch, int threads, Error *error);

// Writes [count][classes] probabilities for raw cases.
void evaluator_predict(Evaluator *evaluator, const float *const *cases, int count,
                       float *probabilities);

Score evaluator_score(Evaluator *evaluator, const Split *split);

void evaluator_free(Evaluator *evaluator);
