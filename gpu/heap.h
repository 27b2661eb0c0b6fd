// A queue's device memory. It comes from the driver in large slabs, which stay with the queue from
// job to job, since freeing one waits for every stream on the card. That happens only when a slab
// is outgrown, or the card is full. What is given back can be taken again at once, because the
// queue's work runs in order.
#pragma once

#include "gpu/queue.h"

// The least that the heap takes from the driver at once, while the card has that much.
size_t heap_slab_bytes(const Queue *queue);

// Not cleared. NULL if the card is full, which is no failure of the queue.
void *heap_take(Queue *queue, size_t bytes);

// The same for the back end's own needs, where a full card fails the queue.
void *heap_require(Queue *queue, size_t bytes);

void heap_give_back(Queue *queue, void *memory);

// Returns every slab to the driver. The caller holds card_lock.
void heap_free(Heap *heap);
