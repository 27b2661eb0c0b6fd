// Packs buffers into one block of memory, reusing the space of those that are no longer needed.
#pragma once

#include <stddef.h>

typedef struct {
    size_t count;    // floats; 0 for a buffer that is never used
    int first, last; // the moments between which it holds something, both included
    size_t offset;   // set by arena_place
} Buffer;

// Sets a buffer's size, and extends its lifetime to include the step `moment`.
void buffer_use(Buffer *buffer, size_t count, int moment);

// Gives each buffer an offset on a cache line, and returns the floats that all of them need.
size_t arena_place(Buffer *buffers, int count);

// The same without sharing any memory.
size_t arena_place_apart(Buffer *buffers, int count);
