// nas export
#include "cli/commands/export.h"

#include "base/numbers.h"
#include "cli/commands/chosen.h"
#include "cli/output/terminal.h"
#include "cli/report/dot.h"
#include "search/codegen/c_file.h"
#include "search/codegen/torch_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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
    Need need;
    bool (*make)(Chosen *chosen, Product *product, Error *error);
} Format;

static const Format formats[] = {{"json", "json", NEED_NETWORK, make_json},
                                 {"onnx", "onnx", NEED_MODEL, make_onnx},
                                 {"dot", "dot", NEED_NETWORK, make_dot},
                                 {"c", "c", NEED_MODEL, make_c},
                                 {"torch", "py", NEED_MODEL, make_torch}};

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
        !chosen_read(&chosen, format->need, &error) || !format->make(&chosen, &product, &error))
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
