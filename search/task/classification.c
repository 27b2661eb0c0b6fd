// One class for each case. The outputs are the classes' probabilities, and the loss is the mean
// cross-entropy of the cases whose class is known.
#include "base/matrix.h"
#include "search/task/task.h"

#include <float.h>
#include <limits.h>
#include <math.h>

enum { MAX_CONFUSED_CLASSES = 1000 }; // a larger confusion matrix is not kept

// Counts for one class: the cases that belong to it, that are predicted as it, and both.
typedef struct {
    double truths, predictions, hits;
} Column;

static void encode(const Encoding *encoding, Truth truth, float *values) {
    float smoothing = encoding->smoothing, weight = encoding->class_weights[truth.label];
    for (int k = 0; k < encoding->width; k++)
        values[k] =
            weight * (smoothing / (float)encoding->width + (k == truth.label ? 1 - smoothing : 0));
}

static NodeId add_output(Graph *graph, NodeId scores, const TargetScaling *scaling) {
    return GRAPH_ADD(graph, OP_SOFTMAX, NULL, scores);
}

static int most_probable(const float *probabilities, int classes) {
    int best = 0;
    for (int k = 1; k < classes; k++)
        if (probabilities[k] > probabilities[best])
            best = k;
    return best;
}

static void tally_case(Tally *tally, const float *probabilities, Truth truth) {
    Column *columns = tally->columns;
    size_t classes = tally->width;
    if (tally->keeps_confusion && !tally->confusion && classes <= MAX_CONFUSED_CLASSES)
        tally->confusion = memory_new(classes * classes, sizeof(int));
    int prediction = most_probable(probabilities, tally->width);
    columns[prediction].predictions++;
    if (truth.label == UNKNOWN_CLASS)
        return;
    tally->known++;
    columns[truth.label].truths++;
    columns[truth.label].hits += prediction == truth.label;
    float probability = probabilities[truth.label];
    tally->loss -= logf(probability < FLT_MIN ? FLT_MIN : probability); // fmaxf would hide a NaN
    if (tally->confusion)
        tally->confusion[truth.label * classes + prediction]++;
}

// Cases of unknown classes count as one more class, which is never right.
static Score score(const Tally *tally) {
    const Column *columns = tally->columns;
    double correct = 0, recall = 0, f1 = 0;
    double occurring = tally->known < tally->count, involved = occurring;
    for (const Column *column = columns; column < columns + tally->width; column++) {
        double mentions = column->truths + column->predictions;
        correct += column->hits;
        occurring += column->truths > 0;
        involved += mentions > 0;
        recall += column->hits / fmax(column->truths, 1);
        f1 += 2 * column->hits / fmax(mentions, 1);
    }
    return (Score){.loss = (float)(tally->loss / tally->known),
                   .correct = (int)correct,
                   .balanced_accuracy = (float)(recall / occurring),
                   .macro_f1 = (float)(f1 / involved)};
}

static void write_score(Score score, cJSON *json) {
    cJSON_AddNumberToObject(json, "accuracy", metrics[METRIC_ACCURACY].measure(score));
    cJSON_AddItemToObject(json, "balanced_accuracy", json_of_float(score.balanced_accuracy));
    cJSON_AddItemToObject(json, "macro_f1", json_of_float(score.macro_f1));
    cJSON_AddNumberToObject(json, "correct", score.correct);
}

static bool read_score(Score *score, const cJSON *json) {
    score->balanced_accuracy = (float)json_number(json, "balanced_accuracy");
    score->macro_f1 = (float)json_number(json, "macro_f1");
    return json_to_int(json_get(json, "correct"), 0, INT_MAX, &score->correct);
}

static void write_details(const Tally *tally, cJSON *json) {
    if (tally->confusion)
        cJSON_AddItemToObject(json, "confusion",
                              matrix_to_json(tally->confusion, tally->width, tally->width));
}

// A count takes 2 bytes as text. The run, its result and the printed result each hold a matrix for
// validation and one for testing.
static double details_bytes(int classes) {
    return classes <= MAX_CONFUSED_CLASSES ? 2.0 * 3 * 2 * classes * classes : 0;
}

const Task task_classification = {
    .name = "classification",
    .label_noun = "label",

    .loss = OP_CROSS_ENTROPY,
    .encode = encode,
    .add_output = add_output,

    .metrics = 1 << METRIC_ACCURACY | 1 << METRIC_BALANCED_ACCURACY | 1 << METRIC_MACRO_F1 |
               1 << METRIC_LOSS,
    .headline = METRIC_ACCURACY,
    .ranking = METRIC_ACCURACY,
    .column_size = sizeof(Column),
    .tally_case = tally_case,
    .score = score,
    .write_score = write_score,
    .read_score = read_score,
    .write_details = write_details,
    .details_bytes = details_bytes,

    .decide = most_probable,
    .column_prefix = "p_",
    .digits = 7,

    .output_noun = "class",
    .outputs_noun = "classes",
    .output_name = "probabilities",
    .output_meaning = "the probability of each class",
    .mistakes_title = "Confusion matrix",
};
