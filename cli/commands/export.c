// nas export
#include "cli/commands/export.h"

#include "base/numbers.h"
#include "cli/commands/drive.h"
#include "cli/commands/record.h"
#include "cli/output/terminal.h"
#include "cli/report/dot.h"
#include "search/codegen/c_file.h"
#include "search/codegen/torch_file.h"
#include "search/run/interim.h"
#include "search/run/outcome.h"
#include "search/run/results.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

// The network that is exported.
typedef struct {
    const Folder *folder;
    const Arguments *arguments;
    Bytes json, onnx;            // as best.json and best.onnx would have it
    Store weights[MAX_ENSEMBLE]; // from before folding; empty if checkpoints hold them
} Chosen;

typedef struct {
    Bytes main, weights;
} Product;

static bool make_json(Chosen *chosen, Product *product, Error *error) {
    product->main = chosen->json;
    chosen->json = (Bytes){0};
    return true;
}

static bool make_onnx(Chosen *chosen, Product *product, Error *error) {
    product->main = chosen->onnx;
    chosen->onnx = (Bytes){0};
    return true;
}

static bool make_dot(Chosen *chosen, Product *product, Error *error) {
    return dot_from_json(chosen->json, &product->main, error);
}

static bool make_c(Chosen *chosen, Product *product, Error *error) {
    const char *prefix = chosen->arguments->values[OPTION_PREFIX] ?: C_FILE_PREFIX;
    Trained trained;
    bool ok = trained_open(&trained, chosen->json, chosen->onnx, error) &&
              c_file_write(&trained, prefix, &product->main, error);
    trained_free(&trained);
    return ok;
}

static bool make_torch(Chosen *chosen, Product *product, Error *error) {
    Trained trained;
    bool ok = trained_open(&trained, chosen->json, chosen->onnx, error) &&
              (chosen->weights[0].count ||
               trained_load_weights(&trained, chosen->folder, chosen->weights, error)) &&
              torch_file_write(&trained, chosen->weights, &product->main, &product->weights, error);
    trained_free(&trained);
    return ok;
}

typedef struct {
    const char *name, *extension;
    bool needs_model;
    bool (*make)(Chosen *chosen, Product *product, Error *error);
} Format;

static const Format formats[] = {{"json", "json", false, make_json},
                                 {"onnx", "onnx", true, make_onnx},
                                 {"dot", "dot", false, make_dot},
                                 {"c", "c", true, make_c},
                                 {"torch", "py", true, make_torch}};

const char *export_format_name(int index) {
    return index < COUNT_OF(formats) ? formats[index].name : NULL;
}

// NULL if there is none.
static const Format *find_format(const char *word, bool is_extension) {
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(is_extension ? formats[i].extension : formats[i].name, word) == 0)
            return &formats[i];
    return NULL;
}

static bool choose_format(const char *name, const char *output, const Format **format,
                          Error *error) {
    const char *dot = output ? strrchr(output, '.') : NULL;
    const Format *implied = dot ? find_format(dot + 1, true) : NULL;
    Phrase allowed = {0};
    for (int i = 0; i < COUNT_OF(formats); i++)
        phrase_list(&allowed, name ? formats[i].name : formats[i].extension);
    *format = name ? find_format(name, false) : implied;
    if (!*format && name)
        return FAIL(error, "unknown format '%s'; allowed: %s", name, allowed.text);
    if (!*format)
        return FAIL(error, "give --format, or -o with a file that ends in one of: %s",
                    allowed.text);
    return !implied || implied == *format ||
           FAIL(error, "--format %s contradicts the extension of %s", name, output);
}

// Names the second file, if the format has one.
static bool check_options(const Format *format, const Arguments *arguments, char **weights_path,
                          Error *error) {
    const char *output = arguments->values[OPTION_OUTPUT];
    const char *prefix = arguments->values[OPTION_PREFIX];
    if (prefix && format->make != make_c)
        return FAIL(error, "only --format c takes --prefix");
    if ((prefix && !c_file_check_prefix(prefix, error)) ||
        (output && !folder_check_output(output, error)))
        return false;
    if (format->make == make_torch)
        return (*weights_path = torch_file_weights_path(output, error)) &&
               folder_check_output(*weights_path, error);
    return format->make != make_onnx ||
           !(output ? terminal_is_at(output) : isatty(STDOUT_FILENO)) ||
           FAIL(error, "%s is binary; name a file with -o", format->name);
}

static void chosen_clear(Chosen *chosen) {
    free(chosen->json.data);
    free(chosen->onnx.data);
    for (int i = 0; i < MAX_ENSEMBLE; i++)
        store_free(&chosen->weights[i]);
    *chosen = (Chosen){chosen->folder, chosen->arguments};
}

static Bytes print_json(cJSON *json) {
    char *body = cJSON_Print(json), *text = text_format("%s\n", body);
    free(body);
    cJSON_Delete(json);
    return (Bytes){text, strlen(text)};
}

static void keep_quiet(const char *message) {
}

