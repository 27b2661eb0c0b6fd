// The run folder. docs/formats.md specifies its files.
#pragma once

#include "base/json.h"
#include "base/memory.h"

// The number in every stored file's `format`.
enum { FORMAT = 1 };

// Where a tuned run keeps what it needs of the original.
#define FOLDER_PRETRAINED "checkpoints/pretrained"

typedef struct {
    const char *root, *config, *result, *best_json, *best_onnx, *metrics, *report;
    const char *checkpoints, *record, *pretrained;
    int locks[2]; // descriptors of the folder and of the config, or -1
    Pool pool;
} Folder;

// Builds the paths of a run's files, without touching the disk.
Folder folder_at(const char *root);

// The path of a job's latest checkpoint, or of the one before it. Release it with free().
char *folder_checkpoint(const Folder *folder, const char *phase, int slot, bool is_backup);

// The path of the ONNX file of a model of search.sizes. Release it with free().
char *folder_size_model(const Folder *folder, int graph);

// Fails if starting a run here would overwrite anything, or take up old checkpoints.
bool folder_check_free(const Folder *folder, Error *error);

// Fails unless a run was started here, in a format that this program reads.
bool folder_check_run(const Folder *folder, Error *error);

// Fails if the path leads to one of the files of a run, whichever run that is.
bool folder_check_output(const char *path, Error *error);

// Keeps other processes out until this one frees the folder or ends, however it ends.
bool folder_lock(Folder *folder, Error *error);

// Takes a shared lock on config.yaml, as every rank of a run does. It keeps folder_lock out, on any
// machine, for as long as one of the ranks lives.
bool folder_share(Folder *folder, Error *error);

// Lets an NFS client see the checkpoints that other machines have added.
void folder_refresh(const Folder *folder);

// Removes backup checkpoints and partial files, which only an unfinished run needs.
void folder_tidy(const Folder *folder);

void folder_free(Folder *folder);

// An object that holds the `format` number.
cJSON *format_new_object(void);

// Refuses a stored object that has no format number, or a newer one.
bool format_check(const cJSON *json, const char *path, Error *error);

// A stored JSON file, or NULL. Its confusion matrices are read through base/matrix.h.
cJSON *format_load_unchecked(const char *path, Error *error);

// A stored JSON file of a known format, or NULL.
cJSON *format_load(const char *path, Error *error);
