#include "search/model/predict.h"

#include "search/data/formats/formats.h"
#include "search/data/novelty.h"
#include "search/model/smoother.h"

#include <stdlib.h>

typedef struct {
    Model *model;
    PredictionSink *sink;
    void *state;
    int count; // the number of cases waiting for a full batch
    Prediction waiting[MODEL_BATCH];
    const float *cases[MODEL_BATCH];
    float *values, *outputs, *targets; // for a batch
    Novelty novelty;
    Smoother smoother; // if the rows get the predictions
} Queue;

static void drop_waiting(Queue *queue) {
    for (int i = 0; i < queue->count; i++)
        free((char *)queue->waiting[i].id);
    queue->count = 0;
}

static bool flush(Queue *queue, const Reader *reader, Error *error) {
    evaluator_predict(&queue->model->evaluator, queue->cases, queue->count, queue->outputs);
    bool ok = true;
    for (int i = 0; ok && i < queue->count; i++)
        ok = reader->request.row_sink
                 ? smoother_add(&queue->smoother, queue->waiting[i].outputs, error)
                 : queue->sink(queue->state, reader, &queue->waiting[i], error);
    drop_waiting(queue);
    return ok;
}

// It borrows the case's id and targets, and has no outputs yet.
static Prediction prediction_for(const Model *model, const Reader *reader, const Case *item) {
    Truth truth = {UNKNOWN_CLASS, item->targets};
    if (item->label != NO_LABEL)
        truth.label = labels_find(&model->preprocessing.classes, reader->labels.names[item->label]);
    return (Prediction){.path = reader->file->group,
                        .row = item->row,
                        .id = item->id,
                        .group = item->group,
                        .recording = item->recording,
                        .truth = truth,
                        .has_label = item->label != NO_LABEL || item->targets};
}

static bool enqueue(void *state, const Reader *reader, const Case *item, Error *error) {
    Queue *queue = state;
    if (reader->request.row_sink && item->values && item->recording == NO_RECORDING)
        return FAIL(error, "--per-step needs the rows of a log, and this holds finished cases");
    size_t length = shape_count(queue->model->preprocessing.shape), place = queue->count++;
    size_t width = queue->model->evaluator.width;
    Prediction *waiting = &queue->waiting[place];
    *waiting = prediction_for(queue->model, reader, item);
    waiting->id = item->id ? text_format("%s", item->id) : NULL;
    queue->cases[place] = queue->values + place * length;
    if (item->values) {
        memcpy(queue->values + place * length, item->values, length * sizeof(float));
        novelty_add(&queue->novelty, item->values, item->targets, item->time_step,
                    place_origin(reader, item));
        waiting->outputs = queue->outputs + place * width;
    }
    if (item->targets)
        waiting->truth.targets =
            memcpy(queue->targets + place * width, item->targets, width * sizeof(float));
    return queue->count < queue->model->evaluator.batch || flush(queue, reader, error);
}

static bool answer_row(void *state, const Reader *reader, const Case *row, WindowRange nearest,
                       Error *error) {
    Queue *queue = state;
    if (queue->count && !flush(queue, reader, error))
        return false;
    Prediction prediction = prediction_for(queue->model, reader, row);
    prediction.outputs = smoother_mean(&queue->smoother, nearest);
    return queue->sink(queue->state, reader, &prediction, error);
}

bool predict_files(Model *model, Reader *reader, Request request, PredictionSink *sink, void *state,
                   Error *error) {
    size_t batch = model->evaluator.batch;
    Queue queue = {.model = model,
                   .sink = sink,
                   .state = state,
                   .values = calloc(batch, shape_count(model->preprocessing.shape) * sizeof(float)),
                   .outputs = NEW(float, batch * model->evaluator.width),
                   .targets = NEW(float, batch * model->evaluator.width),
                   .smoother = {.width = (int)model->evaluator.width}};
    queue.novelty = novelty_create(&model->preprocessing);
    request.model = &model->preprocessing;
    request.sink = enqueue;
    request.row_sink = request.smoothing ? answer_row : NULL;
    request.state = &queue;
    *reader = (Reader){0};
    bool ok = (queue.values || FAIL(error, "not enough memory for a batch of %zu", batch)) &&
              reader_run(reader, &request, error) && flush(&queue, reader, error);
    if (ok) {
        totals_warn(&reader->totals, &reader->warnings);
        novelty_warn(&queue.novelty, reader, &reader->warnings);
    }
    smoother_free(&queue.smoother);
    novelty_free(&queue.novelty);
    drop_waiting(&queue);
    free(queue.values);
    free(queue.outputs);
    free(queue.targets);
    return ok;
}
