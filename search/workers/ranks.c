#include "search/workers/ranks.h"

#include "base/clock.h"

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
    // Only now may the others speak, so that nothing but `ready` comes above.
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
    Job job; // first, so that the crew's Job leads back here
    Arch arch;
    int ticket;
    double reported_at;
} Order;

static cJSON *message_about(const Order *order, const char *kind) {
    cJSON *message = message_create(kind);
    cJSON_AddNumberToObject(message, "ticket", order->ticket);
    return message;
}

static bool report(void *experiment, Event event, const Job *job, Error *error) {
    Order *order = (Order *)job;
    if (event == EVENT_STEP && clock_seconds() - order->reported_at < REPORT_PAUSE)
        return true;
    order->reported_at = clock_seconds();
    cJSON *message = message_about(order, "report");
    cJSON_AddNumberToObject(message, "event", event);
    cJSON_AddItemToObject(message, "job", job_to_json(job, experiment));
    message_send(0, message);
    return true;
}

static void close_order(Order *order) {
    message_send(0, message_about(order, "done"));
    job_free(&order->job);
    arch_free(&order->arch);
    free(order);
}

// Returns the job if it could not start.
static Job *take_order(Crew *crew, const Folder *folder, const cJSON *message) {
    const Experiment *experiment = crew->experiment;
    Order *order = NEW(Order, 1);
    *order = (Order){.arch = experiment_empty_arch(experiment),
                     .ticket = message_number(message, "ticket"),
                     .reported_at = clock_seconds()};
    Error error;
    if (!job_from_json(&order->job, &order->arch, experiment, folder, json_get(message, "job"),
                       &error))
        crew_fail(crew, &error);
    order->job.source = message_number(message, "source");
    order->job.allowance = json_number(message, "allowance");
    bool started =
        !crew->failed && crew_start(crew, &order->job, message_number(message, "threads"));
    return started ? NULL : &order->job;
}

static void send_trouble(const Crew *crew) {
    cJSON *message = message_create("trouble");
    cJSON_AddNumberToObject(message, "signal", *crew->supervisor.stop);
    if (crew->failed)
        cJSON_AddStringToObject(message, "error", crew->error.message);
    message_send(0, message);
}

// Rank 0 must learn of a failure before the job's `done`, or it would take the round for complete.
static void follow_orders(Crew *crew, const Folder *folder) {
    bool told_stop = false, told_failure = false;
    for (bool dismissed = false; !dismissed;) {
        Job *ended = crew_collect(crew);
        int rank;
        cJSON *message = ended ? NULL : message_receive(&rank);
        if (message_is(message, "stop"))
            crew->halted = true;
        if (message_is(message, "train"))
            ended = take_order(crew, folder, message);
        if ((*crew->supervisor.stop && !told_stop) || (crew->failed && !told_failure)) {
            told_stop = *crew->supervisor.stop;
            told_failure = crew->failed;
            send_trouble(crew);
        }
        if (ended)
            close_order((Order *)ended);
        if (!ended && !message)
            crew_wait(crew, RANKS_POLL);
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
        Crew crew;
        Error reported;
        crew_begin(&crew, experiment, (Supervisor){report, (void *)experiment, stop});
        follow_orders(&crew, folder);
        crew_end(&crew, &reported);
    }
    cJSON_Delete(answer);
}
