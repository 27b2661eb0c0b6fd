// nas predict
#include "cli/commands/scoring.h"
#include "cli/output/spreadsheet.h"
#include "cli/output/terminal.h"
#include "search/model/verdict.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const Scoring *scoring;
    const char *path; // NULL for standard output
    char *temporary;  // renamed to `path` at the end; NULL if `path` is written directly
    FILE *file;       // NULL until the first row
    bool has_places, has_ids;
    // With --per-recording, the present recording and its first window, whose id it owns.
    bool is_per_recording;
    Verdict verdict;
    Prediction first;
    Status status; // the exit status if the command fails
    // Kept apart from the reader's error, which would name the line being read and not the earlier
    // one whose prediction failed.
    Error cause;
} Output;

static bool fail_to_write(Output *output, Error *error) {
    output->status = STATUS_FAILED;
    return FAIL(error, "cannot write %s: %s", output->path ? output->path : "the output",
                strerror(errno));
}

static bool check_not_input(const char *output, const char *input, Error *error) {
    return !output || !files_are_one(output, input) ||
           FAIL(error, "%s is an input; choose another file with -o", output);
}

// Opens the output and writes the header. A link, a pipe or a device such as /dev/stdout is written
// directly, and a regular file through a temporary one.
static bool begin(Output *output, const Reader *reader, const Prediction *first, Error *error) {
    for (int i = 0; i < reader->files.count; i++)
        if (!check_not_input(output->path, reader->files.items[i].path, error))
            return false;
    struct stat status;
    if (output->path && (lstat(output->path, &status) != 0 || S_ISREG(status.st_mode)))
        output->temporary = text_format("%s" FILE_PARTIAL, output->path);
    const char *path = output->temporary ? output->temporary : output->path;
    FILE *file = output->file = path ? terminal_open_guarded(path) : stdout;
    if (!file)
        return fail_to_write(output, error);
    output->has_places = reader->names_cases;
    output->has_ids = first->id || (!first->outputs && reader->request.options.id);
    fputs("prediction", file);
    const Task *task = output->scoring->model.preprocessing.task;
    Names names = preprocessing_output_names(&output->scoring->model.preprocessing);
    for (int k = task->decide ? 0 : 1; k < names.count; k++) {
        putc(',', file);
        spreadsheet_write(file, task->column_prefix, names.items[k]);
    }
    fprintf(file, "%s%s\n", output->has_places ? ",file,row" : "", output->has_ids ? ",id" : "");
    return true;
}

static bool write_row(Output *output, const Prediction *prediction, Error *error) {
    FILE *file = output->file;
    const float *outputs = prediction->outputs;
    const Task *task = output->scoring->model.preprocessing.task;
    Names names = preprocessing_output_names(&output->scoring->model.preprocessing);
    for (int k = 0; outputs && k < names.count; k++)
        if (!isfinite(outputs[k]))
            return FAIL(error,
                        "%s: row %ld: its values overflow the model, since they lie far beyond "
                        "those of the training data",
                        prediction->path, prediction->row);
    if (outputs && task->decide)
        spreadsheet_write(
            file, "", names.items[task->decide(outputs, names.count, output->scoring->thresholds)]);
    for (int k = 0; k < names.count; k++) {
        fputs(k || task->decide ? "," : "", file);
        if (outputs)
            fprintf(file, "%.*g", task->digits, outputs[k]);
    }
    if (!outputs && !task->decide && names.count == 1 && !output->has_places)
        fputs("\"\"", file); // many programs skip an empty line
    if (output->has_places) {
        putc(',', file);
        spreadsheet_write(file, "", prediction->path);
        fprintf(file, ",%ld", prediction->row);
    }
    if (output->has_ids) {
        putc(',', file);
        spreadsheet_write(file, "", prediction->id ? prediction->id : "");
    }
    return (putc('\n', file) != EOF && !ferror(file)) || fail_to_write(output, error);
}

static bool end_recording(Output *output, Error *error) {
    if (!output->verdict.windows)
        return true;
    output->first.outputs = verdict_take(&output->verdict);
    return write_row(output, &output->first, error);
}

// A case that is no window is a whole recording already.
static bool write_or_gather(Output *output, const Prediction *prediction, Error *error) {
    if (!output->is_per_recording || prediction->recording == NO_RECORDING)
        return end_recording(output, error) && write_row(output, prediction, error);
    if (prediction->recording != output->verdict.recording && !end_recording(output, error))
        return false;
    if (!output->verdict.windows) {
        free((char *)output->first.id);
        output->first = *prediction;
        output->first.id = prediction->id ? text_format("%s", prediction->id) : NULL;
    }
    verdict_add(&output->verdict, prediction->recording, prediction->outputs,
                (int)output->scoring->model.evaluator.width);
    return true;
}

static bool on_prediction(void *state, const Reader *reader, const Prediction *prediction,
                          Error *error) {
    Output *output = state;
    return ((output->file || begin(output, reader, prediction, &output->cause)) &&
            write_or_gather(output, prediction, &output->cause)) ||
           FAIL(error, "%s", output->cause.message);
}

// Closes the output and renames it into place. After a failure, any earlier file is left intact.
static bool finish(Output *output, bool ok, Error *error) {
    if (output->cause.message[0])
        *error = output->cause;
    if (output->path && output->file && fclose(output->file) != 0 && ok)
        ok = fail_to_write(output, error);
    if (ok && output->temporary && rename(output->temporary, output->path) != 0)
        ok = fail_to_write(output, error);
    if (!ok && output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free((char *)output->first.id);
    verdict_free(&output->verdict);
    return ok;
}

static int predict(const Arguments *arguments) {
    Error error;
    Scoring scoring = {0};
    Output output = {&scoring, arguments->values[OPTION_OUTPUT],
                     .is_per_recording = arguments->values[OPTION_PER_RECORDING] != NULL,
                     .status = STATUS_BAD_INPUT};
    bool ok = (!output.path || folder_check_output(output.path, &error)) &&
              check_not_input(output.path, arguments->operand, &error) &&
              scoring_open(&scoring, arguments, &error);
    scoring.request.skips_labels = true;
    ok = ok && scoring_run(&scoring, arguments, on_prediction, &output, &error) &&
         end_recording(&output, &error);
    ok = finish(&output, ok, &error);
    scoring_free(&scoring);
    return ok ? STATUS_DONE : command_fail(output.status, &error);
}

const Command command_predict = {
    .name = "predict",
    .operand = "MODEL DATA...",
    .summary = "Write each case's predicted label and probabilities, or its targets, as CSV",
    .details =
        "MODEL is a run folder or its .onnx. DATA is read as the training data was, and may hold "
        "labels\n"
        "or not. --set changes a key that says how, such as data.stride.\n\n"
        "Example: nas predict runs/ecg new.csv -o predictions.csv\n"
        "         nas predict runs/walk log.csv --per-step --smooth 5\n",
    .options = TAKES(OPTION_OUTPUT) | TAKES(OPTION_PER_RECORDING) | SCORING_OPTIONS,
    .run = predict,
};
