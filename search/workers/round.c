#include "search/workers/round.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "search/workers/ranks.h"

#include <stdlib.h>

typedef struct {
    Crew crew;
    Job *jobs; // a job's place here is its ticket
    Job **queue;
    int count, next, running;
    int slots, threads_per_job; // a rank trains `slots` jobs at once
    double deadline;            // or 0
    int *loads;                 // how many it has, by rank
} Round;

static void send_job(Round *round, int rank, const Job *job) {
    cJSON *message = message_create("train");
    cJSON_AddNumberToObject(message, "ticket", (int)(job - round->jobs));
    cJSON_AddNumberToObject(message, "threads", round->threads_per_job);
    cJSON_AddNumberToObject(message, "allowance", job->allowance);
    cJSON_AddNumberToObject(message, "source", job->source);
    cJSON_AddItemToObject(message, "job", job_to_json(job, round->crew.experiment));
    message_send(rank, message);
}

static void count_load(Round *round, int rank, int change) {
    round->loads[rank] += change;
    round->running += change;
}

// The jobs that are left go in waves of equal length. The first wave is never skipped.
static double allowance_of_next(const Round *round) {
    const double instant = 1e-9;
    int at_once = round->slots * cluster_get()->size;
    double each =
        (round->deadline - clock_seconds()) / divide_up(round->count - round->next, at_once);
    return !round->deadline ? 0 : each > instant ? each : round->next < at_once ? instant : -1;
}

// Each goes to the rank that has the fewest.
static void hand_out(Round *round) {
    while (round->next < round->count && !crew_must_stop(&round->crew)) {
        int idlest = 0;
        for (int rank = 1; rank < cluster_get()->size; rank++)
            if (round->loads[rank] < round->loads[idlest])
                idlest = rank;
        if (round->loads[idlest] == round->slots)
            return;
        Job *job = round->queue[round->next];
        job->allowance = allowance_of_next(round);
        round->next++;
        if (idlest > 0)
            send_job(round, idlest, job);
        if (idlest > 0 || crew_start(&round->crew, job, round->threads_per_job))
            count_load(round, idlest, 1);
    }
}

static bool take_message(Round *round, int rank, const cJSON *message, Error *error) {
    Supervisor supervisor = round->crew.supervisor;
    if (message_is(message, "done")) {
        count_load(round, rank, -1);
        return true;
    }
    if (message_is(message, "trouble")) {
        atomic_compare_exchange_strong(supervisor.stop, &(int){0},
                                       message_number(message, "signal"));
        return !json_get(message, "error") ||
               FAIL(error, "rank %d: %s", rank, json_text(json_get(message, "error")));
    }
    Job *job = &round->jobs[message_number(message, "ticket")];
    Event event = message_number(message, "event");
    if (event != EVENT_STEP)
        job->source = SOURCE_LATEST;
    return job_take_state(job, round->crew.experiment, json_get(message, "job"), error) &&
           supervisor.notify(supervisor.state, event, job, error);
}

// False if nothing has happened.
static bool take_news(Round *round) {
    if (crew_collect(&round->crew)) {
        count_load(round, 0, -1);
        return true;
    }
    int rank;
    Error error;
    cJSON *message = message_receive(&rank);
    if (!message)
        return false;
    if (!take_message(round, rank, message, &error))
        crew_fail(&round->crew, &error);
    cJSON_Delete(message);
    return true;
}

static void lead(Round *round) {
    bool told_stop = false;
    for (hand_out(round); round->running > 0; hand_out(round)) {
        if (crew_must_stop(&round->crew) && !told_stop) {
            message_send_to_all(message_create("stop"));
            told_stop = true;
        }
        if (!take_news(round))
            crew_wait(&round->crew, cluster_get()->size > 1 ? RANKS_POLL : 60);
    }
}

static double work_left(const Job *job) {
    return job->work * (job->steps - job->step);
}

// The longest go first, so that the workers end together.
static int compare_work_left(const void *left, const void *right) {
    double a = work_left(*(Job *const *)left), b = work_left(*(Job *const *)right);
    return (a < b) - (a > b);
}

bool round_run(Job *jobs, int count, const Experiment *experiment, Supervisor supervisor,
               double deadline, Error *error) {
    Round round = {.jobs = jobs,
                   .deadline = deadline,
                   .queue = NEW(Job *, count),
                   .loads = NEW(int, cluster_get()->size)};
    int present = 0;
    for (int i = 0; i < count; i++) {
        present += jobs[i].status != JOB_ABSENT;
        if (jobs[i].status == JOB_UNFINISHED)
            round.queue[round.count++] = &jobs[i];
    }
    qsort(round.queue, round.count, sizeof(Job *), compare_work_left);

    // Separate jobs never wait for each other, so they get the threads first. Ended jobs count too,
    // and other ranks do not: a job's thread count must be the same after any resume.
    round.slots = clamp(present, 1, experiment->threads);
    round.threads_per_job = experiment->threads / round.slots;
    round.slots *= 1 + experiment->twin_count;
    crew_begin(&round.crew, experiment, supervisor);
    lead(&round);
    free(round.queue);
    free(round.loads);
    return crew_end(&round.crew, error);
}
