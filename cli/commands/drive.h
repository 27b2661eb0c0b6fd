// What `search` and `resume` share: the ranks, the signals, and the run with its progress.
#pragma once

#include "cli/commands/command.h"

// Gives the exit status of `lead`. Under MPI, only rank 0 calls that, and the others train for it.
int drive_launch(const Arguments *arguments, int (*lead)(const Arguments *arguments));

// From here on, a signal stops the process with the command that continues the run.
void drive_catch_signals(const Folder *folder, const Arguments *arguments, bool resuming);

// Runs an identified experiment in a locked folder that has its config.yaml, and gives the exit
// status.
int drive_run(const Experiment *experiment, Folder *folder, const Arguments *arguments,
              bool has_record);

// Brings a finished run's report.html up to date, and gives the exit status.
int drive_save_report(const Folder *folder);

// An Observer's `warn`.
void drive_warn(const char *message);
