// What MPI ranks say to each other. Rank 0 leads the run, and trains too; the others only train the
// jobs that it sends them, and know nothing of phases or promotion.
//
//   from rank 0                              to rank 0
//   open {folder}                            ready {run, or error}
//   begin {}
//   train {ticket, threads, job, source}     report {ticket, event, job}, and at last done {ticket}
//   stop {}                                  trouble {signal, error}
//   leave {}
#pragma once

#include "search/experiment/cluster.h"
#include "search/workers/workers.h"

// A rank looks for messages this often, in seconds. MPI's own waiting would keep a core busy.
#define RANKS_POLL 0.002

cJSON *message_create(const char *kind);
bool message_is(const cJSON *message, const char *kind);
int message_number(const cJSON *message, const char *key);

// Adds the parts of a recipe that depend on the results of earlier jobs.
void message_add_recipe(cJSON *message, const Recipe *recipe);

// Both delete the message.
void message_send(int rank, cJSON *message);
void message_send_to_all(cJSON *message);

// NULL if none has come.
cJSON *message_receive(int *rank);

// On rank 0: has the others open the run, and checks that they see the same config and data.
bool ranks_gather(const Experiment *experiment, const Folder *folder, Error *error);

// On rank 0: tells the other ranks to exit. Call it last, even after a failure.
void ranks_dismiss(void);

// On the others: the run folder to open, or NULL if rank 0 gave up before it had one.
char *ranks_await_folder(void);

// On the others: trains rank 0's jobs until dismissed. If `failure` is set, the run could not be
// opened, and this only reports that.
void ranks_serve(const Experiment *experiment, const Folder *folder, const Error *failure,
                 atomic_int *stop);
