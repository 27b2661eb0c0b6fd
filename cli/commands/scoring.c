#include "cli/commands/scoring.h"

#include "cli/config/schema.h"
#include "cli/output/terminal.h"
#include "search/run/outcome.h"

#include <limits.h>
#include <stdlib.h>

static bool read_from_run(const Folder *folder, Bytes *onnx, Error *error) {
    Error failure;
    if (!folder_check_run(folder, error))
        return false;
    if (!file_exists(folder->best_onnx) && outcome_status(folder, &failure) != RUN_FINISHED)
        return FAIL(error, "%s has no best network yet; finish the run with `nas resume`",
                    folder->root);
    return outcome_read_onnx(folder, onnx, error);
}

static bool read_model(const char *path, Bytes *onnx, Error *error) {
    if (!folder_exists(path))
        return file_read(path, INT_MAX, onnx, error);
    Folder folder = folder_at(path);
    bool ok = read_from_run(&folder, onnx, error);
    folder_free(&folder);
    return ok;
}

static bool check_keys(const Config *config, Error *error) {
    size_t start = offsetof(Settings, data.options);
    for (const Key *key = schema; key < schema + schema_count; key++) {
        bool is_reading = key->offset >= start && key->offset < start + sizeof(ReadOptions);
        if (config->given[key - schema] && !is_reading && !text_equal(key->path, "threads") &&
            !text_equal(key->path, "kernels"))
            return FAIL(error, "%s has no effect on a trained model", key->path);
    }
    return true;
}

bool scoring_open(Scoring *scoring, const Arguments *arguments, Error *error) {
    *scoring = (Scoring){0};
    Model *model = &scoring->model;
    Settings *settings = &scoring->config.settings;
    Bytes onnx = {0};
    bool ok = read_model(arguments->operand, &onnx, error) &&
              (model_decode(model, onnx, error) || FAIL_IN(error, "%s", arguments->operand));
    free(onnx.data);
    if (!ok ||
        !config_load_for_model(&scoring->config, &model->preprocessing.options,
                               arguments->overrides, arguments->override_count, error) ||
        !check_keys(&scoring->config, error))
        return false;
    const char **labels = (const char **)&arguments->values[OPTION_LABELS];
    scoring->request =
        (Request){.paths = {(const char **)arguments->inputs, arguments->input_count},
                  .label_paths = {labels, *labels != NULL},
                  .part = PART_TEST,
                  .options = settings->data.options};
    const Backend *backend = cpu_backend(settings->kernels, error);
    return backend &&
           (model_bind(model, backend, 0,
                       settings->threads == AUTO ? cpu_count_cores() : settings->threads, error) ||
            FAIL_IN(error, "%s", arguments->operand));
}

bool scoring_run(Scoring *scoring, const Arguments *arguments, PredictionSink *sink, void *state,
                 Error *error) {
    Reader *reader = &scoring->reader;
    if (!predict_files(&scoring->model, reader, scoring->request, sink, state, error))
        return false;
    for (int i = 0; i < reader->warnings.count; i++)
        terminal_line(stderr, "nas: %s", reader->warnings.items[i]);
    if (!arguments->values[OPTION_QUIET])
        terminal_line(stderr, "Data: %s; %s case%s", reader_describe(reader).text,
                      terminal_count((double)reader->count).text, reader->count == 1 ? "" : "s");
    return true;
}

void scoring_free(Scoring *scoring) {
    reader_free(&scoring->reader);
    model_free(&scoring->model);
    config_free(&scoring->config);
}
