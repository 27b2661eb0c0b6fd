// nas export. A format is a row of the table `formats`, and a function that writes it.
#include "cli/commands/export.h"

#include "base/numbers.h"
#include "cli/commands/chosen.h"
#include "cli/output/terminal.h"
#include "cli/report/dot.h"
#include "search/codegen/arduino.h"
#include "search/codegen/c_file.h"
#include "search/codegen/torch_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_json(const ExportSource *source, ExportFiles *files, Error *error) {
    files->main = *source->json;
    *source->json = (Bytes){0};
    return true;
}

static bool write_onnx(const ExportSource *source, ExportFiles *files, Error *error) {
    files->main = *source->onnx;
    *source->onnx = (Bytes){0};
    return true;
}

static bool write_dot(const ExportSource *source, ExportFiles *files, Error *error) {
    return dot_from_json(*source->json, &files->main, error);
}

typedef struct {
    const char *name;      // the value of --format
    const char *extension; // of the files that imply the format, or NULL
    bool (*write)(const ExportSource *source, ExportFiles *files, Error *error);

    // What `write` reads from its source.
    Need need;         // NEED_NETWORK for `json` alone, or NEED_MODEL for `onnx` too
    bool needs_graphs; // `trained`, which takes NEED_MODEL
    bool needs_stores; // `stores`, which takes needs_graphs and the run's checkpoints

    bool is_binary; // so it is never written to a terminal
    // Only a format that has this takes --prefix.
    bool (*check_prefix)(const char *prefix, Error *error);
    // For a format with a second file: its path, given the first file's, which may be NULL.
    char *(*weights_path)(const char *path, Error *error);
    // For a format that writes a folder: checks its path, which may be NULL.
    bool (*check_folder)(const char *path, Error *error);
} Format;

static const Format formats[] = {
    {.name = "json", .extension = "json", .write = write_json, .need = NEED_NETWORK},
    {.name = "onnx",
     .extension = "onnx",
     .write = write_onnx,
     .need = NEED_MODEL,
     .is_binary = true},
    {.name = "dot", .extension = "dot", .write = write_dot, .need = NEED_NETWORK},
    {.name = "c",
     .extension = "c",
     .write = c_file_write,
     .need = NEED_MODEL,
     .needs_graphs = true,
     .check_prefix = c_file_check_prefix},
    {.name = "torch",
     .extension = "py",
     .write = torch_file_write,
     .need = NEED_MODEL,
     .needs_graphs = true,
     .needs_stores = true,
     .weights_path = torch_file_weights_path},
    {.name = "arduino",
     .write = arduino_write,
     .need = NEED_MODEL,
     .needs_graphs = true,
     .check_prefix = arduino_check_prefix,
     .check_folder = arduino_check_folder},
};

const char *export_format_name(int index) {
    return index < COUNT_OF(formats) ? formats[index].name : NULL;
}

// Finds a format by its name or its extension, in any case. Returns NULL if there is none.
static const Format *find_format(const char *word, bool is_extension) {
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const char *known = is_extension ? formats[i].extension : formats[i].name;
        if (known && strcasecmp(known, word) == 0)
            return &formats[i];
    }
    return NULL;
}

static bool choose_format(const char *name, const char *output, const Format **format,
                          Error *error) {
    const char *dot = output ? strrchr(output, '.') : NULL;
    const Format *implied = dot ? find_format(dot + 1, true) : NULL;
    Phrase allowed = {0};
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (name || formats[i].extension)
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

static bool refuse_prefix(Error *error) {
    Phrase takers = {0};
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].check_prefix)
            phrase_list(&takers, formats[i].name);
    return FAIL(error, "only --format %s takes --prefix", takers.text);
}

// Checks the options before any work is done. Sets `weights_path` if the format has a second file.
static bool check_options(const Format *format, const Arguments *arguments, char **weights_path,
                          Error *error) {
    const char *output = arguments->values[OPTION_OUTPUT];
    const char *prefix = arguments->values[OPTION_PREFIX];
    if (prefix && !format->check_prefix)
        return refuse_prefix(error);
    if ((prefix && !format->check_prefix(prefix, error)) ||
        (output && !folder_check_output(output, error)))
        return false;
    if (format->check_folder)
        return format->check_folder(output, error);
    if (format->is_binary && (output ? terminal_is_at(output) : isatty(STDOUT_FILENO)))
        return FAIL(error, "%s is binary; name a file with -o", format->name);
    if (!format->weights_path)
        return true;
    *weights_path = format->weights_path(output, error);
    return *weights_path && folder_check_output(*weights_path, error);
}

