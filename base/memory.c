#include "base/memory.h"

#include <stdlib.h>

static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

void memory_exhausted(void) {
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

static void *require(void *block) {
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_new(size_t count, size_t size) {
    return require(calloc(count ? count : 1, size));
}

void *memory_extend(void *items, size_t count, size_t size) {
    // The capacity is the count rounded up to a power of two, so it need not be stored.
    if (count & (count - 1))
        return items;
    return require(reallocarray(items, count ? 2 * count : 1, size));
}

void *pool_adopt(Pool *pool, void *block) {
    APPEND(pool->blocks, pool->count, block);
    return block;
}

void pool_free(Pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        free(pool->blocks[i]);
    free(pool->blocks);
    *pool = (Pool){0};
}
