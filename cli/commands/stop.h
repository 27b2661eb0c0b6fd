// Signals that ask a run to save and stop.
#pragma once

#include <stdatomic.h>

// The number of the first such signal, or 0.
extern atomic_int stop_signal;

// After this call, a stop signal sets stop_signal and starts a deadline. If the deadline passes, or
// a second Ctrl-C comes, the process prints `advice` and exits, which is safe because checkpoints
// are replaced atomically. If `advice` is NULL it exits silently and 0.1 s later, so that under MPI
// rank 0 can print first.
void stop_catch_signals(const char *advice);

// Cancels the deadline. Call it once everything is saved.
void stop_lift_deadline(void);
