// What the kernels' host sides share: adding work to the agenda, with the memory that it touches.
#pragma once

#include "gpu/tasks/block.cuh"

#include <algorithm>
#include <type_traits>
#include <vector>

extern "C" {
#include "gpu/kernels.h"
}

#define X(Task) struct Task;
TASKS(X)
#undef X

#define X(Task)                               \
    inline Item item_of(const Task *) {       \
        return {#Task, nullptr, TASK_##Task}; \
    }
TASKS(X)
#undef X

inline unsigned divided_up(size_t value, size_t divisor) {
    return static_cast<unsigned>((value + divisor - 1) / divisor);
}

// How the blocks of a task share out a tensor: each has some rows of one case.
struct Tiles {
    Grid grid;
    Tiling rows;
    unsigned row_size; // in values

    unsigned blocks() const {
        return grid.cases * grid.tiles;
    }
    Tiling values() const {
        return {rows.case_size * row_size, rows.tile_size * row_size};
    }
};

// With `rows_per_tile` at most, but for a last tile that is shorter.
inline Tiles tiles_with(unsigned cases, unsigned rows, unsigned row_size, unsigned rows_per_tile) {
    rows_per_tile = std::min(rows_per_tile, rows);
    return {{cases, divided_up(rows, rows_per_tile)}, {rows, rows_per_tile}, row_size};
}

// The tiles depend on the shape alone, so that the ops on one tensor agree on them, and can share a
// strand. A small case is one tile, and then a convolution or a pool can join the strand too.
inline Tiles tiles_of(unsigned cases, unsigned rows, unsigned row_size) {
    constexpr size_t TILE_VALUES = 5120, ENOUGH_BLOCKS = 1024, MAX_TILES = 128, ROW_STEP = 16;
    size_t tiles = std::min({size_t{divided_up(size_t{rows} * row_size, TILE_VALUES)},
                             size_t{divided_up(ENOUGH_BLOCKS, cases)}, MAX_TILES});
    return tiles_with(cases, rows, row_size, round_up(divided_up(rows, tiles), ROW_STEP));
}

// A row is a position with its channels, where the shape has those.
inline Tiles tiles_of(Shape shape) {
    unsigned cases = shape.rank > 1 ? shape.dims[0] : 1,
             row_size = shape.rank > 2 ? shape.dims[1] : 1;
    return tiles_of(cases, shape_count(shape) / cases / row_size, row_size);
}

// These functions declare the memory that a task accesses. With this one, any block may touch any
// of it.
template <typename T> Access all_of(const T *memory, size_t count) {
    return {memory, count * sizeof(T)};
}

inline Access all_of(Weight weight) {
    return all_of(weight.probability, 1);
}

// Each block touches its own tile.
template <typename T> Access tile_of(const T *memory, Tiles tiles) {
    return {memory, sizeof(T) * tiles.grid.cases * tiles.values().case_size,
            sizeof(T) * tiles.values().tile_size};
}

// Each block touches anything of its own case.
template <typename T> Access case_of(const T *memory, size_t count, Grid grid) {
    return {memory, count * sizeof(T), grid.tiles == 1 ? count * sizeof(T) / grid.cases : 0};
}

// Each block has `count` values of its own.
template <typename T> Access block_of(const T *memory, size_t count, Grid grid) {
    return tile_of(memory, {grid, {grid.tiles, 1}, static_cast<unsigned>(count)});
}

using Accesses = std::vector<Access>;

inline void add_item(const Queue *queue, Item item, Accesses reads, const Accesses &writes) {
    for (Access access : writes)
        reads.push_back({.memory = access.memory,
                         .bytes = access.bytes,
                         .tile_bytes = access.tile_bytes,
                         .writes = true});
    item.accesses = reads.data();
    item.access_count = static_cast<int>(reads.size());
    agenda_add(&const_cast<Queue *>(queue)->agenda, item);
}

// What is both read and written need only be among the writes.
template <typename Task>
void add_task(const Queue *queue, const Task &task, Grid grid, const Accesses &reads,
              const Accesses &writes, size_t bytes = sizeof(Task)) {
    static_assert(sizeof(TaskHeader) + sizeof(Task) <= MAX_STRAND_BYTES);
    Item item = item_of(&task);
    item.grid = grid;
    item.argument = &task;
    item.bytes = bytes;
    add_item(queue, item, reads, writes);
}

// Has call(queue) launch its own work. With no reads or writes, it may touch anything.
template <typename Function>
void add_call(const Queue *queue, const char *name, Function call, const Accesses &reads = {},
              const Accesses &writes = {}) {
    static_assert(std::is_trivially_copyable_v<Function>);
    Item item = {name, [](const Queue *own, const void *function) {
                     (*static_cast<const Function *>(function))(own);
                 }};
    item.argument = &call;
    item.bytes = sizeof call;
    add_item(queue, item, reads, writes);
}

// Launches a kernel immediately, bypassing the agenda. A Kernel's functions must use add_kernel.
template <typename... Parameters, typename... Arguments>
void launch(const Queue *queue, void (*kernel)(Parameters...), size_t blocks,
            Arguments... arguments) {
    cudaLaunchConfig_t config = {dim3(static_cast<unsigned>(blocks)), dim3(THREADS), 0,
                                 queue->stream};
    CUDA(queue, cudaLaunchKernelEx, &config, kernel, arguments...);
}

// A kernel with a launch of its own, which waits for all earlier work.
template <typename... Parameters, typename... Arguments>
void add_kernel(const Queue *queue, const char *name, void (*kernel)(Parameters...), size_t blocks,
                Arguments... arguments) {
    if (blocks > 0)
        add_call(queue, name, [=](const Queue *own) { launch(own, kernel, blocks, arguments...); });
}

template <typename Visit>
__global__ void for_each_kernel(unsigned count, const __grid_constant__ Visit visit) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i < count)
        visit(i);
}

