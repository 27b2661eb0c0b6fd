// How good predictions are: of classes, or of numbers.
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "search/data/split.h"

#include <stddef.h>

typedef enum {
    METRIC_AUTO,
    METRIC_ACCURACY,
    METRIC_BALANCED_ACCURACY,
    METRIC_MACRO_F1,
    METRIC_RMSE,
    METRIC_LOSS
} Metric;
extern const char *const metric_names[]; // ends in NULL

// Counts and floats, so that a score read back from JSON compares exactly as before.
typedef struct {
    int correct, count;
    // Of classes: the mean cross-entropy of the cases whose class is known. Of numbers: the mean
    // over the targets of squared error / variance, so 1 for predicting their mean.
    float loss;
    float balanced_accuracy; // the mean recall of the classes that occur
    float macro_f1;          // of the classes that occur or are predicted
    float rmse;              // over all targets, in their units
    float
        slope; // of truth on prediction, in standard units; below 1, the predictions spread too far
    bool is_regression;
} Score;

double score_accuracy(Score score);

// Higher is better.
double score_merit(Score score, Metric metric);

// By the metric, then by the loss.
bool score_beats(Score a, Score b, Metric metric);

// As in "accuracy 97.50%" or "RMSE 0.0412".
Phrase score_phrase(Score score);

cJSON *score_to_json(Score score);
bool score_from_json(Score *score, const cJSON *json);

int most_probable(const float *probabilities, size_t classes);

typedef struct {
    double hits, truths, predictions;            // of a class
    double squared_error, origin, sum, squares;  // of a target; sums are about the origin
    double output_sum, output_squares, products; // likewise, of the outputs
} Column;

// A score in the making. A zeroed one is empty.
typedef struct {
    int count, known, correct;
    double loss; // summed
    bool is_regression;
    size_t width;
    Column *columns;
    bool keeps_confusion; // for the caller to set
    int *confusion;       // [truth][prediction]
} Tally;

// Allocates now what adding to it otherwise would.
void tally_reserve(Tally *tally, size_t width);

// What a case should give.
typedef struct {
    int label;            // or UNKNOWN_CLASS
    const float *targets; // in place of that, unless NULL
} Truth;

Truth truth_of(const Split *split, int n);
void tally_add_case(Tally *tally, const float *outputs, size_t width, Truth truth);

Score tally_score(Tally tally);

// Adds `confusion`, if it was kept, or `rmse_by_target`, if there are several.
void tally_add_details(const Tally *tally, cJSON *score);

// Empties it, and keeps its memory.
void tally_clear(Tally *tally);

void tally_free(Tally *tally);