// Reads what the format needs from the run, and writes the format's files into memory.
static bool make_files(const Format *format, Chosen *chosen, ExportFiles *files, Error *error) {
    Trained trained = {0};
    ExportSource source = {.json = &chosen->json,
                           .onnx = &chosen->onnx,
                           .trained = &trained,
                           .stores = chosen->weights,
                           .prefix = chosen->arguments->values[OPTION_PREFIX],
                           .path = chosen->arguments->values[OPTION_OUTPUT]};
    bool ok = chosen_read(chosen, format->need, error);
    if (ok && format->needs_graphs)
        ok = trained_open(&trained, chosen->json, chosen->onnx, error);
    // chosen_read has the weights already if it had to make the model from the checkpoints.
    if (ok && format->needs_stores && !chosen->weights[0].count)
        ok = trained_load_weights(&trained, chosen->folder, chosen->weights, error);
    ok = ok && format->write(&source, files, error);
    trained_free(&trained);
    return ok;
}

// A regular file is replaced atomically. A link, a pipe or a device such as /dev/stdout is written
// through instead. Without a path, the bytes go to standard output.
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

static bool write_members(const char *root, const ExportFiles *files, Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < files->member_count; i++) {
        const ExportMember *member = &files->members[i];
        char *path = text_format("%s/%s", root, member->path.text), *folder = path_folder(path);
        ok = folder_create(folder, error) &&
             file_replace(path, member->bytes.data, member->bytes.size, error);
        free(folder);
        free(path);
    }
    return ok;
}

static void free_files(ExportFiles *files) {
    for (int i = 0; i < files->member_count; i++)
        free(files->members[i].bytes.data);
    free(files->members);
    free(files->main.data);
    free(files->weights.data);
}

static int export(const Arguments *arguments) {
    Error error;
    const char *output = arguments->values[OPTION_OUTPUT];
    const Format *format;
    char *weights_path = NULL;
    Folder folder = folder_at(arguments->operand);
    Chosen chosen = {.folder = &folder, .arguments = arguments};
    ExportFiles files = {0};
    int status = STATUS_DONE;
    if (!choose_format(arguments->values[OPTION_FORMAT], output, &format, &error) ||
        !check_options(format, arguments, &weights_path, &error) ||
        !make_files(format, &chosen, &files, &error))
        status = command_fail(STATUS_BAD_INPUT, &error);
    else if ((weights_path && !write_output(weights_path, files.weights, &error)) ||
             !(format->check_folder ? write_members(output, &files, &error)
                                    : write_output(output, files.main, &error)))
        status = command_fail(STATUS_FAILED, &error);
    free_files(&files);
    free(weights_path);
    chosen_clear(&chosen);
    folder_free(&folder);
    return status;
}

const Command command_export = {
    "export",
    "DIR",
    "Write a run's best network in another format",
    "  json     describes the network\n"
    "  onnx     is the trained model\n"
    "  dot      draws it, for Graphviz\n"
    "  c        is one C99 file, in float32 or int8, which needs only libm\n"
    "  torch    is a trainable PyTorch module, FILE.py, with its weights in FILE.npz\n"
    "  arduino  is a library folder, -o FOLDER, with that C file and an example sketch\n\n"
    "A file's extension implies the format. Without -o, the result goes to standard output.\n"
    "A run that has not finished gives its best network so far, for which it reads its data\n"
    "again, as it does for --graph.\n\n"
    "Example: nas export runs/ecg -o ecg.c --prefix ecg\n",
    TAKES(OPTION_OUTPUT) | TAKES(OPTION_FORMAT) | TAKES(OPTION_GRAPH) | TAKES(OPTION_PREFIX) |
        TAKES(OPTION_SET) | TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS),
    export,
};
