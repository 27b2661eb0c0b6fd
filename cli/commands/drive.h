// The driver that `search`, `tune` and `resume` share. It starts the MPI ranks, catches signals,
// and executes the run while showing its progress.
#pragma once

#include "cli/commands/command.h"

// Calls `lead` and returns its exit status. Under MPI only rank 0 calls it, and the other ranks
// train the jobs that rank 0 sends them.
int drive_launch(const Arguments *arguments, int (*lead)(const Arguments *arguments));

// After this call, a signal stops the run and prints the command that continues it.
void drive_catch_signals(const Folder *folder, const Arguments *arguments, bool resuming);

// Executes the run, and returns the exit status. The experiment must have its hashes, and the
// folder must be locked and hold config.yaml.
int drive_run(const Experiment *experiment, Folder *folder, const Arguments *arguments,
              bool has_record);

// Brings a finished run's report.html up to date, and gives the exit status.
int drive_save_report(const Folder *folder);

// Prints a warning. It serves as an Observer's `warn`.
void drive_warn(const char *message);