// Calls visit(i) on the card for each i below `count`, in a launch of its own. This is the short
// way to write an op. Only an op that is frequent enough to be worth fusing needs a task.
template <typename Visit> void for_each(const Queue *queue, size_t count, Visit visit) {
    add_kernel(queue, "for_each", for_each_kernel<Visit>, divided_up(count, THREADS),
               static_cast<unsigned>(count), visit);
}

inline Divisor divisor_of(size_t value) {
    unsigned shift = 0;
    while (size_t{1} << shift < value)
        shift++;
    return {static_cast<unsigned>(value),
            static_cast<unsigned>((((size_t{1} << shift) - value) << 32) / value + 1), shift};
}

inline unsigned count_of(const Operand &operand) {
    return static_cast<unsigned>(shape_count(operand.shape));
}

inline unsigned size_of(const Operand &operand, int axis) {
    return static_cast<unsigned>(operand.shape.dims[axis]);
}

inline Target gradient_of(const Operand &operand) {
    return {operand.gradient, operand.gradient && operand.accumulate};
}

inline const CudaOptions &options_of(const Call *call) {
    return reinterpret_cast<const Queue *>(call->memory->backend)->card->options;
}

// An operand that may be absent.
inline Operand optional_input(const Call *call, int index) {
    return index < call->input_count ? call->inputs[index] : Operand{};
}

// Device memory that lasts as long as the plan. Tasks keep their partial sums in it, since sharing
// the plan's scratch memory would make them wait for each other.
template <typename T> bool call_allocate(const Call *call, T *&memory, size_t count, Error *error) {
    memory = static_cast<T *>(device_pool_allocate(call->memory, count * sizeof(T), error));
    return memory != nullptr;
}

template <typename T> T *call_copy(const Call *call, const T *host, size_t count, Error *error) {
    return static_cast<T *>(device_pool_copy(call->memory, host, count * sizeof(T), error));
}

template <typename T> const T &state_of(const Call *call) {
    return *static_cast<const T *>(call->state);
}

template <typename T> T &create_state(Call *call, Pool *pool) {
    call->state = POOL_NEW(pool, T, 1);
    return *static_cast<T *>(call->state);
}

#define KERNEL(name) const Kernel gpu_kernel_##name
