#include "cli/commands/record.h"

#include <limits.h>
#include <stdlib.h>

bool record_save(const Experiment *experiment, const Folder *folder, Error *error) {
    Bytes config;
    if (!file_read(folder->config, INT_MAX, &config, error))
        return false;
    cJSON *json = experiment_to_json(experiment);
    cJSON_AddStringToObject(json, "config", config.data);
    cJSON_AddItemToObject(json, "settings", config_fixed_values(&experiment->settings));
    bool ok = folder_create(folder->checkpoints, error) && sealed_save(folder->record, json, error);
    cJSON_Delete(json);
    free(config.data);
    return ok;
}

cJSON *record_load(const Folder *folder, Error *damage) {
    *damage = (Error){""};
    return file_exists(folder->record) ? sealed_load(folder->record, damage) : NULL;
}

bool record_restore_config(const cJSON *record, const Folder *folder, Error *error) {
    const char *text = json_text(json_get(record, "config"));
    return !record || file_exists(folder->config) ||
           file_replace(folder->config, text, strlen(text), error);
}

// The hash decides whether config.yaml has changed. If it has, the stored settings are compared
// too, so that the message can name the changed key.
bool record_open_config(Workspace *workspace, const cJSON *record, const Folder *folder,
                        const Arguments *arguments, Error *error) {
    Config *config = &workspace->config;
    Error change;
    bool is_intact = hashes_check_config(folder, &change);
    bool loaded = config_load(config, folder->config, arguments->overrides,
                              arguments->override_count, true, error);
    if (loaded)
        config_keep_stored_rules(config);
    if (is_intact)
        return loaded;
    if (loaded && !config_check_fixed(config, json_get(record, "settings"), error))
        return FAIL_IN(error, "%s", change.message);
    return FAIL(error, "%s%s", change.message,
                loaded ? ". For other threads, or data that has moved, use --set" : "");
}

bool record_open_experiment(Workspace *workspace, const cJSON *record, const Folder *folder,
                            Error *error) {
    Experiment *experiment = &workspace->experiment;
    if (!experiment_load(experiment, &workspace->config.settings, error) ||
        !effort_plan(experiment, error)) {
        Error cause = *error;
        Names train = workspace->config.settings.data.sources[PART_TRAIN].paths;
        return train.count && !workspace->experiment.dataset.sources[PART_TRAIN].count &&
                       !file_exists(train.items[0])
                   ? FAIL(error, "%s; if it has moved, add --set data.train=PATH", cause.message)
                   : false;
    }
    experiment_identify(experiment, hash_of_file(folder->config));
    if (!record)
        return workspace_draw_graphs(workspace, error);
    return experiment_restore_graphs(experiment, record, error) ||
           FAIL_IN(error, "%s", folder->root);
}
