// nas resume
#include "cli/commands/drive.h"
#include "cli/commands/record.h"
#include "cli/output/terminal.h"
#include "search/run/outcome.h"

// Checks for a finished run before loading the data, which may no longer exist.
static int continue_run(Workspace *workspace, Folder *folder, const cJSON *record,
                        const Error *damage, const Arguments *arguments) {
    Error error;
    if (!record_restore_config(record, folder, &error))
        return command_fail(STATUS_FAILED, &error);
    if (!record_open_config(workspace, record, folder, arguments, &error))
        return command_fail(STATUS_BAD_INPUT, &error);
    if (outcome_status(folder, &error) == RUN_FINISHED) {
        if (hashes_check_file(folder, folder->best_onnx, &error) &&
            hashes_check_file(folder, folder->best_json, &error) &&
            hashes_check_file(folder, folder->metrics, &error)) {
            terminal_line(stdout, "The run is already finished. Model: %s", folder->best_onnx);
            return drive_save_report(folder);
        }
        terminal_line(stderr, "nas: %s; writing it again", error.message);
    }
    if (damage->message[0])
        terminal_line(stderr, "nas: %s; drawing the graphs again", damage->message);
    drive_catch_signals(folder, arguments, true);
    if (!record_open_experiment(workspace, record, folder, &error) ||
        !experiment_take_devices(&workspace->experiment, &error))
        return command_fail(STATUS_BAD_INPUT, &error);
    return drive_run(&workspace->experiment, folder, arguments, record != NULL);
}

static int lead(const Arguments *arguments) {
    Folder folder = folder_at(arguments->operand);
    Workspace workspace = {0};
    Error error;
    bool ok = folder_check_run(&folder, &error) && folder_lock(&folder, &error);
    cJSON *record = ok ? record_load(&folder, &error) : NULL;
    int status = ok ? continue_run(&workspace, &folder, record, &error, arguments)
                    : command_fail(STATUS_BAD_INPUT, &error);
    cJSON_Delete(record);
    workspace_free(&workspace);
    folder_free(&folder);
    return status;
}

static int resume(const Arguments *arguments) {
    return drive_launch(arguments, lead);
}

const Command command_resume = {
    .name = "resume",
    .operand = "DIR",
    .summary = "Continue a run from its last checkpoint",
    .details =
        "With the same build, processor and thread count, the run ends exactly as if it had not "
        "been\n"
        "interrupted. --set may change checkpoint.every, or point to data that has moved.\n\n"
        "Example: nas resume runs/ecg\n",
    .options = CONFIG_OPTIONS,
    .run = resume,
    .prints_only_summary = true,
};
