// This process's place among the ranks that mpirun or srun started. mpi/module.c fills it in.
#pragma once

#include "base/error.h"

typedef struct {
    const char *launcher; // its command, as "mpirun"; NULL without MPI, and then there is one rank
    int rank, size;
    int local_rank, local_size; // among the ranks of this machine
    int cores; // the smallest share that any rank has, so that all use as many threads

    // Only one thread at a time may send or receive. Neither call blocks, and one rank's messages
    // arrive in order.
    void (*send)(int rank, char *text); // takes ownership of the text
    char *(*receive)(int *rank);        // NULL if nothing has come; release with free()
    void (*leave)(void);
} Cluster;

// The module's entry. `cores` is what the process may use, which it shares with the ranks that are
// bound to the same ones.
typedef bool ClusterJoin(Cluster *cluster, int cores, Error *error);

// Loads MPI if a launcher has started this process, and otherwise does nothing. Fails if the
// launcher has started several processes that MPI cannot connect.
bool cluster_join(Error *error);

const Cluster *cluster_get(void);
