// All the calls to MPI. They are in a module of their own, so that a plain nas does not load it.
#include "base/numbers.h"
#include "search/experiment/cluster.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// A send that is still in progress. Sends do not block, because two ranks may send to each other at
// once and would then deadlock.
typedef struct Sending {
    MPI_Request request;
    char *text;
    struct Sending *next;
} Sending;

static Sending *under_way;

static void *allocate(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

static void forget_sent(void) {
    for (Sending **link = &under_way; *link;) {
        Sending *sending = *link;
        int is_done;
        MPI_Test(&sending->request, &is_done, MPI_STATUS_IGNORE);
        if (is_done) {
            *link = sending->next;
            free(sending->text);
            free(sending);
        } else {
            link = &sending->next;
        }
    }
}

static void send_text(int rank, char *text) {
    Sending *sending = allocate(sizeof(Sending));
    *sending = (Sending){.text = text, .next = under_way};
    under_way = sending;
    MPI_Isend(text, (int)strlen(text) + 1, MPI_CHAR, rank, 0, MPI_COMM_WORLD, &sending->request);
}

static char *receive_text(int *rank) {
    forget_sent();
    MPI_Status status;
    int has_come, size;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &status);
    if (!has_come)
        return NULL;
    MPI_Get_count(&status, MPI_CHAR, &size);
    char *text = allocate(size);
    *rank = status.MPI_SOURCE;
    MPI_Recv(text, size, MPI_CHAR, *rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return text;
}

static void leave(void) {
    for (int rank; under_way; nanosleep(&(struct timespec){0, 1000000}, NULL))
        free(receive_text(&rank));
    MPI_Finalize();
}

// How many of a machine's ranks may run on a core that this one may run on.
static int count_sharers(MPI_Comm machine) {
    int count, sharers = 0;
    MPI_Comm_size(machine, &count);
    cpu_set_t own, *all = allocate(count * sizeof own);
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        memset(&own, 0xff, sizeof own);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, machine);
    for (int i = 0; i < count; i++) {
        CPU_AND(&all[i], &all[i], &own);
        sharers += CPU_COUNT(&all[i]) > 0;
    }
    free(all);
    return sharers;
}

ClusterJoin nas_mpi_join;

bool nas_mpi_join(Cluster *cluster, int cores, Error *error) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    if (level < MPI_THREAD_SERIALIZED) {
        snprintf(error->message, sizeof error->message, "this MPI library does not allow threads");
        return false;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &cluster->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cluster->size);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &cluster->local_rank);
    MPI_Comm_size(machine, &cluster->local_size);
    int sharers = count_sharers(machine);
    MPI_Comm_free(&machine);
    int share = MAX(cores / MAX(sharers, 1), 1);
    MPI_Allreduce(&share, &cluster->cores, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    cluster->send = send_text;
    cluster->receive = receive_text;
    cluster->leave = leave;
    return true;
}
