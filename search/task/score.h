// How good a model's predictions are, and the metrics by which scores are compared.
#pragma once

#include "base/text.h"

typedef struct Task Task;

// Each task fills the fields that concern it. They are counts and floats, so that a score which is
// read back from JSON compares exactly as it did before.
typedef struct {
    const Task *task;
    int count; // the number of cases; 0 if there is no score
    float loss;

    int correct;
    float balanced_accuracy; // the mean recall of the classes that occur
    float macro_f1;          // over the classes that occur or are predicted

    float rmse;  // over all targets, in their units
    float slope; // of truth on prediction; below 1, the predictions spread too far
} Score;

// Validation cannot tell a flawless classifier from a perfect one. On fewer cases, it may be luck.
enum { FEWEST_FLAWLESS = 100 };
#define CHANCE_MISTAKES 2.5 // two, with room for rounding

static inline bool score_is_flawless(Score score) {
    return score.count >= FEWEST_FLAWLESS && score.count - score.correct < CHANCE_MISTAKES;
}

typedef enum {
    METRIC_AUTO,
    METRIC_ACCURACY,
    METRIC_BALANCED_ACCURACY,
    METRIC_MACRO_F1,
    METRIC_RMSE,
    METRIC_LOSS,
    METRIC_COUNT
} Metric;

// The metrics' names in configs and result files. The list ends in NULL.
extern const char *const metric_names[METRIC_COUNT + 1];

typedef struct {
    const char *title; // for people
    bool is_share;     // it is shown as a percentage, and higher is better; the others are errors
    bool is_balanced;  // every class counts the same in it, however few cases it has
    double (*measure)(Score score);
} MetricInfo;

// METRIC_AUTO has no row.
extern const MetricInfo metrics[METRIC_COUNT];

// As in "97.50%" or "0.0412".
Phrase metric_format(Metric metric, double value);

// The metric's value, negated for an error, so that higher is always better.
double score_merit(Score score, Metric metric);

// Compares by the metric, and on a tie by the loss.
bool score_beats(Score a, Score b, Metric metric);
