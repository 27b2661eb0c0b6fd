// nas bench
#include "base/clock.h"
#include "base/numbers.h"
#include "cli/commands/command.h"
#include "search/train/train.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARM_UP_STEPS = 3, DEFAULT_STEPS = 20, MAX_STEPS = 1000000 };

static bool time_steps(Trainer *trainer, int steps, double *median, Error *error) {
    int total = WARM_UP_STEPS + steps;
    double *times = NEW(double, total), *timed = times + WARM_UP_STEPS;
    trainer->steps = total;
    bool finite = true;
    for (int step = 0; finite && step < total; step++) {
        double start = clock_seconds();
        train_step(trainer, step);
        finite = isfinite(trainer_loss_sum(trainer));
        times[step] = clock_seconds() - start;
    }
    qsort(timed, steps, sizeof(double), compare_doubles);
    *median = (timed[(steps - 1) / 2] + timed[steps / 2]) / 2;
    free(times);
    return trainer->backend->check(trainer->backend, error) &&
           (finite || FAIL(error, "the graph diverged; lower search.weights.lr"));
}

// Reads /proc, because getrusage's peak includes the memory of the parent process.
static double peak_rss_mb(void) {
    char line[256];
    double kibibytes = NAN;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kibibytes = strtod(line + strlen("VmHWM:"), NULL);
    if (status)
        fclose(status);
    return round(kibibytes / 1024);
}

static void print_result(const Trainer *trainer, double seconds) {
    const Graph *graph = &trainer->network.graph;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "step_ms", round(seconds * 1e6) / 1e3);
    cJSON_AddNumberToObject(json, "peak_rss_mb", peak_rss_mb());
    cJSON_AddStringToObject(json, "device", trainer->store.backend->device);
    cJSON_AddStringToObject(json, "kernels", trainer->store.backend->variant);
    cJSON_AddNumberToObject(json, "threads", trainer->threads);
    cJSON_AddNumberToObject(json, "weights", (double)graph_count_values(graph, GROUP_WEIGHTS));
    cJSON_AddNumberToObject(json, "logits", (double)graph_count_values(graph, GROUP_LOGITS));
    char *line = cJSON_PrintUnformatted(json);
    puts(line);
    free(line);
    cJSON_Delete(json);
}

static int measure(Experiment *experiment, int steps) {
    experiment->settings.warmup = 0; // so that every step updates both logits and weights
    Error error;
    Recipe recipe = effort_search_recipe(experiment, PLAIN_GRAPH + 1);
    Trainer trainer;
    double seconds;
    bool ok = trainer_create(&trainer, experiment, &recipe, &experiment->devices[0],
                             experiment->threads, &error) &&
              time_steps(&trainer, steps, &seconds, &error);
    if (ok)
        print_result(&trainer, seconds);
    trainer_free(&trainer);
    return ok ? STATUS_DONE : command_fail(STATUS_FAILED, &error);
}

static int bench(const Arguments *arguments) {
    Error error;
    const char *given = arguments->values[OPTION_STEPS];
    double steps = DEFAULT_STEPS;
    if (given && !(text_to_number(given, &steps) && steps >= 1 && steps <= MAX_STEPS &&
                   steps == floor(steps))) {
        error_set(&error, "--steps must be a whole number from 1 to %d, not '%s'", MAX_STEPS,
                  given);
        return command_fail(STATUS_BAD_INPUT, &error);
    }
    Workspace workspace;
    bool ok = workspace_open(&workspace, arguments->operand, arguments, &error) &&
              workspace_draw_graphs(&workspace, &error) &&
              experiment_take_device(&workspace.experiment, &error);
    int status =
        ok ? measure(&workspace.experiment, (int)steps) : command_fail(STATUS_BAD_INPUT, &error);
    workspace_free(&workspace);
    return status;
}

const Command command_bench = {
    .name = "bench",
    .operand = "CONFIG",
    .summary = "Time search steps, and print one line of JSON",
    .details = "A step is one update of the logits and one of the weights, each with its own pass "
               "over its "
               "own\n"
               "batch, on the config's first graph. step_ms is the median after a warm-up.\n\n"
               "Example: nas bench configs/digits.yaml --steps 50\n",
    .options = TAKES(OPTION_STEPS) | CONFIG_OPTIONS,
    .run = bench,
};
