#include "cli/commands/command.h"

#include "cli/output/terminal.h"
#include "search/experiment/footprint.h"

const Command *const commands[] = {&command_init,    &command_check,
                                   &command_search,  &command_resume,
                                   &command_tune,    &command_predict,
                                   &command_eval,    &command_export,
                                   &command_report,  &command_compare,
                                   &command_run,     &command_bench,
                                   &command_devices, NULL};

const OptionForm options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {.name = "output", .letter = 'o', .value = "PATH", .help = "where to write"},
    [OPTION_FORMAT] = {.name = "format",
                       .value = "NAME",
                       .help = "json, onnx, dot, c, torch or arduino"},
    [OPTION_GRAPH] = {.name = "graph",
                      .value = "ID",
                      .help = "any graph that was retrained, in place of the best"},
    [OPTION_PREFIX] = {.name = "prefix",
                       .value = "NAME",
                       .help = "what the names in C begin with (default model)"},
    [OPTION_STEPS] = {.name = "steps", .value = "N", .help = "how many steps to time (default 20)"},
    [OPTION_LABELS] = {.name = "labels",
                       .value = "FILE",
                       .help = "the labels, if DATA does not hold them"},
    [OPTION_THRESHOLD] = {.name = "threshold",
                          .value = "CLASS=P",
                          .help =
                              "choose CLASS exactly when its probability reaches P; repeatable"},
    [OPTION_PER_RECORDING] = {.name = "per-recording",
                              .help = "one row for each recording, from the mean of its windows"},
    [OPTION_PER_STEP] = {.name = "per-step",
                         .help = "a prediction for each row of a log, from the nearest window"},
    [OPTION_SMOOTH] = {.name = "smooth",
                       .value = "N",
                       .help = "with --per-step, average the N nearest windows (default 1)"},
    [OPTION_SET] = {.name = "set",
                    .value = "KEY=VALUE",
                    .help = "override a config key; repeatable"},
    [OPTION_DEVICE] = {.name = "device", .value = "NAME", .help = "auto, cpu, cuda or cuda:N"},
    [OPTION_THREADS] = {.name = "threads",
                        .value = "N",
                        .help = "how many threads to use, or auto"},
    [OPTION_QUIET] = {.name = "quiet", .letter = 'q', .help = "print only results and errors"},
    [OPTION_HELP] = {.name = "help", .letter = 'h', .help = "print this help"},
};

bool command_takes(const Command *command, Option option) {
    return option == OPTION_HELP || command->options & TAKES(option);
}

int command_fail(Status status, const Error *error) {
    terminal_line(stderr, "nas: %s", error->message);
    return status;
}

bool workspace_load(Workspace *workspace, const char *path, const Arguments *arguments,
                    Error *error) {
    *workspace = (Workspace){0};
    Config *config = &workspace->config;
    char *const *overrides = arguments->overrides;
    int count = arguments->override_count;
    bool ok = path && config_is_config(path)
                  ? config_load(config, path, overrides, count, false, error)
                  : config_load_for_data(config, path, overrides, count, error);
    return ok && experiment_load(&workspace->experiment, &workspace->config.settings, error);
}

bool workspace_open(Workspace *workspace, const char *path, const Arguments *arguments,
                    Error *error) {
    return workspace_load(workspace, path, arguments, error) &&
           effort_plan(&workspace->experiment, error);
}

bool workspace_draw_graphs(Workspace *workspace, Error *error) {
    Fault fault = {error, NULL};
    return (experiment_draw_graphs(&workspace->experiment, &fault) ||
            config_locate(&workspace->config, &fault)) &&
           footprint_check(&workspace->experiment, error);
}

void workspace_free(Workspace *workspace) {
    experiment_free(&workspace->experiment);
    config_free(&workspace->config);
}
