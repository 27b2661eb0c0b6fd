#include "search/folder/folder.h"

#include "base/file.h"
#include "base/matrix.h"
#include "base/numbers.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define CHECKPOINT_BACKUP ".previous.npz"

static const char *inside(Folder *folder, const char *name) {
    return pool_adopt(&folder->pool, text_format("%s/%s", folder->root, name));
}

Folder folder_at(const char *root) {
    Folder folder = {.locks = {-1, -1}};
    int length = (int)strlen(root);
    while (length > 1 && root[length - 1] == '/')
        length--;
    folder.root = pool_adopt(&folder.pool, text_format("%.*s", length, root));
    folder.config = inside(&folder, "config.yaml");
    folder.result = inside(&folder, "result.json");
    folder.best_json = inside(&folder, "best.json");
    folder.best_onnx = inside(&folder, "best.onnx");
    folder.metrics = inside(&folder, "metrics.jsonl");
    folder.report = inside(&folder, "report.html");
    folder.checkpoints = inside(&folder, "checkpoints");
    folder.record = inside(&folder, "checkpoints/study.json");
    folder.pretrained = inside(&folder, FOLDER_PRETRAINED);
    return folder;
}

char *folder_checkpoint(const Folder *folder, const char *phase, int slot, bool is_backup) {
    return text_format("%s/%s-%d%s", folder->checkpoints, phase, slot,
                       is_backup ? CHECKPOINT_BACKUP : ".npz");
}

char *folder_size_model(const Folder *folder, int graph) {
    return text_format("%s/size-%d.onnx", folder->checkpoints, graph);
}

// A config.yaml alone may be the user's own. A run makes the checkpoint folder just before writing
// its config, which tells the two apart.
static bool holds_run(const Folder *folder) {
    return file_exists(folder->record) ||
           (file_exists(folder->config) &&
            (file_exists(folder->checkpoints) || file_exists(folder->result)));
}

// A pretrained model does not count, since it is written before the config that makes the folder a
// run.
static bool has_checkpoints(const Folder *folder) {
    DIR *entries = opendir(folder->checkpoints);
    if (!entries)
        return false;
    const struct dirent *entry = readdir(entries);
    while (entry &&
           (entry->d_name[0] == '.' || text_equal(entry->d_name, basename(folder->pretrained))))
        entry = readdir(entries);
    bool found = entry != NULL;
    closedir(entries);
    return found;
}

bool folder_check_free(const Folder *folder, Error *error) {
    if (file_exists(folder->root) && !folder_exists(folder->root))
        return FAIL(error, "%s is a file, not a folder", folder->root);
    if (holds_run(folder))
        return FAIL(error,
                    "%s already holds a run; choose another folder with -o or, if that run was "
                    "interrupted, continue it with `nas resume`",
                    folder->root);
    const char *files[] = {folder->config,    folder->result,  folder->best_json,
                           folder->best_onnx, folder->metrics, folder->report};
    for (int i = 0; i < COUNT_OF(files); i++)
        if (file_exists(files[i]))
            return FAIL(error, "a run would overwrite %s; choose another folder with -o", files[i]);
    if (file_exists(folder->checkpoints) && !folder_exists(folder->checkpoints))
        return FAIL(error, "%s is a file; choose another folder with -o", folder->checkpoints);
    return !has_checkpoints(folder) ||
           FAIL(error, "%s is not empty; choose another folder with -o", folder->checkpoints);
}

// A file that is missing or damaged passes, since a run can write it again.
static bool check_not_newer(const char *path, Error *error) {
    cJSON *json = format_load_unchecked(path, error);
    bool is_newer = json_number(json, "format") > FORMAT;
    bool ok = !is_newer || format_check(json, path, error);
    cJSON_Delete(json);
    return ok;
}

