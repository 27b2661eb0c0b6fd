// The CPU back end, in one variant for each instruction set.
#pragma once

#include "nn/backend.h"

enum { MAX_THREADS = 256 };

typedef enum { KERNELS_AUTO, KERNELS_AVX512, KERNELS_AVX2, KERNELS_PORTABLE } Kernels;
extern const char *const kernels_names[];

// NULL if this processor cannot run them, or a limit on memory leaves no room for them.
const Backend *cpu_backend(Kernels kernels, Error *error);

// The variants that this processor can run, fastest first; NULL past the last.
const Backend *cpu_variant(int index);

// The cores that the process may use, by its affinity and its cgroup's quota.
int cpu_count_cores(void);
