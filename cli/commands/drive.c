#include "cli/commands/drive.h"

#include "cli/commands/record.h"
#include "cli/commands/stop.h"
#include "cli/output/conclusion.h"
#include "cli/output/progress.h"
#include "cli/output/terminal.h"
#include "cli/report/page.h"
#include "search/workers/ranks.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static char advice[3 * PATH_MAX];

static void serve(const Arguments *arguments) {
    char *root = ranks_await_folder();
    if (!root)
        return;
    stop_catch_signals(NULL);
    Folder folder = folder_at(root);
    Workspace workspace = {0};
    Error error;
    bool ok = folder_share(&folder, &error) &&
              config_load(&workspace.config, folder.config, arguments->overrides,
                          arguments->override_count, false, &error);
    if (ok)
        config_keep_stored_rules(&workspace.config);
    ok = ok && experiment_load(&workspace.experiment, &workspace.config.settings, &error) &&
         effort_plan(&workspace.experiment, &error);
    if (ok)
        experiment_identify(&workspace.experiment, hash_of_file(folder.config));
    ok = ok && experiment_take_devices(&workspace.experiment, &error);
    ranks_serve(&workspace.experiment, &folder, ok ? NULL : &error, &stop_signal);
    stop_lift_deadline();
    workspace_free(&workspace);
    folder_free(&folder);
    free(root);
}

// Only rank 0 has a status to give: mpirun kills all ranks as soon as one exits with an error.
int drive_launch(const Arguments *arguments, int (*lead)(const Arguments *arguments)) {
    Error error;
    if (!cluster_join(&error))
        return command_fail(STATUS_FAILED, &error);
    const Cluster *cluster = cluster_get();
    int status = STATUS_DONE;
    if (cluster->rank > 0) {
        serve(arguments);
    } else {
        status = lead(arguments);
        fflush(stdout);
        ranks_dismiss();
    }
    if (cluster->leave)
        cluster->leave();
    return status;
}

static void advise_word(const char *before, const char *text) {
    char *word = terminal_shell_word(text);
    size_t length = strlen(advice);
    snprintf(advice + length, sizeof advice - length, "%s%s", before, word);
    free(word);
}

// Builds the command that continues the run. Options given to `resume` are not stored, so that
// command has to repeat them.
void drive_catch_signals(const Folder *folder, const Arguments *arguments, bool resuming) {
    const Cluster *cluster = cluster_get();
    Phrase launcher = {0};
    if (cluster->launcher)
        launcher = phrase_format("%s -n %d ", cluster->launcher, cluster->size);
    snprintf(advice, sizeof advice, "To continue: %s", launcher.text);
    advise_word("", program_invocation_name);
    advise_word(" resume ", folder->root);
    for (int i = 0; resuming && i < arguments->override_count; i++)
        advise_word(" --set ", arguments->overrides[i]);
    stop_catch_signals(advice);
}

void drive_warn(const char *message) {
    terminal_line(stderr, "nas: %s", message);
}

int drive_save_report(const Folder *folder) {
    Error error;
    if (page_save(folder, (Interim){0}, &error) == PAGE_SAVED)
        return STATUS_DONE;
    terminal_line(stderr, "nas: %s. The model is saved, and `nas report` writes the page again",
                  error.message);
    return STATUS_FAILED;
}

static int execute(Run *run, Progress *progress) {
    Error error;
    progress_introduce(progress, run->experiment, run->folder);
    bool ok = run_execute(run, &error);
    stop_lift_deadline();
    terminal_status("");
    if (!ok)
        return command_fail(STATUS_FAILED, &error);
    if (run->status == RUN_FINISHED) {
        int status = drive_save_report(run->folder);
        conclusion_print(run);
        if (status == STATUS_DONE)
            terminal_line(stdout, "%-12s%s", "Report:", run->folder->report);
        if (!progress->quiet)
            conclusion_advise(run->folder);
        return status;
    }
    terminal_line(stderr, "Stopped and saved. %s", advice);
    return STATUS_SIGNAL + stop_signal;
}

// Opens the run first, so that its checkpoints are checked before anything is written.
int drive_run(const Experiment *experiment, Folder *folder, const Arguments *arguments,
              bool has_record) {
    Progress progress = progress_create(arguments->values[OPTION_QUIET] != NULL);
    Observer observer = {
        .show = progress_show, .state = &progress, .stop = &stop_signal, .warn = drive_warn};
    Run run;
    Error error;
    int status;
    if (!run_open(&run, experiment, folder, observer, &error))
        status = command_fail(STATUS_BAD_INPUT, &error);
    else if ((!has_record && !record_save(experiment, folder, &error)) ||
             !folder_share(folder, &error) || !ranks_gather(experiment, folder, &error))
        status = command_fail(STATUS_FAILED, &error);
    else
        status = execute(&run, &progress);
    run_free(&run);
    return status;
}