static bool choose_graph(Run *run, const char *id, Bytes *onnx, Error *error) {
    double graph;
    if (!text_to_number(id, &graph) || graph < 0 || graph > INT_MAX || graph != floor(graph))
        return FAIL(error, "--graph needs the id of a graph in result.json, not '%s'", id);
    return interim_take_graph(run, (int)graph, onnx, error);
}

// A run that is still going can replace a checkpoint between the reading of its parts.
static bool choose_interim(Chosen *chosen, const Study *study, bool needs_model, Error *error) {
    const char *graph = chosen->arguments->values[OPTION_GRAPH];
    bool ok = false;
    for (int attempt = 0; !ok && attempt < 3; attempt++) {
        Run run;
        Phrase description;
        Bytes *onnx = needs_model ? &chosen->onnx : NULL;
        chosen_clear(chosen);
        ok = run_open(&run, study, chosen->folder,
                      (Observer){.warn = attempt ? keep_quiet : drive_warn}, error) &&
             (graph ? choose_graph(&run, graph, onnx, error)
                    : interim_choose(&run, onnx, chosen->weights, &description, error));
        if (ok)
            chosen->json = print_json(results_best_json(&run));
        if (ok && !graph)
            terminal_line(stderr, "nas: the run has not finished; the best so far is %s",
                          description.text);
        run_free(&run);
    }
    return ok;
}

static bool read_interim(Chosen *chosen, bool needs_model, Error *error) {
    const Folder *folder = chosen->folder;
    Workspace workspace = {0};
    cJSON *record = record_load(folder, error);
    bool ok = record_open_config(&workspace, record, folder, chosen->arguments, error) &&
              record_open_study(&workspace, record, folder, error) &&
              (!needs_model || study_take_device(&workspace.study, error)) &&
              choose_interim(chosen, &workspace.study, needs_model, error);
    cJSON_Delete(record);
    workspace_free(&workspace);
    return ok;
}

static bool read_best(Chosen *chosen, bool needs_model, Error *error) {
    const Folder *folder = chosen->folder;
    if (!folder_check_run(folder, error))
        return false;
    Error failure;
    RunStatus status = outcome_status(folder, &failure);
    if (status == RUN_FINISHED && !chosen->arguments->values[OPTION_GRAPH])
        return outcome_read_json(folder, &chosen->json, error) &&
               (!needs_model || outcome_read_onnx(folder, &chosen->onnx, error));
    if (read_interim(chosen, needs_model, error))
        return true;
    return status == RUN_FAILED ? FAIL_IN(error, "the run failed: %s", failure.message) : false;
}

bool export_read_json(const Folder *folder, const Arguments *arguments, Bytes *bytes,
                      Error *error) {
    Chosen chosen = {folder, arguments};
    bool ok = read_best(&chosen, false, error);
    *bytes = chosen.json;
    return ok;
}

// A link, a pipe or a device such as /dev/stdout is written through, not replaced.
static bool write_output(const char *path, Bytes bytes, Error *error) {
    struct stat status;
    if (path && (lstat(path, &status) != 0 || S_ISREG(status.st_mode)))
        return file_replace(path, bytes.data, bytes.size, error);
    FILE *file = path ? terminal_open_guarded(path) : stdout;
    bool ok = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fflush(file) == 0;
    if (!ok)
        error_set(error, "cannot write %s: %s", path ? path : "the output", strerror(errno));
    if (file && path)
        fclose(file);
    return ok;
}

static int export(const Arguments *arguments) {
    Error error;
    const char *output = arguments->values[OPTION_OUTPUT];
    const Format *format;
    char *weights_path = NULL;
    Folder folder = folder_at(arguments->operand);
    Chosen chosen = {&folder, arguments};
    Product product = {0};
    int status = STATUS_DONE;
    if (!choose_format(arguments->values[OPTION_FORMAT], output, &format, &error) ||
        !check_options(format, arguments, &weights_path, &error) ||
        !read_best(&chosen, format->needs_model, &error) ||
        !format->make(&chosen, &product, &error))
        status = command_fail(STATUS_BAD_INPUT, &error);
    else if ((weights_path && !write_output(weights_path, product.weights, &error)) ||
             !write_output(output, product.main, &error))
        status = command_fail(STATUS_FAILED, &error);
    free(product.main.data);
    free(product.weights.data);
    free(weights_path);
    chosen_clear(&chosen);
    folder_free(&folder);
    return status;
}

const Command command_export = {
    "export",
    "DIR",
    "Write a run's best network in another format",
    "  json   describes the network\n"
    "  onnx   is the trained model\n"
    "  dot    draws it, for Graphviz\n"
    "  c      is one C99 file in float32, which needs only libm\n"
    "  torch  is a trainable PyTorch module, FILE.py, with its weights in FILE.npz\n\n"
    "A file's extension implies the format. Without -o, the result goes to standard output.\n"
    "A run that has not finished gives its best network so far, for which it reads its data\n"
    "again, as it does for --graph.\n\n"
    "Example: nas export runs/ecg -o ecg.c --prefix ecg\n",
    TAKES(OPTION_OUTPUT) | TAKES(OPTION_FORMAT) | TAKES(OPTION_GRAPH) | TAKES(OPTION_PREFIX) |
        TAKES(OPTION_SET) | TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS),
    export,
};
