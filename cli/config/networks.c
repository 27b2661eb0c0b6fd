// The values that stand for an earlier run. That of space.networks is a best.json, its run folder,
// or the networks themselves, as a run's config.yaml has them so that it needs no other file.
#include "cli/config/values.h"
#include "search/folder/hashes.h"

static bool read_network(Arch *arch, const cJSON *json, const Reading *reading) {
    Error *error = reading->fault->error;
    if (!shape_from_json(&arch->input, json_get(json, "input"), 1 + MAX_SPATIAL) ||
        arch->input.rank < 2)
        return FAIL(error, "it needs the key input, a shape such as [3, 256]");
    bool ok = arch_from_json(arch, json, error);
    if (ok)
        arch_prune(arch);
    pool_adopt(reading->pool, arch->cells);
    return ok && (!arch_has_choices(arch) ||
                  FAIL(error, "a step has several candidates; space.cells searches among them"));
}

static bool read_list(Networks *networks, const cJSON *list, const Reading *reading) {
    int count = cJSON_IsArray(list) ? cJSON_GetArraySize(list) : 0;
    if (count < 1 || count > MAX_ENSEMBLE)
        return FAIL(reading->fault->error, "it needs a list of 1 to %d networks", MAX_ENSEMBLE);
    Arch *archs = POOL_NEW(reading->pool, Arch, count);
    for (int i = 0; i < count; i++)
        if (!read_network(&archs[i], cJSON_GetArrayItem(list, i), reading))
            return FAIL_IN(reading->fault->error, "network %d", i + 1);
    *networks = (Networks){archs, count};
    return true;
}

// Loads best.json from its own path or from a run folder. Returns NULL on failure.
static cJSON *load_best(const char *path, Error *error) {
    if (!folder_exists(path))
        return format_load(path, error);
    Folder folder = folder_at(path);
    cJSON *json = hashes_verify_run(&folder, error) ? format_load(folder.best_json, error) : NULL;
    folder_free(&folder);
    return json;
}

static bool read_networks(void *field, const cJSON *item, const Reading *reading) {
    if (!json_text(item)[0])
        return cJSON_IsArray(item) && read_list(field, item, reading);
    const char *path = reading_path(reading, json_text(item));
    cJSON *best = load_best(path, reading->fault->error);
    bool ok = best && (read_list(field, json_get(best, "networks"), reading) ||
                       FAIL_IN(reading->fault->error, "%s", path));
    cJSON_Delete(best);
    return ok;
}

static cJSON *write_networks(const void *field, const Key *key) {
    const Networks *networks = field;
    cJSON *list = networks->count ? cJSON_CreateArray() : NULL;
    for (int i = 0; i < networks->count; i++) {
        cJSON *network = cJSON_CreateObject();
        arch_to_json(&networks->archs[i], network);
        cJSON_AddItemToArray(list, network);
    }
    return list;
}

static Phrase describe_networks(const Key *key) {
    return (Phrase){"a best.json, a finished run's folder, or a list of networks as in best.json"};
}

const ValueType type_networks = {.read = read_networks,
                                 .write = write_networks,
                                 .describe = describe_networks,
                                 .size = sizeof(Networks),
                                 .forms = FORM_TEXT | FORM_LIST};

static bool read_pretrained(void *field, const cJSON *item, const Reading *reading) {
    *(const char **)field = reading_path(reading, json_text(item));
    return json_text(item)[0];
}

// Every run has a copy of its own, which moves with its folder.
static cJSON *write_pretrained(const void *field, const Key *key) {
    return *(const char *const *)field ? cJSON_CreateString(FOLDER_PRETRAINED) : NULL;
}

static Phrase describe_pretrained(const Key *key) {
    return (Phrase){"the folder " FOLDER_PRETRAINED " of a tuned run"};
}

const ValueType type_pretrained = {.read = read_pretrained,
                                   .write = write_pretrained,
                                   .describe = describe_pretrained,
                                   .size = sizeof(char *),
                                   .forms = FORM_TEXT};
