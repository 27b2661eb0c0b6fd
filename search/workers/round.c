#include "search/workers/round.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "search/workers/ranks.h"

#include <math.h>
#include <stdlib.h>

// The least work in a turn: about 0.2 s, beside which saving and restoring a job cost little.
#define SHORTEST_TURN 4e9

typedef struct {
    Workers workers;
    const Folder *folder;
    Job *jobs; // a job's index here is its `ticket` in messages
    int job_count;
    Job **queue; // the jobs that wait are those from `next` to `count`
    int count, next, running;
    int slots, threads_per_job; // a rank trains `slots` jobs at once
    Deadlines deadlines;
    int *loads; // the number of running jobs on each rank
} Round;

static void send_job(Round *round, int rank, const Job *job) {
    cJSON *message = message_create("train");
    cJSON_AddNumberToObject(message, "ticket", (int)(job - round->jobs));
    cJSON_AddNumberToObject(message, "threads", round->threads_per_job);
    cJSON_AddNumberToObject(message, "share", job->allowance.share);
    cJSON_AddNumberToObject(message, "most", job->allowance.most);
    cJSON_AddNumberToObject(message, "must_finish", job->allowance.must_finish);
    cJSON_AddNumberToObject(message, "last_step", job->allowance.last_step);
    message_add_recipe(message, &job->recipe);
    cJSON_AddNumberToObject(message, "source", job->source);
    cJSON_AddItemToObject(message, "job", job_to_json(job, round->workers.experiment));
    message_send(rank, message);
}

// Sorts the longest jobs first, so that the workers end at about the same time.
static int compare_work_left(const void *left, const void *right) {
    double a = job_work_left(*(Job *const *)left), b = job_work_left(*(Job *const *)right);
    return (a < b) - (a > b);
}

static void count_load(Round *round, int rank, int change) {
    round->loads[rank] += change;
    round->running += change;
}

// Frees a job's thread. A job that has only made way goes back into the queue.
static void take_back(Round *round, int rank, Job *job) {
    count_load(round, rank, -1);
    if (job->status != JOB_UNFINISHED || supervisor_must_stop(round->workers.supervisor))
        return;
    round->queue[--round->next] = job;
    qsort(round->queue + round->next, round->count - round->next, sizeof(Job *), compare_work_left);
}

// Three equal jobs on two threads would leave one of them idle for half of the round, unless they
// take turns. With perfect sharing, all would end after work / at_once, so the longest job that
// must wait can wait for that less its own work. The next job makes way after half of this slack,
// since work is only estimated. A job resumes exactly, so turns change no result. Returns the last
// step of the turn, or 0.
static int last_step_of_next(const Round *round, int at_once) {
    int first_waiting = round->next + at_once - round->running;
    if (first_waiting >= round->count || round->workers.experiment->cards)
        return 0;
    double work = 0;
    for (int i = 0; i < round->job_count; i++)
        work += job_work_left(&round->jobs[i]);
    const Job *job = round->queue[round->next];
    double slack = work / at_once - job_work_left(round->queue[first_waiting]);
    double turn = fmax(slack / 2, SHORTEST_TURN);
    if (at_once == 1 || turn + SHORTEST_TURN / 2 > job_work_left(job))
        return 0;
    return job->step + (int)ceil(turn / job->recipe.step_work);
}

// The remaining jobs run in waves, which share the time equally. With no time left a job is
// skipped, unless it is essential and in the first wave.
static Allowance allowance_of_next(const Round *round) {
    const double instant = 1e-9;
    int at_once = round->slots * cluster_get()->size;
    if (!round->deadlines.round)
        return (Allowance){.last_step = last_step_of_next(round, at_once)};
    double now = clock_seconds(), left = round->deadlines.round - now;
    Allowance allowance = {.share = left / divide_up(round->count - round->next, at_once),
                           .most = left > instant ? left : -1,
                           .must_finish = round->queue[round->next]->recipe.is_essential &&
                                          round->next < at_once};
    if (allowance.must_finish)
        allowance.most = MAX(round->deadlines.run - now, instant);
    return allowance;
}

