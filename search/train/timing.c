#include "search/train/timing.h"

#include "base/clock.h"
#include "search/train/train.h"

#include <stdlib.h>

enum { MAX_STEPS = 1000 };

typedef struct {
    const Experiment *experiment;
    const Recipe *recipe;
    double seconds, each;
    pthread_t thread;
} Stopwatch;

// The first step also warms the caches, so it counts only if there is no time for another.
static void *time_steps(void *argument) {
    Stopwatch *watch = argument;
    Trainer trainer;
    Error ignored;
    if (trainer_create(&trainer, watch->experiment, watch->recipe, &watch->experiment->devices[0],
                       1, &ignored)) {
        trainer.warmup = 0;
        trainer.steps = MAX_STEPS;
        double began = clock_seconds();
        train_step(&trainer, 0);
        double warmed = clock_seconds();
        watch->each = warmed - began;
        for (int step = 1; step < MAX_STEPS && clock_seconds() - began < watch->seconds; step++) {
            train_step(&trainer, step);
            watch->each = (clock_seconds() - warmed) / step;
        }
    }
    trainer_free(&trainer);
    return NULL;
}

double timing_of_step(const Experiment *experiment, const Recipe *recipe, double seconds) {
    Stopwatch *watches = NEW(Stopwatch, experiment->threads);
    int started = 0;
    for (; started < experiment->threads; started++) {
        watches[started] = (Stopwatch){experiment, recipe, seconds};
        if (pthread_create(&watches[started].thread, NULL, time_steps, &watches[started]) != 0)
            break;
    }
    double steps_per_second = 0;
    for (int i = 0; i < started; i++) {
        pthread_join(watches[i].thread, NULL);
        steps_per_second += watches[i].each > 0 ? 1 / watches[i].each : 0;
    }
    free(watches);
    return steps_per_second > 0 ? experiment->threads / steps_per_second : 0;
}
