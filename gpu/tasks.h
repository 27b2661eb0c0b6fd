// What the host and the card share of tasks. A task is the part of an op that a block of threads
// can do without waiting for other blocks. A strand is a list of tasks that the same blocks do one
// after another, and a launch runs several strands side by side.
#pragma once

#include <stdbool.h>

// Each is a struct in gpu/tasks/, with a function `run`.
#define TASKS(X)         \
    X(Map)               \
    X(Reduce)            \
    X(Convolve)          \
    X(FilterGradient)    \
    X(Depthwise)         \
    X(DepthwiseGradient) \
    X(TileMoments)       \
    X(BatchMoments)      \
    X(Normalize)         \
    X(TileGradientSums)  \
    X(BatchGradientSums) \
    X(NormGradient)      \
    X(Activate)          \
    X(ActivateGradient)  \
    X(ScanWindows)       \
    X(PoolGradient)      \
    X(Mix)               \
    X(MixGradient)       \
    X(ShareGradient)     \
    X(Rows)              \
    X(Perturb)           \
    X(Gather)            \
    X(SumSquares)        \
    X(Optimize)

typedef enum {
#define X(Task) TASK_##Task,
    TASKS(X)
#undef X
} TaskKind;

enum { BLOCK_THREADS = 256 };
enum { MAX_STRANDS = 64 };        // in a launch
enum { MAX_STRAND_BYTES = 8192 }; // a block copies its strand into shared memory

// A task's blocks: one for each tile of each case.
typedef struct {
    unsigned cases, tiles;
} Grid;

// In the table of tasks, each follows a header, and is padded to a multiple of its size.
typedef struct __attribute__((aligned(16))) {
    TaskKind kind;
    unsigned length; // with this header, in headers
    unsigned cycles; // in a timed launch, the strand's first block notes how long it took
} TaskHeader;

typedef struct {
    unsigned first_block, tiles;
    unsigned start, length; // in the table, in headers
} Strand;

typedef struct {
    TaskHeader *table; // the device's memory
    unsigned blocks, count;
    bool is_timed;
    Strand strands[MAX_STRANDS];
} Launch;

// From pinned host memory to the device.
typedef struct {
    char *to;
    const char *from;
    unsigned bytes;
} Copy;

enum { MAX_COPIES = 32 };

typedef struct {
    int count;
    Copy items[MAX_COPIES];
} Copies;
