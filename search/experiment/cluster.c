#include "search/experiment/cluster.h"

#include "base/numbers.h"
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

// The variables by which other launchers show that they have started several processes, with the
// value that a lone process would have. Those that give the number of processes come first.
static const struct {
    const char *name;
    long alone;
} foreign_variables[] = {
    {"PMI_SIZE", 1},            // MPICH and Intel MPI
    {"MV2_COMM_WORLD_SIZE", 1}, // MVAPICH
    {"MPI_LOCALNRANKS", 1},     // MPICH with -pmi-port
    {"PMI_RANK", 0},
    {"PMIX_RANK", 0},
    {"PALS_RANKID", 0}, // HPE Cray
};

// Open MPI cannot connect the processes of another launcher, so each would run the whole search.
static bool check_no_foreign_launcher(Error *error) {
    for (int i = 0; i < COUNT_OF(foreign_variables); i++) {
        const char *name = foreign_variables[i].name;
        if (getenv(name))
            return number_in(name) <= foreign_variables[i].alone ||
                   FAIL(error,
                        "the launcher of another MPI has started several processes (%s=%ld), and "
                        "each would run the whole search; use Open MPI's mpirun, which may be "
                        "named mpirun.openmpi, or `srun --mpi=pmix`",
                        name, number_in(name));
    }
    return true;
}

// Checks SLURM_STEP_NUM_TASKS, which only srun sets. SLURM_NTASKS is set in any batch script.
bool cluster_join(Error *error) {
    long ranks = number_in("OMPI_COMM_WORLD_SIZE"), tasks = number_in("SLURM_STEP_NUM_TASKS");
    // Inside a Slurm job, MPICH starts its own helpers with srun, one on each machine.
    bool is_from_srun = tasks >= 2 && (!getenv("PMI_SIZE") || number_in("PMI_SIZE") == tasks);
    if (ranks < 1 && !is_from_srun)
        return check_no_foreign_launcher(error);
    const char *advice = "srun has not connected its tasks by MPI; use `srun --mpi=pmix`";
    if (ranks < 1 && !getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        return FAIL(error, "%s", advice);
    ClusterJoin *join = load_module(error);
    if (!join || !join(&cluster, cpu_count_cores(), error))
        return false;
    cluster.launcher = ranks ? "mpirun" : getenv("PMIX_RANK") ? "srun --mpi=pmix" : "srun";
    if (ranks && cluster.size != ranks)
        return FAIL(error,
                    "mpirun has started %ld ranks, but MPI connects only %d; use the mpirun of the "
                    "Open MPI that nas was built with",
                    ranks, cluster.size);
    return ranks || cluster.size == tasks || FAIL(error, "%s", advice);
}
