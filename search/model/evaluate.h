// Runs a network on cases, a batch at a time, and scores it.
#pragma once

#include "search/data/split.h"
#include "search/firmware/routine.h"
#include "search/model/feeder.h"

typedef struct {
    int batch;
    size_t width;        // the outputs for one case
    const float **cases; // [batch], the last batch
    float *outputs;      // [batch][width], from the last batch

    // A float32 network runs on the engine.
    Plan *plan;
    Feeder feeder;
    Recording *recording;

    // An int8 model runs as its C export does.
    Routine routine;
    float *workspaces;
    int threads;
} Evaluator;

// Returns `most`, or fewer for a graph that makes so many copies of its input that such a batch
// would not stay in a processor's cache.
int evaluator_cached_batch(const Graph *graph, int most);

// The graph's first node is its input. Release the evaluator also after a failure.
bool evaluator_create(Evaluator *evaluator, const Graph *graph, NodeId output, const Store *store,
                      int batch, int threads, Error *error);

// The graph must outlive the evaluator. Release that also after a failure.
bool evaluator_create_int8(Evaluator *evaluator, const Graph *graph, const Coding *codings,
                           int batch, int threads, Error *error);

// Writes the outputs [count][width] for raw cases.
void evaluator_predict(Evaluator *evaluator, const float *const *cases, int count, float *outputs);

// Fills `outputs` for the batch of a split's cases that begins at `first`, and gives their number.
int evaluator_run_batch(Evaluator *evaluator, const Split *split, int first);

// Clears the tally, and adds all the cases of a split to it.
Score evaluator_score(Evaluator *evaluator, const Split *split, Tally *tally);

void evaluator_free(Evaluator *evaluator);
