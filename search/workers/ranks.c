#include "search/workers/ranks.h"

#include "base/clock.h"
#include "search/schedule/effort.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// A job's steps are reported only this often, in seconds, since they serve only the progress line.
#define REPORT_PAUSE 5

cJSON *message_create(const char *kind) {
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "kind", kind);
    return message;
}

bool message_is(const cJSON *message, const char *kind) {
    return text_equal(json_text(json_get(message, "kind")), kind);
}

int message_number(const cJSON *message, const char *key) {
    const cJSON *number = json_get(message, key);
    return number ? number->valueint : 0;
}

void message_add_recipe(cJSON *message, const Recipe *recipe) {
    cJSON_AddNumberToObject(message, "least_steps", recipe->least_steps);
    cJSON_AddNumberToObject(message, "planned_steps", recipe->steps);
    cJSON_AddNumberToObject(message, "is_brief", recipe->is_brief);
    cJSON_AddNumberToObject(message, "mixes", recipe->mixes);
    cJSON_AddNumberToObject(message, "shrinks", recipe->shrinks);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        cJSON_AddNumberToObject(message, resource_names[resource], recipe->budget.of[resource]);
    if (recipe->parent)
        cJSON_AddStringToObject(message, "parent", recipe->parent);
    cJSON *teachers = cJSON_AddArrayToObject(message, "teachers");
    for (int i = 0; i < recipe->teacher_count; i++)
        cJSON_AddItemToArray(teachers, cJSON_CreateString(recipe->teachers[i]));
}

// The recipe's paths are copied into the pool.
static void read_recipe(Recipe *recipe, const cJSON *message, Pool *paths) {
    recipe->least_steps = message_number(message, "least_steps");
    recipe->steps = message_number(message, "planned_steps");
    recipe->mixes = message_number(message, "mixes");
    recipe->shrinks = message_number(message, "shrinks");
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        recipe->budget.of[resource] = json_number(message, resource_names[resource]);
    const cJSON *parent = json_get(message, "parent"), *teachers = json_get(message, "teachers"),
                *teacher;
    if (parent)
        recipe->parent = pool_adopt(paths, text_format("%s", json_text(parent)));
    cJSON_ArrayForEach(teacher, teachers) {
        recipe->teachers[recipe->teacher_count++] =
            pool_adopt(paths, text_format("%s", json_text(teacher)));
    }
}

void message_send(int rank, cJSON *message) {
    cluster_get()->send(rank, cJSON_PrintUnformatted(message));
    cJSON_Delete(message);
}

void message_send_to_all(cJSON *message) {
    for (int rank = 1; rank < cluster_get()->size; rank++)
        message_send(rank, cJSON_Duplicate(message, true));
    cJSON_Delete(message);
}

cJSON *message_receive(int *rank) {
    char *text = cluster_get()->size > 1 ? cluster_get()->receive(rank) : NULL;
    cJSON *message = text ? cJSON_Parse(text) : NULL;
    free(text);
    return message;
}

static cJSON *await_message(int *rank) {
    cJSON *message = message_receive(rank);
    for (; !message; message = message_receive(rank))
        nanosleep(&(struct timespec){0, (long)(RANKS_POLL * 1e9)}, NULL);
    return message;
}

static Phrase identify_run(const Experiment *experiment) {
    return phrase_format("%s %s", experiment->config_hash.text, experiment->data_hash.text);
}

static bool check_ready(const Experiment *experiment, const cJSON *ready, int rank, Error *error) {
    if (json_get(ready, "error"))
        return FAIL(error, "rank %d cannot join the run: %s", rank,
                    json_text(json_get(ready, "error")));
    return text_equal(json_text(json_get(ready, "run")), identify_run(experiment).text) ||
           FAIL(error, "rank %d reads another config or other data than rank 0", rank);
}

bool ranks_gather(const Experiment *experiment, const Folder *folder, Error *error) {
    cJSON *open = message_create("open");
    cJSON_AddStringToObject(open, "folder", folder->root);
    message_send_to_all(open);
    bool ok = true;
    for (int missing = cluster_get()->size - 1, rank; missing > 0; missing--) {
        cJSON *ready = await_message(&rank);
        ok = ok && check_ready(experiment, ready, rank, error);
        cJSON_Delete(ready);
    }
    // The other ranks send nothing more until `begin`, so the loop above sees only `ready`.
    if (ok)
        message_send_to_all(message_create("begin"));
    return ok;
}

void ranks_dismiss(void) {
    message_send_to_all(message_create("leave"));
}

char *ranks_await_folder(void) {
    int rank;
    cJSON *message = await_message(&rank);
    char *root = message_is(message, "open")
                     ? text_format("%s", json_text(json_get(message, "folder")))
                     : NULL;
    cJSON_Delete(message);
    return root;
}

// A job from rank 0.
typedef struct {
    Job job; // must come first, so that a Job pointer can be cast to a RemoteJob
    Arch arch;
    Pool paths;
    int ticket;
    double reported_at;
} RemoteJob;