bool folder_check_run(const Folder *folder, Error *error) {
    if (!file_exists(folder->root))
        return FAIL(error, "cannot open %s: %s", folder->root, strerror(errno));
    if (!holds_run(folder) && file_exists(folder->checkpoints) && !has_checkpoints(folder))
        return FAIL(error,
                    "%s holds nothing to resume; give the `nas search` or `nas tune` command again",
                    folder->root);
    if (!holds_run(folder))
        return FAIL(error, "%s is not a run folder; give the folder that `nas search` wrote",
                    folder->root);
    return check_not_newer(folder->result, error) && check_not_newer(folder->best_json, error) &&
           check_not_newer(folder->record, error);
}

// True if the path names one of a run's files. It does not follow links.
static bool names_run_file(const char *path) {
    char *parent = path_folder(path), *grandparent = path_folder(parent);
    Folder beside = folder_at(parent), above = folder_at(grandparent);
    const char *files[] = {beside.config,  beside.result, beside.best_json,  beside.best_onnx,
                           beside.metrics, beside.report, beside.checkpoints};
    bool found = holds_run(&above) && text_equal(basename(parent), basename(above.checkpoints));
    for (int i = 0; i < COUNT_OF(files); i++)
        found |= text_equal(basename(path), basename(files[i])) && holds_run(&beside);
    found |= text_equal(basename(parent), basename(above.pretrained)) && names_run_file(parent);
    folder_free(&beside);
    folder_free(&above);
    free(parent);
    free(grandparent);
    return found;
}

bool folder_check_output(const char *path, Error *error) {
    char *resolved = path_resolve(path);
    bool taken = names_run_file(path) || names_run_file(resolved);
    free(resolved);
    return !taken || FAIL(error, "%s belongs to a run; choose another file with -o", path);
}

// Fails only if another process holds the lock. Other errors mean that the file system has no
// locks, which should not stop a run.
static bool take_lock(const Folder *folder, int descriptor, int kind, Error *error) {
    return flock(descriptor, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, "%s is in use by a run that is still going", folder->root);
}

// Locks config.yaml too, since NFS shares only locks on files that are open for writing.
static bool lock_config(Folder *folder, int kind, Error *error) {
    if (folder->locks[1] < 0)
        folder->locks[1] = open(folder->config, O_RDWR | O_CLOEXEC);
    return folder->locks[1] < 0 || take_lock(folder, folder->locks[1], kind, error);
}

bool folder_lock(Folder *folder, Error *error) {
    folder->locks[0] = open(folder->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->locks[0] < 0)
        return FAIL(error, "cannot open %s: %s", folder->root, strerror(errno));
    return take_lock(folder, folder->locks[0], LOCK_EX, error) &&
           lock_config(folder, LOCK_EX, error);
}

bool folder_share(Folder *folder, Error *error) {
    return lock_config(folder, LOCK_SH, error);
}

void folder_refresh(const Folder *folder) {
    has_checkpoints(folder);
}

void folder_tidy(const Folder *folder) {
    DIR *entries = opendir(folder->checkpoints);
    if (!entries)
        return;
    for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        if (fnmatch("*" CHECKPOINT_BACKUP, entry->d_name, 0) == 0 ||
            fnmatch("*" FILE_PARTIAL, entry->d_name, 0) == 0)
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

void folder_free(Folder *folder) {
    for (int i = 0; i < COUNT_OF(folder->locks); i++)
        if (folder->locks[i] >= 0)
            close(folder->locks[i]);
    pool_free(&folder->pool);
}

cJSON *format_new_object(void) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "format", FORMAT);
    return json;
}

bool format_check(const cJSON *json, const char *path, Error *error) {
    int format;
    if (!json_to_int(json_get(json, "format"), 1, INT_MAX, &format))
        return FAIL(error, "%s is damaged: it has no format number", path);
    return format <= FORMAT || FAIL(error,
                                    "%s has format %d, from a newer nas; this one reads up "
                                    "to format %d",
                                    path, format, FORMAT);
}

cJSON *format_load_unchecked(const char *path, Error *error) {
    return matrix_load_json(path, "confusion", error);
}

cJSON *format_load(const char *path, Error *error) {
    cJSON *json = format_load_unchecked(path, error);
    if (!json || format_check(json, path, error))
        return json;
    cJSON_Delete(json);
    return NULL;
}
