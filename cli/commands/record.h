// The record, checkpoints/study.json, stores how a run began, so that it can be opened again.
#pragma once

#include "cli/commands/command.h"

// Writes the record. The experiment must have its hashes, and config.yaml must exist.
bool record_save(const Experiment *experiment, const Folder *folder, Error *error);

// Returns NULL if the record is missing or damaged; `damage` is empty if it is missing. The
// functions below all accept a NULL record.
cJSON *record_load(const Folder *folder, Error *damage);

// Writes config.yaml again if it is missing.
bool record_restore_config(const cJSON *record, const Folder *folder, Error *error);

// Reads the run's config.yaml, and applies the overrides that are allowed when resuming. Fails if
// the file has changed.
bool record_open_config(Workspace *workspace, const cJSON *record, const Folder *folder,
                        const Arguments *arguments, Error *error);

// Loads the data and the graphs, after record_open_config. Fails if the data has changed.
bool record_open_experiment(Workspace *workspace, const cJSON *record, const Folder *folder,
                            Error *error);
