#include "cli/process.h"

#include "base/json.h"
#include "base/system.h"
#include "cli/commands/command.h"

#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static cpu_set_t given_cores;
static bool is_on_one_core;

// While it loads, OpenBLAS starts a thread for each further core, which nas never uses. Each maps
// 128 MiB, and under `ulimit -v` may try to do so for ever. So the process shows it a single core.
// OPENBLAS_NUM_THREADS cannot be set this early, since libc has yet to take up the environment.
static void hide_cores(int argc, char **argv, char **environment) {
    int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof given_cores, &given_cores) != 0)
        return;
    cpu_set_t one = {0};
    CPU_SET(current, &one);
    is_on_one_core = sched_setaffinity(0, sizeof one, &one) == 0;
}

// The loader calls what is in this section before it initialises any library.
__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(int, char **, char **) = hide_cores;

static void restore_cores(void) {
    if (is_on_one_core)
        sched_setaffinity(0, sizeof given_cores, &given_cores);
}

// A closed standard descriptor would go to the next file that is opened, and what is printed would
// then end up in that file. The stand-in is a link that is not followed: like a closed descriptor,
// it can be neither written nor opened again as /dev/stdout.
static void occupy_closed_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/proc/self", O_PATH | O_NOFOLLOW) < 0)
            open("/dev/null", O_RDONLY);
}

// Allocates nothing, and may run on any thread. A run's files are whole at every moment, so it can
// be resumed.
static void exit_without_memory(void) {
    const char *message = "nas: not enough memory; allow the process more, or use fewer threads\n";
    static pthread_mutex_t first_only = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first_only);
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(STATUS_FAILED);
}

// cJSON leaves out an item that it cannot allocate, which would give a wrong file in silence.
static void *allocate_for_json(size_t size) {
    void *block = malloc(size);
    if (!block)
        memory_exhausted();
    return block;
}

static void prepare_memory(void) {
    memory_on_exhaustion(exit_without_memory);
    cJSON_InitHooks(&(cJSON_Hooks){allocate_for_json, free});
    // A heap for each thread would take 64 MiB of the limit, however little it holds.
    if (isfinite(system_mapping_limit()))
        mallopt(M_ARENA_MAX, 1);
}

void process_prepare(void) {
    restore_cores();
    occupy_closed_descriptors();
    prepare_memory();
    // A limit on file sizes, or a reader that has gone, then gives an error instead of killing.
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}
