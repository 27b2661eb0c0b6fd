// The memory and processor time that this process may use.
#pragma once

#include "base/text.h"

// In bytes: the least of the machine's memory, its container's, and `ulimit -v`.
double system_memory(void);

// How many cores' time the control group may use; infinite if it has no limit.
double system_cpu_quota(void);

// Fails if that many bytes cannot fit, and says by how much.
bool system_check_memory(double bytes, Error *error);

// As in "12.5 MiB".
Phrase system_phrase_bytes(double bytes);
