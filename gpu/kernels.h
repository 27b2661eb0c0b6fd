// What the .cu files offer the back end.
#pragma once

#include "gpu/queue.h"

// KERNEL(name), in any .cu file, defines an op's kernel.
#define X(ID, name) extern const Kernel gpu_kernel_##name;
OPS(X)
GENERAL_OPS(X)
#undef X

// These launch at once.
void gpu_launch_strands(const Queue *queue, const Launch *strands);
void gpu_launch_copies(const Queue *queue, const Copies *copies);

// These add to the agenda, as the kernels do.
void gpu_feed(const Queue *queue, const Feed *feed);
void gpu_scale(const Queue *queue, const Scale *scale);
void gpu_update(const Queue *queue, const Update *update);
void gpu_muon(const Queue *queue, const Update *update); // the end of gpu_update
