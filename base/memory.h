// Allocation for small bookkeeping structures, which ends the process if memory runs out. Anything
// that grows with the user's data or networks must be allocated with a check instead, and fail with
// an Error.
#pragma once

#include <stddef.h>

// Ends the process for want of memory. It aborts, unless the handler that is set here exits first.
__attribute__((noreturn)) void memory_exhausted(void);
void memory_on_exhaustion(void (*handler)(void));

// Zeroed; release with free().
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
#define NEW(type, count) ((type *)memory_new(count, sizeof(type)))

// Makes room for one more item in an array of `count` that has only ever grown through this call.
__attribute__((returns_nonnull)) void *memory_extend(void *items, size_t count, size_t size);
#define APPEND(items, count, item)                               \
    do {                                                         \
        (items) = memory_extend(items, count, sizeof(*(items))); \
        (items)[count] = (item);                                 \
        (count)++;                                               \
    } while (0)

// Allocations that are released together. A zeroed Pool is empty.
typedef struct {
    void **blocks;
    size_t count;
} Pool;

// Takes over a block from malloc, and returns it.
void *pool_adopt(Pool *pool, void *block);
#define POOL_NEW(pool, type, count) ((type *)pool_adopt(pool, NEW(type, count)))

void pool_free(Pool *pool);