// Starts queued jobs while there is room, each on the rank that is running the fewest.
static void hand_out(Round *round) {
    while (round->next < round->count && !supervisor_must_stop(round->workers.supervisor)) {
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
        else if (cluster_get()->size > 1) // another rank may just have written its checkpoint
            folder_refresh(round->folder);
        if (idlest > 0 || workers_start(&round->workers, job, round->threads_per_job))
            count_load(round, idlest, 1);
    }
}

static bool take_message(Round *round, int rank, const cJSON *message, Error *error) {
    Supervisor *supervisor = round->workers.supervisor;
    if (message_is(message, "done")) {
        take_back(round, rank, &round->jobs[message_number(message, "ticket")]);
        return true;
    }
    if (message_is(message, "trouble")) {
        atomic_compare_exchange_strong(supervisor->stop, &(int){0},
                                       message_number(message, "signal"));
        return !json_get(message, "error") ||
               FAIL(error, "rank %d: %s", rank, json_text(json_get(message, "error")));
    }
    Job *job = &round->jobs[message_number(message, "ticket")];
    Event event = message_number(message, "event");
    if (event != EVENT_STEP)
        job->source = SOURCE_LATEST;
    return job_take_state(job, round->workers.experiment, json_get(message, "job"), error) &&
           supervisor->notify(supervisor->state, event, job, error);
}

// Handles one ended local job, or one message from another rank. False if there is neither.
static bool take_news(Round *round) {
    Job *ended = workers_collect(&round->workers);
    if (ended) {
        take_back(round, 0, ended);
        return true;
    }
    int rank;
    Error error;
    cJSON *message = message_receive(&rank);
    if (!message)
        return false;
    if (!take_message(round, rank, message, &error))
        workers_fail(&round->workers, &error);
    cJSON_Delete(message);
    return true;
}

static void lead(Round *round) {
    bool told_stop = false;
    for (hand_out(round); round->running > 0; hand_out(round)) {
        if (supervisor_must_stop(round->workers.supervisor) && !told_stop) {
            message_send_to_all(message_create("stop"));
            told_stop = true;
        }
        if (!take_news(round))
            workers_wait(&round->workers, cluster_get()->size > 1 ? RANKS_POLL : 60);
    }
}

// A deadline may skip the last jobs, so those must be the ones that matter least. Solved jobs are
// brief, and go first: as a later wave, they would be left a share that they cannot use.
static int compare_turns(const void *left, const void *right) {
    const Recipe *a = &(*(Job *const *)left)->recipe, *b = &(*(Job *const *)right)->recipe;
    return a->is_solved != b->is_solved ? b->is_solved - a->is_solved : a->turn - b->turn;
}

bool round_run(Job *jobs, int count, const Experiment *experiment, const Folder *folder,
               Supervisor *supervisor, Deadlines deadlines, Error *error) {
    Round round = {.folder = folder,
                   .jobs = jobs,
                   .job_count = count,
                   .deadlines = deadlines,
                   .queue = NEW(Job *, count),
                   .loads = NEW(int, cluster_get()->size)};
    int present = 0;
    for (int i = 0; i < count; i++) {
        present += jobs[i].status != JOB_ABSENT;
        if (jobs[i].status == JOB_UNFINISHED)
            round.queue[round.count++] = &jobs[i];
    }
    qsort(round.queue, round.count, sizeof(Job *),
          deadlines.round ? compare_turns : compare_work_left);

    // Separate jobs never wait for each other, so they get the threads first. Ended jobs count too,
    // and other ranks do not: a job's thread count must be the same after any resume.
    round.slots = clamp(present, 1, experiment->threads);
    round.threads_per_job = experiment->threads / round.slots;
    round.slots *= experiment->device_count;
    workers_begin(&round.workers, experiment, supervisor);
    lead(&round);
    free(round.queue);
    free(round.loads);
    return workers_end(&round.workers, error);
}
