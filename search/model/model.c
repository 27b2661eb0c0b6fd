#include "search/model/model.h"

#include "base/numbers.h"
#include "nn/onnx/onnx.h"
#include "search/firmware/quantize.h"
#include "search/model/quantized.h"
#include "search/space/export.h"

#include <stdlib.h>

enum { BATCH_VALUES = 1 << 19 }; // large cases come in smaller batches

enum { CALIBRATION_CASES = 500 };

static bool quantize(OnnxModel *model, const Split *train, const Task *task, Error *error) {
    Split sample = split_sample(train, CALIBRATION_CASES);
    const float **cases = NEW(const float *, sample.count);
    for (int i = 0; i < sample.count; i++)
        cases[i] = split_values(&sample, i);
    Coding *codings = quantize_plan(&model->graph);
    model->codings = codings;
    bool ok =
        quantize_calibrate(codings, &model->graph, cases, sample.count, task->has_targets, error);
    free(cases);
    split_free(&sample);
    return ok;
}

bool model_encode(const Arch *const *archs, const Store *stores, int count, const Split *train,
                  const Preprocessing *preprocessing, Bytes *onnx, Error *error) {
    bool is_int8 = archs[0]->precision == PRECISION_INT8;
    char *networks_text = is_int8 ? quantized_describe(archs, count) : NULL;
    cJSON *outputs = preprocessing_outputs_to_json(preprocessing);
    cJSON *reading = preprocessing_to_json(preprocessing);
    char *outputs_text = cJSON_PrintUnformatted(outputs);
    char *reading_text = cJSON_PrintUnformatted(reading);
    Metadata metadata[] = {{preprocessing->task->outputs_noun, outputs_text},
                           {"preprocessing", reading_text},
                           {QUANTIZED_KEY, networks_text}};
    OnnxModel model = {.metadata = metadata, .metadata_count = COUNT_OF(metadata) - !is_int8};
    bool ok = export_graph(&model.graph, archs, stores, count, error) &&
              (!is_int8 || quantize(&model, train, preprocessing->task, error)) &&
              onnx_encode(&model, preprocessing->task->output_name, onnx, error);
    graph_free(&model.graph);
    free(networks_text);
    free(outputs_text);
    free(reading_text);
    cJSON_Delete(outputs);
    cJSON_Delete(reading);
    return ok;
}

// Parses the model's metadata into an object, keeping the entries that hold JSON.
static cJSON *parse_metadata(const Program *program) {
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < program->metadata_count; i++)
        cJSON_AddItemToObject(json, or_empty(program->metadata[i]->key),
                              cJSON_Parse(program->metadata[i]->value));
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
    Program program;
    bool ok = program_unpack(&program, bytes, NULL, error);
    cJSON *metadata = ok ? parse_metadata(&program) : NULL;
    ok = ok && (json_get(metadata, QUANTIZED_KEY)
                    ? quantized_decode(&model->graph, &model->codings, &program, metadata, error)
                    : onnx_decode(&model->graph, &program, error));
    program_free(&program);
    const cJSON *reading = json_get(metadata, "preprocessing");
    const Task *task = task_of_outputs(metadata);
    const cJSON *outputs = task ? json_get(metadata, task->outputs_noun) : NULL;
    ok = ok &&
         (reading || FAIL(error, "it is not a model from `nas search`: its metadata does not "
                                 "say how to read data")) &&
         preprocessing_from_json(&model->preprocessing, task, reading, outputs, error) &&
         check_fits_graph(model, error);
    cJSON_Delete(metadata);
    return ok;
}

bool model_bind(Model *model, const Backend *backend, int batch, int threads, Error *error) {
    int usual =
        clamp((int)(BATCH_VALUES / shape_count(model->preprocessing.shape)), 1, MODEL_BATCH);
    if (model->codings)
        return evaluator_create_int8(&model->evaluator, &model->graph, model->codings,
                                     batch ?: usual, threads, error);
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
