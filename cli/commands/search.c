// nas search
#include "cli/commands/drive.h"
#include "cli/commands/start.h"

static bool load(Workspace *workspace, const Arguments *arguments, void *unused, Error *error) {
    return workspace_load(workspace, arguments->operand, arguments, error);
}

static int lead(const Arguments *arguments) {
    return start_run(arguments, start_name_of(arguments->operand).text, load, NULL);
}

static int search(const Arguments *arguments) {
    return drive_launch(arguments, lead);
}

const Command command_search = {
    .name = "search",
    .operand = "CONFIG|DATA",
    .summary = "Search, retrain, and write the best network to a run folder",
    .details = "DATA is a file, a folder or a quoted pattern, and needs no config; `nas init` "
               "prints one to\n"
               "start from. The run goes to runs/NAME for NAME.yaml or NAME.csv, unless -o names a "
               "folder.\n\n"
               "Example: nas search ecg_TRAIN.tsv -o runs/ecg --set data.test=ecg_TEST.tsv\n",
    .options = TAKES(OPTION_OUTPUT) | CONFIG_OPTIONS,
    .run = search,
    .prints_only_summary = true,
};
