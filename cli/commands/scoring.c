#include "cli/commands/scoring.h"

#include "cli/commands/chosen.h"
#include "cli/config/schema.h"
#include "cli/output/terminal.h"
#include "search/run/outcome.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_SMOOTHING = 10000 };

static bool read_from_run(const Folder *folder, Bytes *onnx, Error *error) {
    Error failure;
    if (!folder_check_run(folder, error))
        return false;
    if (!file_exists(folder->best_onnx) && outcome_status(folder, &failure) != RUN_FINISHED)
        return FAIL(error, "%s has no best network yet; finish the run with `nas resume`",
                    folder->root);
    return outcome_read_onnx(folder, onnx, error);
}

static bool rebuild_graph(const Folder *folder, const char *graph, Bytes *onnx, Error *error) {
    Chosen chosen;
    bool ok = chosen_read_model(&chosen, folder, graph, error);
    *onnx = chosen.onnx;
    chosen.onnx = (Bytes){0};
    chosen_clear(&chosen);
    return ok;
}

// The models of search.sizes are kept as files, so they do not need the run's data.
static bool read_graph(const Folder *folder, const char *graph, Bytes *onnx, Error *error) {
    double id;
    bool is_id = text_to_number(graph, &id) && id >= 0 && id <= INT_MAX && id == (int)id;
    char *path = is_id ? folder_size_model(folder, (int)id) : NULL;
    bool ok = path && file_exists(path) ? file_read(path, INT_MAX, onnx, error)
                                        : rebuild_graph(folder, graph, onnx, error);
    free(path);
    return ok;
}

static bool read_model(const Arguments *arguments, Bytes *onnx, Error *error) {
    const char *path = arguments->operand, *graph = arguments->values[OPTION_GRAPH];
    if (!folder_exists(path))
        return graph ? FAIL(error, "--graph needs a run folder, and %s is not one", path)
                     : file_read(path, INT_MAX, onnx, error);
    Folder folder = folder_at(path);
    bool ok = graph ? read_graph(&folder, graph, onnx, error) : read_from_run(&folder, onnx, error);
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

// A class's name may itself hold an equals sign, so the last one counts.
static bool read_threshold(Scoring *scoring, const char *text, Error *error) {
    const Preprocessing *model = &scoring->model.preprocessing;
    const char *equals = strrchr(text, '=');
    double probability;
    if (!model->task->decide)
        return FAIL(error, "--threshold does not suit %s", model->task->name);
    if (!equals || !text_to_number(equals + 1, &probability) || !((float)probability > 0) ||
        probability > 1)
        return FAIL(error,
                    "--threshold needs a class and a probability above 0 and up to 1, as in "
                    "%s=0.3, not '%s'",
                    model->classes.names[0], text);
    Phrase name = phrase_format("%.*s", (int)(equals - text), text), known = {0};
    int k = labels_find(&model->classes, name.text);
    k = k >= 0 ? k : labels_find(&model->classes, labels_spell(name.text).text);
    for (int i = 0; i < model->classes.count; i++)
        phrase_list(&known, model->classes.names[i]);
    if (k < 0)
        return FAIL(error, "--threshold: the model has no class '%s'; its classes are %s",
                    name.text, known.text);
    if (!scoring->thresholds)
        scoring->thresholds = NEW(float, model->classes.count);
    scoring->thresholds[k] = (float)probability;
    return true;
}

static bool read_smoothing(Request *request, const Arguments *arguments, Error *error) {
    const char *text = arguments->values[OPTION_SMOOTH];
    double count = 1;
    if (!arguments->values[OPTION_PER_STEP])
        return !text || FAIL(error, "--smooth needs --per-step");
    if (arguments->values[OPTION_PER_RECORDING])
        return FAIL(error, "give either --per-step or --per-recording");
    if (text && !(text_to_number(text, &count) && count >= 1 && count <= MAX_SMOOTHING &&
                  count == (int)count))
        return FAIL(error, "--smooth needs a whole number of windows from 1 to %d, not '%s'",
                    MAX_SMOOTHING, text);
    request->smoothing = (int)count;
    return request->options.window ||
           FAIL(error, "--per-step needs windows, and this model takes whole cases; to slide it "
                       "along a log, give its length with --set data.window");
}

bool scoring_open(Scoring *scoring, const Arguments *arguments, Error *error) {
    *scoring = (Scoring){0};
    Model *model = &scoring->model;
    Settings *settings = &scoring->config.settings;
    Bytes onnx = {0};
    bool ok = read_model(arguments, &onnx, error) &&
              (model_decode(model, onnx, error) || FAIL_IN(error, "%s", arguments->operand));
    free(onnx.data);
    for (int i = 0; ok && i < arguments->threshold_count; i++)
        ok = read_threshold(scoring, arguments->thresholds[i], error);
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
    return backend && read_smoothing(&scoring->request, arguments, error) &&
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
    if (reader->repairs.rows_without_answer)
        terminal_line(stderr,
                      "nas: stretches that are shorter than a window leave %s of the rows without "
                      "a prediction",
                      terminal_count((double)reader->repairs.rows_without_answer).text);
    char *account = reader_describe(reader);
    if (!arguments->values[OPTION_QUIET])
        terminal_line(stderr, "Data: %s; %s %s%s", account,
                      terminal_count((double)reader->count).text,
                      reader->request.smoothing ? "window" : "case", reader->count == 1 ? "" : "s");
    free(account);
    return true;
}

void scoring_free(Scoring *scoring) {
    free(scoring->thresholds);
    reader_free(&scoring->reader);
    model_free(&scoring->model);
    config_free(&scoring->config);
}
