// The CUDA back end as callers see it: cards, queues and recordings.
#include "base/numbers.h"
#include "gpu/blas.h"
#include "gpu/conv_plan.h"
#include "gpu/heap.h"
#include "gpu/kernels.h"
#include "gpu/schedule.h"
#include "gpu/transfer.h"

#include <stdlib.h>

static void *allocate(const Backend *self, size_t bytes) {
    Queue *queue = queue_enter(self);
    void *memory = heap_take(queue, bytes);
    transfer_flush(queue);
    if (memory)
        CUDA(queue, cudaMemsetAsync, memory, 0, bytes, queue->stream);
    return memory;
}

static void release(const Backend *self, void *memory) {
    heap_give_back(queue_enter(self), memory);
}

static void upload(const Backend *self, void *device, const void *host, size_t bytes) {
    transfer_upload(queue_enter(self), device, host, bytes);
}

static void download(const Backend *self, void *host, const void *device, size_t bytes) {
    transfer_download(queue_enter(self), host, device, bytes);
}

static void launch_once(Queue *queue, const Schedule *schedule) {
    transfer_flush(queue);
    pthread_mutex_lock(&card_lock);
    schedule_launch(schedule, queue);
    pthread_mutex_unlock(&card_lock);
}

static void launch_agenda(Queue *queue) {
    if (queue->is_collecting)
        return;
    Schedule schedule = schedule_create(queue);
    launch_once(queue, &schedule);
    schedule_free(&schedule, queue);
}

static void run(const Backend *self, const Step *steps, int count, int threads) {
    Queue *queue = queue_enter(self);
    for (int i = 0; i < count; i++)
        steps[i].function(steps[i].call, queue);
    launch_agenda(queue);
}

static void feed(const Backend *self, const Feed *batch) {
    Queue *queue = queue_enter(self);
    gpu_feed(queue, batch);
    launch_agenda(queue);
}

static void scale(const Backend *self, const Scale *scaling) {
    Queue *queue = queue_enter(self);
    gpu_scale(queue, scaling);
    launch_agenda(queue);
}

static void update(const Backend *self, const Update *step, int threads) {
    Queue *queue = queue_enter(self);
    gpu_update(queue, step);
    launch_agenda(queue);
}

struct Recording {
    Schedule schedule;
    cudaGraphExec_t graph; // NULL until the second time
};

static void capture(Queue *queue, Recording *recording) {
    cudaGraph_t graph = NULL;
    pthread_mutex_lock(&card_lock);
    if (CUDA(queue, cudaStreamBeginCapture, queue->stream, cudaStreamCaptureModeThreadLocal)) {
        schedule_launch(&recording->schedule, queue);
        if (CUDA(queue, cudaStreamEndCapture, queue->stream, &graph))
            CUDA(queue, cudaGraphInstantiate, &recording->graph, graph, 0);
    }
    if (graph)
        CUDA(queue, cudaGraphDestroy, graph);
    pthread_mutex_unlock(&card_lock);
}

// Launches the work directly the first time, captures it as a CUDA graph the second time, and
// replays that from then on. The first time cannot be captured, since the driver and the libraries
// load their kernels during it.
static void repeat(const Backend *self, Recording **recording, void (*work)(void *),
                   void *argument) {
    Queue *queue = queue_enter(self);
    if (!*recording) {
        queue->is_collecting = true;
        work(argument);
        queue->is_collecting = false;
        *recording = NEW(Recording, 1);
        (*recording)->schedule = schedule_create(queue);
        launch_once(queue, &(*recording)->schedule);
        return;
    }
    transfer_flush(queue);
    if (queue->card->options.observe) {
        schedule_profile(&(*recording)->schedule, queue);
        return;
    }
    if (!(*recording)->graph && !queue->failed)
        capture(queue, *recording);
    if (!queue->failed)
        CUDA(queue, cudaGraphLaunch, (*recording)->graph, queue->stream);
}

static void forget(const Backend *self, Recording *recording) {
    Queue *queue = queue_enter(self);
    if (!recording)
        return;
    if (recording->graph)
        CUDA(queue, cudaGraphExecDestroy, recording->graph);
    schedule_free(&recording->schedule, queue);
    free(recording);
}

static bool check(const Backend *self, Error *error) {
    const Queue *queue = (const Queue *)self;
    if (queue->failed)
        *error = queue->error;
    return !queue->failed;
}

