#include "nn/cpu/blas.h"

#include "base/system.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

// OpenBLAS exports its allocator, but has no header for it. A freed buffer stays mapped, and goes
// to the next call.
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

// A buffer has 128 MiB on x86-64, and less on other processors. Calls touch little of it.
enum { BUFFER_BYTES = 129 << 20, MAX_BUFFERS = 32 };

// The buffers may take this fraction of the limit, unless a single one needs more.
#define SHARE_OF_LIMIT 0.125

static atomic_bool is_rationed;
static sem_t free_buffers;

static bool has_room_for_buffer(void) {
    void *trial =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, BUFFER_BYTES) == 0;
}

static bool ration_buffers(double limit, Error *error) {
    double affordable = fmin(SHARE_OF_LIMIT * limit / BUFFER_BYTES, MAX_BUFFERS);
    int wanted = (int)fmax(1, fmin(affordable, (double)sysconf(_SC_NPROCESSORS_ONLN))), count = 0;
    void *buffers[MAX_BUFFERS];
    while (count < wanted && has_room_for_buffer())
        buffers[count++] = blas_memory_alloc(0);
    for (int i = 0; i < count; i++)
        blas_memory_free(buffers[i]);
    if (count == 0)
        return FAIL(error,
                    "not enough memory: OpenBLAS needs %s more, which the limit of %s does not "
                    "leave; raise `ulimit -v` or `ulimit -d`",
                    system_phrase_bytes(BUFFER_BYTES).text, system_phrase_bytes(limit).text);
    sem_init(&free_buffers, false, count);
    is_rationed = true;
    return true;
}

bool blas_reserve_buffers(Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_ready;
    pthread_mutex_lock(&lock);
    double limit = system_mapping_limit();
    bool ok = is_ready = is_ready || isinf(limit) || ration_buffers(limit, error);
    pthread_mutex_unlock(&lock);
    return ok;
}

void blas_begin(void) {
    while (is_rationed && sem_wait(&free_buffers) != 0)
        continue; // a signal interrupted the wait
}

void blas_end(void) {
    if (is_rationed)
        sem_post(&free_buffers);
}
