// nas run
#include "cli/commands/command.h"
#include "cli/output/terminal.h"
#include "nn/cpu/cpu.h"
#include "nn/cuda/device.h"
#include "nn/onnx/executor.h"
#include "search/data/io/tensor_file.h"

#include <math.h>
#include <stdlib.h>

static bool read_threads(const char *given, int *threads, Error *error) {
    double count = cpu_count_cores();
    if (given && !text_equal(given, "auto") &&
        !(text_to_number(given, &count) && count >= 1 && count <= MAX_THREADS &&
          count == floor(count)))
        return FAIL(error, "--threads must be auto or a whole number from 1 to %d, not '%s'",
                    MAX_THREADS, given);
    *threads = (int)count;
    return true;
}

static bool bind_inputs(Executor *executor, const Arguments *arguments, Error *error) {
    const Wiring *wiring = &executor->wiring;
    if (arguments->input_count != wiring->input_count) {
        Phrase names = {0};
        for (int i = 0; i < wiring->input_count; i++)
            phrase_list(&names, wiring->inputs[i].name);
        return FAIL(error, "%s takes %d input%s (%s), not %d", arguments->operand,
                    wiring->input_count, wiring->input_count == 1 ? "" : "s",
                    wiring->input_count ? names.text : "none", arguments->input_count);
    }
    bool ok = true;
    for (int i = 0; ok && i < wiring->input_count; i++) {
        Value value;
        ok = tensor_file_read(arguments->inputs[i], &value, error) &&
             (executor_bind(executor, i, value, error) ||
              FAIL_IN(error, "%s", arguments->inputs[i]));
        free(value.data);
    }
    return ok;
}

static bool write_outputs(const Executor *executor, const char *folder, Error *error) {
    bool ok = folder_create(folder, error);
    for (int i = 0; ok && i < executor->wiring.output_count; i++) {
        char *path = text_format("%s/output_%d.npy", folder, i);
        Value value = {0};
        ok = executor_output(executor, i, &value, error) && tensor_file_write(path, value, error);
        if (ok)
            terminal_line(stdout, "%s: %s, %s", path, executor->wiring.outputs[i].name,
                          value_phrase(value).text);
        free(value.data);
        free(path);
    }
    return ok;
}

static int run(const Arguments *arguments) {
    const char *folder = arguments->values[OPTION_OUTPUT],
               *device = arguments->values[OPTION_DEVICE];
    Error error, warning = {""};
    Program program = {0};
    Executor executor = {0};
    const Backend *backend = NULL;
    int threads, status = STATUS_DONE;
    bool ok = (folder || FAIL(&error, "name a folder for the outputs with -o")) &&
              read_threads(arguments->values[OPTION_THREADS], &threads, &error) &&
              program_load(&program, arguments->operand, &error) &&
              (backend = device_open(device ? device : "cpu", &warning, &error)) &&
              executor_create(&executor, &program, NULL, backend, threads, 0, &error) &&
              bind_inputs(&executor, arguments, &error) &&
              (executor_forward(&executor, MODE_EVALUATE, &error) ||
               FAIL_IN(&error, "%s", arguments->operand));
    if (backend && warning.message[0])
        terminal_line(stderr, "nas: using the CPU, since %s", warning.message);
    if (!ok)
        status = command_fail(backend && !backend->check(backend, &(Error){0}) ? STATUS_FAILED
                                                                               : STATUS_BAD_INPUT,
                              &error);
    else if (!write_outputs(&executor, folder, &error))
        status = command_fail(STATUS_FAILED, &error);
    executor_free(&executor);
    if (backend)
        backend->close(backend);
    program_free(&program);
    return status;
}

const Command command_run = {
    .name = "run",
    .operand = "MODEL [INPUT]...",
    .summary = "Run an ONNX model on .npy or .pb tensors",
    .details =
        "The inputs go in the model's order, and have exactly its types. The outputs are written "
        "to "
        "the\n"
        "folder that -o names, as output_0.npy and so on. The device is cpu unless one is given.\n"
        "docs/library.md lists the operators.\n\n"
        "Example: nas run model.onnx images.npy -o results\n",
    .options = TAKES(OPTION_OUTPUT) | TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS),
    .run = run,
    .prints_only_summary = true,
};
