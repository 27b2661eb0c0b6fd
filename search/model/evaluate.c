#include "search/model/evaluate.h"

#include "base/numbers.h"

#include <stdlib.h>

bool evaluator_create(Evaluator *evaluator, const Graph *graph, NodeId output, const Store *store,
                      int batch, int threads, Error *error) {
    PlanOptions options = {
        .output = output, .batch = batch, .mode = MODE_EVALUATE, .threads = threads};
    *evaluator = (Evaluator){.plan = plan_create(graph, store, options, error),
                             .batch = batch,
                             .classes = shape_count_from(graph_shape(graph, output), 1)};
    if (!evaluator->plan)
        return false;
    if (!plan_input(evaluator->plan, 0))
        return FAIL(error, "the network's output does not depend on its input");
    tally_reserve(&evaluator->tally, evaluator->classes);
    evaluator->outputs = calloc(batch, evaluator->classes * sizeof(float));
    if (!evaluator->outputs)
        return FAIL(error, "not enough memory for a batch of %d", batch);
    return feeder_create(&evaluator->feeder, store->backend, batch,
                         shape_tail(graph_shape(graph, 0), 1), 0, NULL, error);
}

static void compute(void *argument) {
    Evaluator *evaluator = argument;
    feeder_gather(&evaluator->feeder, plan_input(evaluator->plan, 0), NULL);
    plan_forward(evaluator->plan, NULL);
}

// Fills `outputs` for the batch that begins at `first`, and returns its number of cases. A short
// batch is padded with its last case.
static int run_batch(Evaluator *evaluator, const Split *split, int first) {
    const Backend *backend = evaluator->feeder.memory.backend;
    int count = MIN(evaluator->batch, split->count - first);
    for (int place = 0; place < evaluator->batch; place++)
        feeder_pick(&evaluator->feeder, place, split, first + MIN(place, count - 1));
    feeder_send(&evaluator->feeder);
    backend->repeat(backend, &evaluator->recording, compute, evaluator);
    backend->download(backend, evaluator->outputs, plan_output(evaluator->plan),
                      count * evaluator->classes * sizeof(float));
    return count;
}

void evaluator_predict(Evaluator *evaluator, const float *const *cases, int count,
                       float *probabilities) {
    Split split = {count, (const float **)cases};
    for (int first = 0; first < count; first += evaluator->batch) {
        size_t done = run_batch(evaluator, &split, first);
        memcpy(probabilities + first * evaluator->classes, evaluator->outputs,
               done * evaluator->classes * sizeof(float));
    }
}

Score evaluator_score(Evaluator *evaluator, const Split *split) {
    tally_clear(&evaluator->tally);
    for (int first = 0; first < split->count; first += evaluator->batch) {
        int count = run_batch(evaluator, split, first);
        for (int i = 0; i < count; i++)
            tally_add_case(&evaluator->tally, evaluator->outputs + i * evaluator->classes,
                           evaluator->classes, truth_of(split, first + i));
    }
    return tally_score(evaluator->tally);
}

void evaluator_free(Evaluator *evaluator) {
    const Backend *backend = evaluator->feeder.memory.backend;
    if (backend)
        backend->forget(backend, evaluator->recording);
    feeder_free(&evaluator->feeder);
    plan_free(evaluator->plan);
    free(evaluator->outputs);
    tally_free(&evaluator->tally);
}
