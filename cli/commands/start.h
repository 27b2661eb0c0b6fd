// Starts a run in a new folder, for `search` and `tune`.
#pragma once

#include "cli/commands/command.h"

// Derives a run's name: NAME.yaml, NAME.csv.gz, NAME/ and NAME/*.csv all give NAME.
Phrase start_name_of(const char *operand);

// Fills a workspace with a config and its data.
typedef bool Loader(Workspace *workspace, const Arguments *arguments, void *state, Error *error);

// Executes the run in the folder that -o names, or else in runs/`name`. Returns the exit status.
int start_run(const Arguments *arguments, const char *name, Loader *load, void *state);
