#include "python/predictor.h"

#include "nn/cpu/cpu.h"
#include "search/data/io/npy.h"
#include "search/model/predict.h"

#include <cblas.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static char *finish_reply(cJSON *reply, bool ok, const Error *error) {
    if (!ok)
        cJSON_AddStringToObject(reply, "error", error->message);
    char *text = cJSON_PrintUnformatted(reply);
    cJSON_Delete(reply);
    return text;
}

char *predictor_describe(char *onnx, size_t size) {
    Error error;
    Model model;
    cJSON *reply = cJSON_CreateObject();
    bool ok = model_decode(&model, (Bytes){onnx, size}, &error);
    if (ok) {
        const Preprocessing *preprocessing = &model.preprocessing;
        cJSON_AddStringToObject(reply, "task", preprocessing->task->name);
        cJSON_AddItemToObject(reply, "outputs", preprocessing_outputs_to_json(preprocessing));
        cJSON_AddItemToObject(reply, "preprocessing", preprocessing_to_json(preprocessing));
    }
    model_free(&model);
    return finish_reply(reply, ok, &error);
}

// Returns a .npy file that lies in memory, or NULL. The reader of `nas predict` then arranges the
// cases, fills their gaps and warns of them.
static FILE *save_in_memory(const Batch *batch, Error *error) {
    if (batch->rank > MAX_RANK) {
        error_set(error, "X has more than %d axes", MAX_RANK);
        return NULL;
    }
    Shape shape = {.rank = batch->rank};
    memcpy(shape.dims, batch->dims, batch->rank * sizeof(int));
    char header[256];
    size_t count = shape_count(shape), size = npy_format_header(TYPE_FLOAT32, shape, header);
    FILE *file = fdopen(memfd_create("X", MFD_CLOEXEC), "w");
    if (file && fwrite(header, 1, size, file) == size &&
        fwrite(batch->values, sizeof(float), count, file) == count && fflush(file) == 0)
        return file;
    error_set(error, "cannot copy X: %s", strerror(errno));
    if (file)
        fclose(file);
    return NULL;
}

typedef struct {
    Batch *batch;
    size_t width; // the outputs for one case
    int count;    // the cases so far
} Output;

// An array cannot leave a prediction empty as a table does, so an unusable case is an error.
static bool on_prediction(void *state, const Reader *reader, const Prediction *prediction,
                          Error *error) {
    Output *output = state;
    if (!prediction->outputs || output->batch->stop || output->count == output->batch->dims[0])
        return FAIL(error, "the predictions were stopped");
    memcpy(output->batch->outputs + output->count++ * output->width, prediction->outputs,
           output->width * sizeof(float));
    return true;
}

static bool predict(Model *model, const char *path, Batch *batch, cJSON *reply, Error *error) {
    // The array holds finished cases, so of the options only those about their axes apply.
    const ReadOptions *trained = &model->preprocessing.options;
    Request request = {.paths = {&path, 1},
                       .part = PART_TEST,
                       .options = {.shape = trained->shape, .axes = trained->axes},
                       .skips_labels = true};
    Output output = {batch, model->evaluator.width};
    Reader reader;
    bool ok = predict_files(model, &reader, request, on_prediction, &output, error);
    if (reader.repairs.unusable_cases)
        ok = FAIL(error, "%s", reader.first_unusable.message);
    cJSON *warnings = cJSON_AddArrayToObject(reply, "warnings");
    for (int i = 0; i < reader.warnings.count; i++)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(reader.warnings.items[i]));
    reader_free(&reader);
    return ok && (output.count == batch->dims[0] ||
                  FAIL(error, "X has the shape of one case; its first axis must count the cases"));
}

char *predictor_run(char *onnx, size_t size, Batch *batch) {
    // The back end limits OpenBLAS to one thread, and NumPy may be using the same library.
    int blas_threads = openblas_get_num_threads();
    Error error;
    Model model = {0};
    cJSON *reply = cJSON_CreateObject();
    const Backend *backend = cpu_backend(KERNELS_AUTO, &error);
    FILE *file = backend ? save_in_memory(batch, &error) : NULL;
    bool ok =
        file && model_decode(&model, (Bytes){onnx, size}, &error) &&
        model_bind(&model, backend, 0, batch->threads ?: cpu_count_cores(), &error) &&
        predict(&model, phrase_format("/proc/self/fd/%d", fileno(file)).text, batch, reply, &error);
    model_free(&model);
    if (file)
        fclose(file);
    openblas_set_num_threads(blas_threads);
    return finish_reply(reply, ok, &error);
}

void predictor_free(char *reply) {
    free(reply);
}
