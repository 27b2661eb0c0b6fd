#include "nn/optim.h"

#include <math.h>

#define SECOND_DECAY 0.999

const char *const optimizer_names[] = {"adamw", "sgd", "muon", "auto", NULL};
const char *const rate_schedule_names[] = {"constant", "cosine", "onecycle", NULL};

// Half a cosine wave, as `progress` goes from 0 to 1.
static double ease(double from, double to, double progress) {
    return to + (from - to) * (1 + cos(M_PI * progress)) / 2;
}

static double optimizer_rate(const Optimizer *optimizer, int step, int steps) {
    const double peak_at = 0.3;
    double rate = optimizer->rate, progress = (double)step / steps;
    if (optimizer->schedule == SCHEDULE_CONSTANT)
        return rate;
    if (optimizer->schedule == SCHEDULE_COSINE)
        return ease(rate, 0, progress);
    return progress < peak_at ? ease(rate / 25, rate, progress / peak_at)
                              : ease(rate, 0, (progress - peak_at) / (1 - peak_at));
}

Rates optimizer_rates(const Optimizer *optimizer, int step, int steps) {
    return (Rates){.rate = (float)optimizer_rate(optimizer, step, steps),
                   .first_correction = (float)(1 / (1 - pow(optimizer->momentum, step + 1))),
                   .second_correction = (float)(1 / (1 - pow(SECOND_DECAY, step + 1)))};
}

Update optimizer_update(const Optimizer *optimizer) {
    return (Update){
        .kind = optimizer->kind,
        .weight_decay = (float)optimizer->weight_decay,
        .clip = (float)optimizer->clip,
        .first_decay = (float)optimizer->momentum,
        .second_decay = (float)SECOND_DECAY,
    };
}
