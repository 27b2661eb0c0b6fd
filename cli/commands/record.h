// checkpoints/study.json, which records how a run began, and opening a run again by it.
#pragma once

#include "cli/commands/command.h"

// Of an experiment that is identified, and whose config.yaml is written.
bool record_save(const Experiment *experiment, const Folder *folder, Error *error);

// NULL if it is missing, and then `damage` is empty, or if it is damaged. The rest of this header
// does without it.
cJSON *record_load(const Folder *folder, Error *damage);

// Writes config.yaml again if it is missing.
bool record_restore_config(const cJSON *record, const Folder *folder, Error *error);

// Reads the run's config.yaml, unless it has changed, and the overrides that a run allows.
bool record_open_config(Workspace *workspace, const cJSON *record, const Folder *folder,
                        const Arguments *arguments, Error *error);

// Then the data, unless it has changed, and the graphs.
bool record_open_experiment(Workspace *workspace, const cJSON *record, const Folder *folder,
                            Error *error);
