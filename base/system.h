// The memory and processor time that this process may use.
#pragma once

#include "base/text.h"

// The bytes that it may map, used or not, by `ulimit -v` and `ulimit -d`; infinite without these.
double system_mapping_limit(void);

// In bytes: the least of the machine's memory, its control group's, and the mapping limit.
double system_memory(void);

// How many cores' time the control group may use; infinite if it has no limit.
double system_cpu_quota(void);

// Fails if that many bytes cannot fit, and says by how much.
bool system_check_memory(double bytes, Error *error);

// As in "12.5 MiB".
Phrase system_phrase_bytes(double bytes);