static cJSON *message_about(const RemoteJob *remote, const char *kind) {
    cJSON *message = message_create(kind);
    cJSON_AddNumberToObject(message, "ticket", remote->ticket);
    return message;
}

static bool report(void *experiment, Event event, const Job *job, Error *error) {
    RemoteJob *remote = (RemoteJob *)job;
    if (event == EVENT_STEP && clock_seconds() - remote->reported_at < REPORT_PAUSE)
        return true;
    remote->reported_at = clock_seconds();
    cJSON *message = message_about(remote, "report");
    cJSON_AddNumberToObject(message, "event", event);
    cJSON_AddItemToObject(message, "job", job_to_json(job, experiment));
    message_send(0, message);
    return true;
}

static void close_remote_job(RemoteJob *remote) {
    message_send(0, message_about(remote, "done"));
    job_free(&remote->job);
    arch_free(&remote->arch);
    pool_free(&remote->paths);
    free(remote);
}

// The state names the job's phase and slot, from which this rank writes the same recipe as rank 0.
// The message adds what depends on the results of earlier jobs.
static bool read_job(RemoteJob *remote, const Experiment *experiment, const Folder *folder,
                     const cJSON *message, Error *error) {
    cJSON *state = json_get(message, "job");
    int phase = phase_find(json_text(json_get(state, "phase"))), slot;
    if (phase < 0 || !json_to_int(json_get(state, "graph"), 0, INT_MAX, &slot))
        return FAIL(error, "a job's state is incomplete");
    if (!arch_from_json(&remote->arch, json_get(state, "arch"), error))
        return false;
    Recipe recipe = effort_recipe(experiment, phase, slot, &remote->arch);
    if (message_number(message, "is_brief"))
        effort_make_brief(experiment, phase, &recipe);
    recipe.damping = (float)json_number(state, "damping");
    read_recipe(&recipe, message, &remote->paths);
    remote->job = job_create(&recipe, folder);
    return job_take_state(&remote->job, experiment, state, error);
}

// Starts the job in a `train` message. Returns NULL, or the job if it could not start.
static Job *start_remote_job(Workers *workers, const Folder *folder, const cJSON *message) {
    const Experiment *experiment = workers->experiment;
    RemoteJob *remote = NEW(RemoteJob, 1);
    *remote = (RemoteJob){.arch = experiment_empty_arch(experiment),
                          .ticket = message_number(message, "ticket"),
                          .reported_at = clock_seconds()};
    Error error;
    folder_refresh(folder); // another rank may just have written the checkpoint that it needs
    if (!read_job(remote, experiment, folder, message, &error))
        workers_fail(workers, &error);
    remote->job.source = message_number(message, "source");
    remote->job.allowance = (Allowance){.share = json_number(message, "share"),
                                        .most = json_number(message, "most"),
                                        .must_finish = message_number(message, "must_finish"),
                                        .last_step = message_number(message, "last_step")};
    bool started = !workers->failed &&
                   workers_start(workers, &remote->job, message_number(message, "threads"));
    return started ? NULL : &remote->job;
}

static void send_trouble(const Workers *workers) {
    cJSON *message = message_create("trouble");
    cJSON_AddNumberToObject(message, "signal", *workers->supervisor->stop);
    if (workers->failed)
        cJSON_AddStringToObject(message, "error", workers->error.message);
    message_send(0, message);
}

// Trains the jobs that rank 0 sends, until it says `leave`. A failure is reported before the job's
// `done`, or rank 0 would take the round for complete.
static void serve_jobs(Workers *workers, const Folder *folder) {
    bool told_stop = false, told_failure = false;
    for (bool dismissed = false; !dismissed;) {
        Job *ended = workers_collect(workers);
        int rank;
        cJSON *message = ended ? NULL : message_receive(&rank);
        if (message_is(message, "stop"))
            workers->supervisor->halted = true;
        if (message_is(message, "train"))
            ended = start_remote_job(workers, folder, message);
        if ((*workers->supervisor->stop && !told_stop) || (workers->failed && !told_failure)) {
            told_stop = *workers->supervisor->stop;
            told_failure = workers->failed;
            send_trouble(workers);
        }
        if (ended)
            close_remote_job((RemoteJob *)ended);
        if (!ended && !message)
            workers_wait(workers, RANKS_POLL);
        dismissed = message_is(message, "leave");
        cJSON_Delete(message);
    }
}

void ranks_serve(const Experiment *experiment, const Folder *folder, const Error *failure,
                 atomic_int *stop) {
    cJSON *ready = message_create("ready");
    cJSON_AddStringToObject(ready, failure ? "error" : "run",
                            failure ? failure->message : identify_run(experiment).text);
    message_send(0, ready);
    int rank;
    cJSON *answer = await_message(&rank);
    if (message_is(answer, "begin")) {
        Supervisor supervisor = {.notify = report,
                                 .state = (void *)experiment,
                                 .stop = stop,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
        Workers workers;
        Error reported;
        workers_begin(&workers, experiment, &supervisor);
        serve_jobs(&workers, folder);
        workers_end(&workers, &reported);
    }
    cJSON_Delete(answer);
}
