// A queue is a CUDA stream with its memory. It is both the Backend that callers see and the Team
// that runs the kernels. A closed queue is kept for the card's next job, which saves creating it
// again.
#pragma once

#include "gpu/agenda.h"
#include "nn/cuda/module.h"

#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <pthread.h>

// Uploads pass through pinned slots in turn. A step takes one, so the ring also keeps the host from
// running far ahead of the card.
enum { SLOT_COUNT = 8, SLOT_BYTES = 256 << 10, RING_BYTES = SLOT_COUNT * SLOT_BYTES };

enum { MAX_UPDATE_BLOCKS = 256 };

typedef struct KnownPlan KnownPlan;

typedef struct {
    char *start;
    size_t bytes;
} Span;

// A queue's device memory, which heap.h manages. A zeroed Heap is empty.
typedef struct {
    Span *slabs;
    int slab_count;
    Span *taken; // sorted by address
    int taken_count;
} Heap;

// What the queues of one card share, under card_lock.
typedef struct {
    int index;
    CudaOptions options;
    Phrase device, name;
    int multiprocessors;
    size_t free_bytes; // when it was opened

    // The libraries are slow to start, so these are made when they are first needed.
    struct cublasContext *blas; // see blas.h
    cudnnHandle_t dnn;
    KnownPlan *plans; // see conv_plan.h
    int plan_count;

    Queue *idle; // a list of the closed queues
    int open_count;
} SharedCard;

struct Team {
    Backend backend; // first, so that one pointer serves as both
    SharedCard *card;
    Queue *next_idle;

    cudaStream_t stream;
    Heap heap;
    void *blas_workspace;
    float *squares; // the optimiser's partial sums, one for each of its blocks

    Agenda agenda;
    bool is_collecting; // for a recording, which launches the agenda itself

    // See transfer.h.
    char *slots;
    cudaEvent_t slot_is_free[SLOT_COUNT], has_drained;
    int slot;
    size_t slot_used;
    Copies copies;

    bool failed;
    Error error; // the first failure's
};

// Allocating, freeing, and the libraries' first use of anything may wait for the whole card, which
// is an error while any thread records. All of them hold this lock, as does any use of a library.
extern pthread_mutex_t card_lock;

// Also makes the queue's card the calling thread's.
Queue *queue_enter(const Backend *backend);

// Marks the queue as failed, keeping the message of its first failure. Returns false.
bool queue_fail(const Queue *queue, const char *what, const char *cause);

// The status's name, and the reason that cuDNN last gave this thread.
Phrase dnn_cause(cudnnStatus_t status);

// True if the status is a success.
bool queue_expect(const Queue *queue, cudaError_t status, const char *what);
bool queue_expect_dnn(const Queue *queue, cudnnStatus_t status, const char *what);

// Calls a function of the CUDA runtime, or of cuDNN.
#define CUDA(queue, function, ...) queue_expect(queue, function(__VA_ARGS__), #function)
#define DNN(queue, function, ...) queue_expect_dnn(queue, function(__VA_ARGS__), #function)
