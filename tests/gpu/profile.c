// Where the time of a step goes on a card.
// Usage: profile CONFIG [tasks] [KEY=VALUE...]. With `tasks`, it also lists every launch's tasks.
#include "base/numbers.h"
#include "cli/config/config.h"
#include "search/experiment/hardware.h"
#include "search/schedule/effort.h"
#include "search/train/train.h"

#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 5 }; // the last is reported

static Timing *timings;
static int timing_count;

static void observe(const Timing *timing) {
    APPEND(timings, timing_count, *timing);
}

static bool starts_launch(int i) {
    return i == 0 || timings[i].launch != timings[i - 1].launch;
}

static void print_tasks(void) {
    for (int i = 0; i < timing_count; i++) {
        const Timing *timing = &timings[i];
        if (starts_launch(i))
            printf("\nlaunch %d: %.1f us", timing->launch, timing->microseconds);
        if (starts_launch(i) || timing->strand != timing[-1].strand)
            printf("\n    %u blocks:", timing->blocks);
        printf(" %s %u", timing->name, timing->cycles);
    }
    puts("\n");
}

// A launch's time is shared among its tasks by their blocks' cycles.
static double microseconds_of(int task) {
    double all = 0;
    for (int i = 0; i < timing_count; i++)
        if (timings[i].launch == timings[task].launch)
            all += (double)timings[i].cycles * timings[i].blocks;
    double own = (double)timings[task].cycles * timings[task].blocks;
    return timings[task].microseconds * (all > 0 ? own / all : 1);
}

static void print_totals(void) {
    double total = 0;
    for (int i = 0; i < timing_count; i++)
        total += starts_launch(i) ? timings[i].microseconds : 0;
    printf("%d tasks in %d launches, which take %.0f us one by one:", timing_count,
           timings[timing_count - 1].launch + 1, total);
    for (int i = 0; i < timing_count; i++) {
        double own = 0;
        bool is_first = true;
        for (int j = 0; j < timing_count && is_first; j++)
            if (text_equal(timings[j].name, timings[i].name)) {
                is_first = j >= i;
                own += microseconds_of(j);
            }
        if (is_first)
            printf(" %s %.0f", timings[i].name, own);
    }
    puts("");
}

static bool take_steps(Experiment *experiment, Error *error) {
    experiment->settings.warmup = 0;
    CudaOptions options = {.tf32 = experiment->settings.tf32, .streams = 1, .observe = observe};
    const Backend *card = cuda_open(ANY_CARD, options, error);
    if (!card)
        return false;
    experiment_add_card(experiment, card, 0);
    Recipe recipe = effort_search_recipe(experiment, PLAIN_GRAPH + 1);
    Trainer trainer = {0};
    bool ok = experiment_move_to_devices(experiment, error) &&
              trainer_create(&trainer, experiment, &recipe, experiment->devices, 1, error);
    for (int step = 0; ok && step < STEPS; step++) {
        timing_count = 0;
        train_step(&trainer, step);
        ok = trainer.backend->check(trainer.backend, error);
    }
    trainer_free(&trainer);
    return ok;
}

int main(int argc, char **argv) {
    bool lists_tasks = argc > 2 && text_equal(argv[2], "tasks");
    int first_setting = 2 + lists_tasks;
    Config config = {0};
    Experiment experiment = {0};
    Error error = {"usage: profile CONFIG [tasks] [KEY=VALUE...]"};
    bool ok =
        argc > 1 &&
        config_load(&config, argv[1], argv + first_setting, argc - first_setting, false, &error) &&
        experiment_load(&experiment, &config.settings, &error) &&
        effort_plan(&experiment, &error) && experiment_draw_graphs(&experiment, &(Fault){&error}) &&
        take_steps(&experiment, &error);
    if (ok && lists_tasks)
        print_tasks();
    if (ok)
        print_totals();
    else
        fprintf(stderr, "%s\n", error.message);
    experiment_free(&experiment);
    config_free(&config);
    free(timings);
    return !ok;
}
