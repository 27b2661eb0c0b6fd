#include "search/experiment/cluster.h"

#include "nn/cpu/cpu.h"

#include <dlfcn.h>
#include <stdlib.h>

static Cluster cluster = {.size = 1};

const Cluster *cluster_get(void) {
    return &cluster;
}

// Loads the MPI module through the run path: beside the program, or in lib/nas. Open MPI's own
// plug-ins need its symbols to be global.
static ClusterJoin *load_module(Error *error) {
    void *module = dlopen("nas-mpi.so", RTLD_NOW | RTLD_GLOBAL);
    ClusterJoin *join = module ? (ClusterJoin *)dlsym(module, "nas_mpi_join") : NULL;
    if (!join)
        error_set(error, "cannot load MPI (%s); install libopenmpi-dev, and build nas again",
                  dlerror());
    return join;
}

static long number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

// Checks SLURM_STEP_NUM_TASKS, which only srun sets. SLURM_NTASKS is set in any batch script.
bool cluster_join(Error *error) {
    long ranks = number_in("OMPI_COMM_WORLD_SIZE"), tasks = number_in("SLURM_STEP_NUM_TASKS");
    if (ranks < 1 && tasks < 2)
        return true;
    const char *advice = "srun has not connected its tasks by MPI; use `srun --mpi=pmix`";
    if (ranks < 1 && !getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        return FAIL(error, "%s", advice);
    ClusterJoin *join = load_module(error);
    if (!join || !join(&cluster, cpu_count_cores(), error))
        return false;
    cluster.launcher = ranks ? "mpirun" : getenv("PMIX_RANK") ? "srun --mpi=pmix" : "srun";
    return ranks || cluster.size == tasks || FAIL(error, "%s", advice);
}
