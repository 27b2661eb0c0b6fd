// The commands, and what they share.
#pragma once

#include "cli/config/config.h"
#include "search/experiment/experiment.h"
#include "search/experiment/hardware.h"
#include "search/folder/folder.h"
#include "search/schedule/effort.h"

typedef enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_SIGNAL = 128
} Status;

typedef enum {
    OPTION_OUTPUT,
    OPTION_FORMAT,
    OPTION_GRAPH,
    OPTION_PREFIX,
    OPTION_STEPS,
    OPTION_LABELS,
    OPTION_THRESHOLD,
    OPTION_PER_RECORDING,
    OPTION_PER_STEP,
    OPTION_SMOOTH,
    OPTION_SET,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_COUNT
} Option;

typedef struct {
    const char *name;
    char letter;       // 0 for none
    const char *value; // NULL for a switch
    const char *help;
} OptionForm;

extern const OptionForm options[OPTION_COUNT];

#define TAKES(option) (1U << (option))
#define CONFIG_OPTIONS \
    (TAKES(OPTION_SET) | TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS) | TAKES(OPTION_QUIET))

typedef struct {
    const char *operand;
    char **inputs; // the further operands, if the command's `operand` has "..."
    int input_count;
    const char *values[OPTION_COUNT]; // NULL if not given, "" for a switch
    char **overrides;                 // from --set, --device and --threads, in order
    int override_count;
    char **thresholds; // from --threshold
    int threshold_count;
    Pool pool;
} Arguments;

typedef struct {
    const char *name, *operand, *summary; // the operand may be empty, or [OPTIONAL]
    const char *details;                  // the long description and example in its --help
    unsigned options;
    int (*run)(const Arguments *arguments); // returns the exit status
    bool prints_only_summary; // its results are files, so it succeeds even if it cannot print
} Command;

extern const Command command_devices, command_search, command_resume, command_export, command_bench;
extern const Command command_check, command_predict, command_eval, command_run, command_compare;
extern const Command command_report, command_init, command_tune;
extern const Command *const commands[]; // ends in NULL

bool command_takes(const Command *command, Option option);

// Prints the message and returns the status.
int command_fail(Status status, const Error *error);

// A config with its data. A zeroed one can be released.
typedef struct {
    Config config;
    Experiment experiment;
} Workspace;

// Reads a config and its data, or data with the default config; NULL stands for the built-in
// digits. Release the workspace also after a failure.
bool workspace_load(Workspace *workspace, const char *path, const Arguments *arguments,
                    Error *error);

// Calls workspace_load, and then plans the effort without looking for a GPU.
bool workspace_open(Workspace *workspace, const char *path, const Arguments *arguments,
                    Error *error);

// Draws the graphs, and checks that training them fits in memory.
bool workspace_draw_graphs(Workspace *workspace, Error *error);

void workspace_free(Workspace *workspace);
