#include "nn/cpu/cpu.h"

#include "base/numbers.h"
#include "base/system.h"
#include "nn/cpu/blas.h"

#include <cblas.h>
#include <math.h>
#include <sched.h>

extern const Backend cpu_backend_avx512, cpu_backend_avx2, cpu_backend_portable;

const Backend *cpu_variant(int index) {
    openblas_set_num_threads(1); // the kernels share out the work themselves
    const Backend *variants[3];
    int count = 0;
#ifdef __x86_64__
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2 && __builtin_cpu_supports("avx512f"))
        variants[count++] = &cpu_backend_avx512;
    if (has_avx2)
        variants[count++] = &cpu_backend_avx2;
#endif
    variants[count++] = &cpu_backend_portable;
    return index < count ? variants[index] : NULL;
}

const char *const kernels_names[] = {"auto", "avx512", "avx2", "portable", NULL};

const Backend *cpu_backend(Kernels kernels, Error *error) {
    if (!blas_reserve_buffers(error))
        return NULL;
    Phrase offered = {0};
    for (int i = 0; cpu_variant(i); i++) {
        if (kernels == KERNELS_AUTO || text_equal(cpu_variant(i)->variant, kernels_names[kernels]))
            return cpu_variant(i);
        phrase_list(&offered, cpu_variant(i)->variant);
    }
    error_set(error, "this processor cannot run the kernels %s; it has %s", kernels_names[kernels],
              offered.text);
    return NULL;
}

int cpu_count_cores(void) {
    cpu_set_t cores;
    int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_THREADS;
    return (int)fmin(MIN(allowed, MAX_THREADS), ceil(system_cpu_quota()));
}
