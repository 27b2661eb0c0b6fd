#include "gpu/transfer.h"

#include "base/numbers.h"
#include "gpu/kernels.h"

// A thread that waits for this event sleeps instead of spinning, so there may be more streams than
// the host has cores.
static bool create_event(Queue *queue, cudaEvent_t *event) {
    return CUDA(queue, cudaEventCreateWithFlags, event,
                cudaEventDisableTiming | cudaEventBlockingSync);
}

bool transfer_open(Queue *queue) {
    bool ok = CUDA(queue, cudaMallocHost, (void **)&queue->slots, RING_BYTES);
    for (int i = 0; ok && i < SLOT_COUNT; i++)
        ok = create_event(queue, &queue->slot_is_free[i]);
    return ok && create_event(queue, &queue->has_drained);
}

void transfer_close(Queue *queue) {
    for (int i = 0; i < SLOT_COUNT && queue->slot_is_free[i]; i++)
        cudaEventDestroy(queue->slot_is_free[i]);
    if (queue->has_drained)
        cudaEventDestroy(queue->has_drained);
    cudaFreeHost(queue->slots);
}

void transfer_flush(Queue *queue) {
    if (queue->copies.count == 0)
        return;
    gpu_launch_copies(queue, &queue->copies);
    CUDA(queue, cudaEventRecord, queue->slot_is_free[queue->slot], queue->stream);
    queue->slot = (queue->slot + 1) % SLOT_COUNT;
    queue->slot_used = queue->copies.count = 0;
}

// The copies of one launch run in no order, so they must not overlap.
static bool can_join(const Queue *queue, const char *to, size_t bytes) {
    const Copies *copies = &queue->copies;
    for (const Copy *copy = copies->items; copy < copies->items + copies->count; copy++)
        if ((uintptr_t)copy->to < (uintptr_t)to + bytes &&
            (uintptr_t)to < (uintptr_t)copy->to + copy->bytes)
            return false;
    return copies->count < MAX_COPIES && queue->slot_used + bytes <= SLOT_BYTES;
}

void transfer_upload(Queue *queue, void *device, const void *host, size_t bytes) {
    for (size_t at = 0; at < bytes; at += SLOT_BYTES) {
        size_t count = MIN(SLOT_BYTES, bytes - at);
        char *to = (char *)device + at;
        if (!can_join(queue, to, count))
            transfer_flush(queue);
        if (queue->copies.count == 0)
            CUDA(queue, cudaEventSynchronize, queue->slot_is_free[queue->slot]);
        char *staged = queue->slots + (size_t)queue->slot * SLOT_BYTES + queue->slot_used;
        memcpy(staged, (const char *)host + at, count);
        queue->copies.items[queue->copies.count++] = (Copy){to, staged, (unsigned)count};
        queue->slot_used += round_up(count, 16);
    }
}

void transfer_drain(Queue *queue) {
    transfer_flush(queue);
    CUDA(queue, cudaEventRecord, queue->has_drained, queue->stream);
    CUDA(queue, cudaEventSynchronize, queue->has_drained);
}

// Through the slots too: a copy to other memory would wait for the stream inside the driver, where
// it can hold up the other queues. The stream has read any earlier upload by the time it writes.
void transfer_download(Queue *queue, void *host, const void *device, size_t bytes) {
    transfer_flush(queue);
    for (size_t at = 0; at < bytes; at += RING_BYTES) {
        size_t count = MIN(RING_BYTES, bytes - at);
        CUDA(queue, cudaMemcpyAsync, queue->slots, (const char *)device + at, count,
             cudaMemcpyDeviceToHost, queue->stream);
        transfer_drain(queue);
        memcpy((char *)host + at, queue->slots, count);
    }
    if (queue->failed)
        memset(host, 0xff, bytes);
}
