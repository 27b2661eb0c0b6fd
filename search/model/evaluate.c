#include "search/model/evaluate.h"

#include "base/numbers.h"
#include "search/firmware/run.h"

#include <stdlib.h>

int evaluator_cached_batch(const Graph *graph, int most) {
    enum { MANY_COPIES = 100, CACHED_VALUES = 1 << 19, FEWEST_CASES = 2 };
    size_t largest = 1;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (op_info(node->op) && node->shape.dims[0] == 1)
            largest = MAX(largest, shape_count(node->shape));
    bool has_copies = largest > MANY_COPIES * shape_count(graph_shape(graph, 0));
    return has_copies ? MIN(most, MAX((int)(CACHED_VALUES / largest), FEWEST_CASES)) : most;
}

static bool allocate_batch(Evaluator *evaluator, Error *error) {
    evaluator->cases = calloc(evaluator->batch, sizeof(const float *));
    evaluator->outputs = calloc(evaluator->batch, evaluator->width * sizeof(float));
    return (evaluator->cases && evaluator->outputs) ||
           FAIL(error, "not enough memory for a batch of %d", evaluator->batch);
}

bool evaluator_create(Evaluator *evaluator, const Graph *graph, NodeId output, const Store *store,
                      int batch, int threads, Error *error) {
    PlanOptions options = {
        .output = output, .batch = batch, .mode = MODE_EVALUATE, .threads = threads};
    *evaluator = (Evaluator){.plan = plan_create(graph, store, options, error),
                             .batch = batch,
                             .width = shape_count_from(graph_shape(graph, output), 1)};
    if (!evaluator->plan)
        return false;
    if (!plan_input(evaluator->plan, 0))
        return FAIL(error, "the network's output does not depend on its input");
    return allocate_batch(evaluator, error) &&
           feeder_create(&evaluator->feeder, store->backend, batch,
                         shape_tail(graph_shape(graph, 0), 1), 0, NULL, error);
}

bool evaluator_create_int8(Evaluator *evaluator, const Graph *graph, const Coding *codings,
                           int batch, int threads, Error *error) {
    *evaluator = (Evaluator){.batch = batch, .threads = MIN(threads, batch)};
    if (!routine_compile(&evaluator->routine, graph, codings, error))
        return false;
    evaluator->width = evaluator->routine.output_size;
    evaluator->workspaces =
        calloc(evaluator->routine.workspace + 1, evaluator->threads * sizeof(float));
    return (evaluator->workspaces || FAIL(error, "not enough memory for the model's workspace")) &&
           allocate_batch(evaluator, error);
}

static void compute(void *argument) {
    Evaluator *evaluator = argument;
    feeder_gather(&evaluator->feeder, plan_input(evaluator->plan, 0), NULL);
    plan_forward(evaluator->plan, NULL);
}

// Runs the first `count` of the evaluator's cases, into its outputs.
static void run_picked(Evaluator *evaluator, int count) {
    if (!evaluator->plan) {
        routine_run(&evaluator->routine, evaluator->cases, count, evaluator->outputs,
                    evaluator->workspaces, MIN(evaluator->threads, count));
        return;
    }
    Feeder *feeder = &evaluator->feeder;
    const Backend *backend = feeder->memory.backend;
    for (int place = 0; place < count; place++)
        feeder_pick(feeder, place, evaluator->cases[place]);
    for (int place = count; place < evaluator->batch; place++) // a plan takes only full batches
        feeder->picks[place] = feeder->picks[count - 1];
    feeder_send(feeder);
    backend->repeat(backend, &evaluator->recording, compute, evaluator);
    backend->download(backend, evaluator->outputs, plan_output(evaluator->plan),
                      count * evaluator->width * sizeof(float));
}

void evaluator_predict(Evaluator *evaluator, const float *const *cases, int count, float *outputs) {
    for (int first = 0; first < count; first += evaluator->batch) {
        int size = MIN(evaluator->batch, count - first);
        memcpy(evaluator->cases, cases + first, size * sizeof(const float *));
        run_picked(evaluator, size);
        memcpy(outputs + first * evaluator->width, evaluator->outputs,
               size * evaluator->width * sizeof(float));
    }
}

int evaluator_run_batch(Evaluator *evaluator, const Split *split, int first) {
    int size = MIN(evaluator->batch, split->count - first);
    for (int place = 0; place < size; place++)
        evaluator->cases[place] = split_values(split, first + place);
    run_picked(evaluator, size);
    return size;
}

Score evaluator_score(Evaluator *evaluator, const Split *split, Tally *tally) {
    tally_clear(tally);
    for (int first = 0; first < split->count; first += evaluator->batch) {
        int size = evaluator_run_batch(evaluator, split, first);
        for (int i = 0; i < size; i++)
            tally_add(tally, evaluator->outputs + i * evaluator->width,
                      split_truth(split, first + i));
    }
    return tally_score(tally);
}

void evaluator_free(Evaluator *evaluator) {
    const Backend *backend = evaluator->feeder.memory.backend;
    if (backend)
        backend->forget(backend, evaluator->recording);
    feeder_free(&evaluator->feeder);
    plan_free(evaluator->plan);
    routine_free(&evaluator->routine);
    free(evaluator->workspaces);
    free(evaluator->cases);
    free(evaluator->outputs);
}