// The caller holds card_lock.
static void destroy_queue(Queue *queue) {
    transfer_close(queue);
    heap_free(&queue->heap);
    if (queue->stream)
        cudaStreamDestroy(queue->stream);
    free(queue);
}

// Keeps a closed queue for reuse. Closing the card's last open queue releases the card.
static void close_queue(const Backend *self) {
    Queue *queue = queue_enter(self);
    SharedCard *card = queue->card;
    if (queue->has_drained)
        transfer_drain(queue);
    pthread_mutex_lock(&card_lock);
    if (queue->failed) {
        destroy_queue(queue);
    } else {
        queue->next_idle = card->idle;
        card->idle = queue;
    }
    if (--card->open_count == 0) {
        conv_plans_free(card);
        blas_close(card);
        while ((queue = card->idle)) {
            card->idle = queue->next_idle;
            destroy_queue(queue);
        }
        free(card);
    }
    pthread_mutex_unlock(&card_lock);
}

static const Backend *fork_queue(const Backend *self, Error *error);

#define X(ID, name) [OP_##ID] = &gpu_kernel_##name,
static const Kernel *const kernels[OP_COUNT] = {OPS(X) GENERAL_OPS(X)};
#undef X

// The caller holds card_lock. The first queue measures the card's free memory.
static Queue *create_queue(SharedCard *card) {
    Queue *queue = NEW(Queue, 1);
    queue->card = card;
    queue_enter(&queue->backend);
    size_t total;
    if (CUDA(queue, cudaStreamCreateWithFlags, &queue->stream, cudaStreamNonBlocking) &&
        transfer_open(queue) && !card->free_bytes)
        CUDA(queue, cudaMemGetInfo, &card->free_bytes, &total);
    queue->backend = (Backend){.device = card->device.text,
                               .variant = card->name.text,
                               .free_bytes = card->free_bytes,
                               .multiprocessors = card->multiprocessors,
                               .spare_bytes = heap_slab_bytes(queue) / 3 * 2,
                               .kernels = kernels,
                               .fork = fork_queue,
                               .close = close_queue,
                               .allocate = allocate,
                               .release = release,
                               .upload = upload,
                               .download = download,
                               .run = run,
                               .feed = feed,
                               .scale = scale,
                               .update = update,
                               .repeat = repeat,
                               .forget = forget,
                               .check = check};
    return queue;
}

static const Backend *open_queue(SharedCard *card, Error *error) {
    pthread_mutex_lock(&card_lock);
    Queue *queue = card->idle ?: create_queue(card);
    card->idle = queue->next_idle;
    card->open_count++;
    pthread_mutex_unlock(&card_lock);
    if (!queue->failed && !queue->squares)
        queue->squares = heap_require(queue, MAX_UPDATE_BLOCKS * sizeof(float));
    if (check(&queue->backend, error))
        return &queue->backend;
    close_queue(&queue->backend);
    return NULL;
}

static const Backend *fork_queue(const Backend *self, Error *error) {
    return open_queue(((const Queue *)self)->card, error);
}

// A driver runs any runtime of its own major version, or of an earlier one.
static bool check_driver(Error *error) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    return driver / 1000 >= CUDART_VERSION / 1000 ||
           FAIL(error,
                "the NVIDIA driver is too old: it supports CUDA %d.%d, and nas was built with CUDA "
                "%d; update the driver, or build nas with an older CUDA Toolkit",
                driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
}

static const Backend *open_card(int index, CudaOptions options, Error *error) {
    if (!check_driver(error))
        return NULL;
    struct cudaDeviceProp properties;
    cudaError_t status = cudaGetDeviceProperties(&properties, index);
    if (status != cudaSuccess) {
        error_set(error, "cuda:%d: %s", index, cudaGetErrorString(status));
        return NULL;
    }
    SharedCard *card = NEW(SharedCard, 1);
    *card = (SharedCard){.index = index,
                         .options = options,
                         .device = phrase_format("cuda:%d", index),
                         .name = phrase_format("%s", properties.name),
                         .multiprocessors = properties.multiProcessorCount};
    return open_queue(card, error);
}

const CudaModule nas_cuda_module = {CUDA_MODULE_FINGERPRINT, open_card};
