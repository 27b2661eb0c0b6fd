#include "gpu/heap.h"

#include "base/numbers.h"
#include "gpu/transfer.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 }; // what the libraries' workspaces need

// The index of the first taken span that starts at the address or later.
static int find_taken(const Heap *heap, const char *address) {
    int low = 0, high = heap->taken_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if ((uintptr_t)heap->taken[middle].start < (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Takes the slab's first gap that is wide enough, if it has one.
static void *take_from(Heap *heap, Span slab, size_t bytes) {
    char *start = slab.start, *end = slab.start + slab.bytes;
    int next = find_taken(heap, start), last = find_taken(heap, end);
    for (; next < last && (size_t)(heap->taken[next].start - start) < bytes; next++)
        start = heap->taken[next].start + heap->taken[next].bytes;
    if ((size_t)(end - start) < bytes)
        return NULL;
    APPEND(heap->taken, heap->taken_count, (Span){0});
    memmove(&heap->taken[next + 1], &heap->taken[next],
            (heap->taken_count - 1 - next) * sizeof(Span));
    heap->taken[next] = (Span){start, bytes};
    return start;
}

static bool add_slab(Queue *queue, size_t bytes) {
    Span slab = {NULL, bytes};
    pthread_mutex_lock(&card_lock);
    cudaError_t status = cudaMalloc((void **)&slab.start, bytes);
    pthread_mutex_unlock(&card_lock);
    if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError(); // clears it
        return false;
    }
    if (queue_expect(queue, status, "cudaMalloc"))
        APPEND(queue->heap.slabs, queue->heap.slab_count, slab);
    return status == cudaSuccess;
}

static void free_empty_slabs(Queue *queue) {
    Heap *heap = &queue->heap;
    int kept = 0;
    transfer_drain(queue);
    pthread_mutex_lock(&card_lock);
    for (const Span *slab = heap->slabs; slab < heap->slabs + heap->slab_count; slab++)
        if (find_taken(heap, slab->start) < find_taken(heap, slab->start + slab->bytes))
            heap->slabs[kept++] = *slab;
        else
            CUDA(queue, cudaFree, slab->start);
    pthread_mutex_unlock(&card_lock);
    heap->slab_count = kept;
}

// Frees the memory of the card's closed queues. That is safe because their streams have finished,
// and open_queue allocates again what the back end itself kept there.
static void free_idle_heaps(SharedCard *card) {
    pthread_mutex_lock(&card_lock);
    for (Queue *idle = card->idle; idle; idle = idle->next_idle) {
        heap_free(&idle->heap);
        idle->blas_workspace = idle->squares = NULL;
    }
    pthread_mutex_unlock(&card_lock);
}

// All the streams' first slabs together take a quarter of the card at most.
size_t heap_slab_bytes(const Queue *queue) {
    enum { SLABS_IN_A_CARD = 128, SMALL_SLAB_BYTES = 32 << 20 };
    int streams = queue->card->options.streams;
    size_t share = queue->card->free_bytes / MAX(SLABS_IN_A_CARD, 4 * streams);
    return streams ? share : MIN(share, SMALL_SLAB_BYTES);
}

static bool grow(Queue *queue, size_t bytes) {
    size_t usual = queue->card->options.isolates ? 0 : heap_slab_bytes(queue);
    if (bytes <= usual && add_slab(queue, usual))
        return true;
    // Otherwise a queue whose networks keep growing would also keep every slab that it has
    // outgrown.
    free_empty_slabs(queue);
    if (add_slab(queue, bytes))
        return true;
    free_idle_heaps(queue->card);
    return add_slab(queue, bytes);
}

void *heap_take(Queue *queue, size_t bytes) {
    Heap *heap = &queue->heap;
    bytes = round_up(MAX(bytes, 1), queue->card->options.isolates ? 1 : ALIGNMENT);
    for (int i = 0; i < heap->slab_count; i++) {
        void *memory = take_from(heap, heap->slabs[i], bytes);
        if (memory)
            return memory;
    }
    return grow(queue, bytes) ? take_from(heap, heap->slabs[heap->slab_count - 1], bytes) : NULL;
}

void *heap_require(Queue *queue, size_t bytes) {
    void *memory = heap_take(queue, bytes);
    if (!memory)
        queue_expect(queue, cudaErrorMemoryAllocation, "cudaMalloc");
    return memory;
}

void heap_give_back(Queue *queue, void *memory) {
    Heap *heap = &queue->heap;
    int index = find_taken(heap, memory);
    heap->taken_count--;
    memmove(&heap->taken[index], &heap->taken[index + 1],
            (heap->taken_count - index) * sizeof(Span));
    if (queue->card->options.isolates)
        free_empty_slabs(queue);
}

void heap_free(Heap *heap) {
    for (int i = 0; i < heap->slab_count; i++)
        cudaFree(heap->slabs[i].start);
    free(heap->slabs);
    free(heap->taken);
    *heap = (Heap){0};
}
