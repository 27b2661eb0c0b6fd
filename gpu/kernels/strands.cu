// The kernel that runs every task, and the one that fetches uploads.
#include "gpu/kernels/launch.cuh"
#include "gpu/tasks/activation.cuh"
#include "gpu/tasks/conv.cuh"
#include "gpu/tasks/mix.cuh"
#include "gpu/tasks/norm.cuh"
#include "gpu/tasks/pool.cuh"
#include "gpu/tasks/rows.cuh"
#include "gpu/tasks/strided.cuh"
#include "gpu/tasks/training.cuh"

FORMULA void run_task(const TaskHeader *header, Block block) {
    switch (header->kind) {
#define X(Task)                                                  \
    case TASK_##Task:                                            \
        run(*reinterpret_cast<const Task *>(header + 1), block); \
        break;
        TASKS(X)
#undef X
    }
}

// Two blocks share a multiprocessor, which leaves each thread 128 registers.
static __global__ void __launch_bounds__(THREADS, 2)
    strands_kernel(const __grid_constant__ Launch launch) {
    __shared__ uint4 tasks[MAX_STRAND_BYTES / sizeof(uint4)];
    __shared__ float4 workspace[WORKSPACE_FLOATS / 4];
    static_assert(sizeof(TaskHeader) == sizeof(uint4));
    unsigned own = 0;
    while (own + 1 < launch.count && launch.strands[own + 1].first_block <= blockIdx.x)
        own++;
    const Strand &strand = launch.strands[own];
    for (unsigned i = threadIdx.x; i < strand.length; i += THREADS)
        tasks[i] = reinterpret_cast<const uint4 *>(launch.table)[strand.start + i];
    __syncthreads(); // the strand is there

    const unsigned index = blockIdx.x - strand.first_block;
    const Block block = {.index = index,
                         .n = index / strand.tiles,
                         .tile = index % strand.tiles,
                         .workspace = &workspace[0].x};
    const TaskHeader *headers = reinterpret_cast<const TaskHeader *>(tasks);
    for (unsigned at = 0; at < strand.length; at += headers[at].length) {
        const unsigned began = static_cast<unsigned>(clock64());
        run_task(&headers[at], block);
        __syncthreads(); // the next task sees what this one wrote
        if (launch.is_timed && index == 0 && threadIdx.x == 0)
            launch.table[strand.start + at].cycles = static_cast<unsigned>(clock64()) - began;
    }
}

void gpu_launch_strands(const Queue *queue, const Launch *strands) {
    launch(queue, strands_kernel, strands->blocks, *strands);
}

constexpr unsigned COPIED_BYTES = THREADS * sizeof(unsigned); // by a block

// Both addresses of a copy are aligned as a float is.
static __global__ void copies_kernel(const __grid_constant__ Copies copies) {
    unsigned block = blockIdx.x;
    const Copy *copy = copies.items;
    for (; block * COPIED_BYTES >= copy->bytes; copy++)
        block -= (copy->bytes + COPIED_BYTES - 1) / COPIED_BYTES;
    unsigned at = block * COPIED_BYTES + threadIdx.x * sizeof(unsigned);
    if (at + sizeof(unsigned) <= copy->bytes)
        *reinterpret_cast<unsigned *>(copy->to + at) =
            *reinterpret_cast<const unsigned *>(copy->from + at);
    else
        for (; at < copy->bytes; at++)
            copy->to[at] = copy->from[at];
}

void gpu_launch_copies(const Queue *queue, const Copies *copies) {
    size_t blocks = 0;
    for (int i = 0; i < copies->count; i++)
        blocks += divided_up(copies->items[i].bytes, COPIED_BYTES);
    launch(queue, copies_kernel, blocks, *copies);
}
