// Optimisers and learning-rate schedules. With g the clipped gradient and t the step, from 1:
//
//   sgd    m ← momentum·m + g                                       w ← w − rate·(m + decay·w)
//   adamw  m ← momentum·m + (1 − momentum)·g, v ← 0.999·v + 0.001·g²
//          w ← w − rate·(m̂ / (√v̂ + 1e-8) + decay·w), where m̂ and v̂ are corrected for bias
//   muon   m ← momentum·m + g, U = g + momentum·m        w ← w − rate·(gain·U·(UᵀU)^−½ + decay·w)
//
// Muon (Jordan et al. 2024) takes each filter as a matrix with a column for each output channel,
// and leaves all other tensors to AdamW. U·(UᵀU)^−½ is U with every singular value set to 1, so the
// weak directions of the gradient learn as fast as the strong ones. The root is approximated by
// Newton–Schulz iterations on UᵀU, which is far smaller than U.
#pragma once

#include "nn/backend.h"

typedef enum {
    SCHEDULE_CONSTANT,
    SCHEDULE_COSINE,  // from the rate down to zero
    SCHEDULE_ONECYCLE // from a 25th up to the rate in the first 30% of the steps, then down to zero
} RateSchedule;

// In the order of the enums; both end in NULL.
extern const char *const optimizer_names[];
extern const char *const rate_schedule_names[];

typedef struct {
    OptimizerKind kind;
    RateSchedule schedule;
    double rate, momentum, weight_decay;
    double clip; // the largest norm of the whole gradient; 0 for no limit
} Optimizer;

// The learning rate and bias corrections at `step`, counted from 0, in a training of `steps`.
Rates optimizer_rates(const Optimizer *optimizer, int step, int steps);

// An Update with the optimiser's settings. The caller fills in its buffers.
Update optimizer_update(const Optimizer *optimizer);
