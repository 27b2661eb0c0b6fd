#include "search/model/model.h"

#include "base/numbers.h"
#include "nn/onnx/onnx.h"
#include "search/space/export.h"

#include <stdlib.h>

enum { BATCH_VALUES = 1 << 19 }; // large cases come in smaller batches

bool model_encode(const Arch *const *archs, const Store *stores, int count,
                  const Preprocessing *preprocessing, Bytes *onnx, Error *error) {
    cJSON *outputs = preprocessing_outputs_to_json(preprocessing);
    cJSON *reading = preprocessing_to_json(preprocessing);
    char *outputs_text = cJSON_PrintUnformatted(outputs);
    char *reading_text = cJSON_PrintUnformatted(reading);
    Metadata metadata[] = {{preprocessing->task->outputs_noun, outputs_text},
                           {"preprocessing", reading_text}};
    OnnxModel model = {.metadata = metadata, .metadata_count = COUNT_OF(metadata)};
    bool ok = export_graph(&model.graph, archs, stores, count, error) &&
              onnx_encode(&model, preprocessing->task->output_name, onnx, error);
    graph_free(&model.graph);
    free(outputs_text);
    free(reading_text);
    cJSON_Delete(outputs);
    cJSON_Delete(reading);
    return ok;
}

// Parses the model's metadata into an object, keeping the entries that hold JSON.
static cJSON *parse_metadata(const OnnxModel *onnx) {
    cJSON *json = cJSON_CreateObject();
    for (int i = 0; i < onnx->metadata_count; i++)
        cJSON_AddItemToObject(json, onnx->metadata[i].key, cJSON_Parse(onnx->metadata[i].value));
    return json;
}

static bool check_fits_graph(const Model *model, Error *error) {
    const Preprocessing *preprocessing = &model->preprocessing;
    Shape input = graph_shape(&model->graph, 0);
    Shape output = graph_shape(&model->graph, model->graph.count - 1);
    return (shape_equal(shape_tail(input, 1), preprocessing->shape) &&
            shape_equal(output, SHAPE(input.dims[0], preprocessing_outputs(preprocessing)))) ||
           FAIL(error, "its metadata does not fit its graph");
}

bool model_decode(Model *model, Bytes bytes, Error *error) {
    *model = (Model){0};
    OnnxModel onnx;
    bool decoded = onnx_decode(&onnx, bytes, error);
    model->graph = onnx.graph;
    if (!decoded)
        return false;
    cJSON *metadata = parse_metadata(&onnx);
    const cJSON *reading = json_get(metadata, "preprocessing");
    const Task *task = task_of_outputs(metadata);
    const cJSON *outputs = task ? json_get(metadata, task->outputs_noun) : NULL;
    bool ok = (reading || FAIL(error, "it is not a model from `nas search`: its metadata does not "
                                      "say how to read data")) &&
              preprocessing_from_json(&model->preprocessing, task, reading, outputs, error) &&
              check_fits_graph(model, error);
    cJSON_Delete(metadata);
    return ok;
}

bool model_bind(Model *model, const Backend *backend, int batch, int threads, Error *error) {
    int usual =
        clamp((int)(BATCH_VALUES / shape_count(model->preprocessing.shape)), 1, MODEL_BATCH);
    batch = batch ?: evaluator_cached_batch(&model->graph, usual);
    return store_create(&model->store, &model->graph, backend, rng_seed(0), error) &&
           evaluator_create(&model->evaluator, &model->graph, model->graph.count - 1, &model->store,
                            batch, MIN(threads, batch), error);
}

void model_free(Model *model) {
    evaluator_free(&model->evaluator);
    store_free(&model->store);
    graph_free(&model->graph);
    preprocessing_free(&model->preprocessing);
}
