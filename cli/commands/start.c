#include "cli/commands/start.h"

#include "cli/commands/drive.h"

#include <stdlib.h>

Phrase start_name_of(const char *operand) {
    char *path = strpbrk(basename(operand), "*?[") && !file_exists(operand)
                     ? path_folder(operand)
                     : text_format("%s", operand);
    char *whole = basename(path)[0] && basename(path)[0] != '.' ? NULL : path_resolve(path);
    Phrase name = phrase_format("%s", basename(whole ? whole : path));
    free(whole);
    free(path);
    for (bool goes_on = true; goes_on;) {
        char *dot = strrchr(name.text, '.');
        goes_on = dot && dot > name.text && text_equal(dot, ".gz");
        if (dot && dot > name.text)
            *dot = '\0';
    }
    return name.text[0] ? name : (Phrase){"run"};
}

// Creates the folder that -o names, or else the first free one of runs/NAME, runs/NAME-2, and so
// on. That one is chosen only now, since other searches may have started while the data was read.
static bool create_folder(Folder *folder, const Arguments *arguments, Error *error) {
    if (arguments->values[OPTION_OUTPUT])
        return folder_create(folder->root, error);
    char *root = folder_create_numbered(folder->root, error);
    if (!root)
        return false;
    folder_free(folder);
    *folder = folder_at(root);
    free(root);
    return true;
}

// Creates and locks the folder, and writes config.yaml after any pretrained model that it names.
// Returns the exit status: a folder that cannot be written is a failure, and one that is already in
// use is bad usage.
static int claim(Folder *folder, Bytes config, Pretrained *pretrained, const Arguments *arguments,
                 Error *error) {
    if (!create_folder(folder, arguments, error))
        return STATUS_FAILED;
    if (!folder_lock(folder, error) || !folder_check_free(folder, error))
        return STATUS_BAD_INPUT;
    drive_catch_signals(folder, arguments, false);
    bool ok = folder_create(folder->checkpoints, error) &&
              (!pretrained || pretrained_save(pretrained, folder->pretrained, error)) &&
              file_replace(folder->config, config.data, config.size, error);
    return ok ? STATUS_DONE : STATUS_FAILED;
}

// Nothing is written until the config, the data and the graphs have all proved sound.
static int start(Workspace *workspace, Folder *folder, const Arguments *arguments, Loader *load,
                 void *state) {
    Error error;
    Bytes config = {0};
    Experiment *experiment = &workspace->experiment;
    bool ok = (!arguments->values[OPTION_OUTPUT] || folder_check_free(folder, &error)) &&
              load(workspace, arguments, state, &error) &&
              experiment_choose_devices(experiment, &error);
    if (ok)
        effort_meet_time_limit(experiment);
    ok = ok && effort_plan(experiment, &error) && workspace_draw_graphs(workspace, &error) &&
         config_format_resolved(&workspace->config, &experiment->settings, &config, &error);
    if (ok)
        experiment_identify(experiment, hash_of_bytes(config));
    ok = ok && experiment_move_to_devices(experiment, &error);
    int status =
        ok ? claim(folder, config, experiment->pretrained, arguments, &error) : STATUS_BAD_INPUT;
    free(config.data);
    return status == STATUS_DONE ? drive_run(experiment, folder, arguments, false)
                                 : command_fail(status, &error);
}

int start_run(const Arguments *arguments, const char *name, Loader *load, void *state) {
    const char *root = arguments->values[OPTION_OUTPUT];
    Folder folder = folder_at(root ? root : phrase_format("runs/%s", name).text);
    Workspace workspace = {0};
    int status = start(&workspace, &folder, arguments, load, state);
    workspace_free(&workspace);
    folder_free(&folder);
    return status;
}
