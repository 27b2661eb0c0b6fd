#include "search/model/predict.h"

#include "search/data/formats/formats.h"
#include "search/data/novelty.h"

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
        ok = queue->sink(queue->state, reader, &queue->waiting[i], error);
    drop_waiting(queue);
    return ok;
}

static bool enqueue(void *state, const Reader *reader, const Case *item, Error *error) {
    Queue *queue = state;
    const Labels *classes = &queue->model->preprocessing.classes;
    size_t length = shape_count(queue->model->preprocessing.shape), place = queue->count++;
    size_t width = queue->model->evaluator.width;
    queue->cases[place] = queue->values + place * length;
    if (item->values) {
        memcpy(queue->values + place * length, item->values, length * sizeof(float));
        novelty_add(&queue->novelty, item->values, item->targets, item->time_step,
                    place_origin(reader, item));
    }
    Truth truth = {UNKNOWN_CLASS};
    if (item->label != NO_LABEL)
        truth.label = labels_find(classes, reader->labels.names[item->label]);
    if (item->targets)
        truth.targets =
            memcpy(queue->targets + place * width, item->targets, width * sizeof(float));
    queue->waiting[place] =
        (Prediction){.path = reader->file->group,
                     .row = item->row,
                     .id = item->id ? text_format("%s", item->id) : NULL,
                     .group = item->group,
                     .recording = item->recording,
                     .truth = truth,
                     .outputs = item->values ? queue->outputs + place * width : NULL};
    return queue->count < queue->model->evaluator.batch || flush(queue, reader, error);
}

bool predict_files(Model *model, Reader *reader, Request request, PredictionSink *sink, void *state,
                   Error *error) {
    size_t batch = model->evaluator.batch;
    Queue queue = {.model = model,
                   .sink = sink,
                   .state = state,
                   .values = calloc(batch, shape_count(model->preprocessing.shape) * sizeof(float)),
                   .outputs = NEW(float, batch * model->evaluator.width),
                   .targets = NEW(float, batch * model->evaluator.width)};
    queue.novelty = novelty_create(&model->preprocessing);
    request.model = &model->preprocessing;
    request.sink = enqueue;
    request.state = &queue;
    *reader = (Reader){0};
    bool ok = (queue.values || FAIL(error, "not enough memory for a batch of %zu", batch)) &&
              reader_run(reader, &request, error) && flush(&queue, reader, error);
    if (ok) {
        totals_warn(&reader->totals, &reader->warnings);
        novelty_warn(&queue.novelty, reader, &reader->warnings);
    }
    novelty_free(&queue.novelty);
    drop_waiting(&queue);
    free(queue.values);
    free(queue.outputs);
    free(queue.targets);
    return ok;
}
