// Scores a network on cases that are changed as another sensor or another day might change them.
#pragma once

#include "search/data/scaling.h"
#include "search/model/evaluate.h"

typedef enum { STRESS_NONE, STRESS_GAIN, STRESS_OFFSET, STRESS_SPEED, STRESS_COUNT } Stress;

typedef struct {
    const char *name;  // in result.json
    const char *title; // for people
    // The change in one direction. The other direction divides by the factors and negates the
    // offset.
    float gain, speed;
    float offset; // in standard deviations of the channel
} StressInfo;

extern const StressInfo stresses[STRESS_COUNT];

enum { STRESS_CASES = 400 }; // about this many cases of a split are tried

// Scores a sample of the split, with every case changed in both directions. The score's count is 0
// if the stress does not apply, as speed does not to images.
Score stress_score(Stress stress, Evaluator *evaluator, const Split *split, const Scaling *scaling,
                   Tally *tally);

// The mean merit under all the stresses that apply.
float stress_merit(Metric metric, Evaluator *evaluator, const Split *split, const Scaling *scaling,
                   Tally *tally);
