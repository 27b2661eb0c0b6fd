// One class for each case. The outputs are the classes' probabilities, and the loss is the mean
// cross-entropy of the cases whose class is known.
#include "base/matrix.h"
#include "base/numbers.h"
#include "search/task/task.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_CONFUSED_CLASSES = 1000 }; // a larger confusion matrix is not kept

enum { MAX_CURVES = 32 }; // with more classes, none gets a threshold curve

// The thresholds at which a class's recall and precision are reported.
static const float levels[] = {0.01f, 0.02f, 0.05f, 0.1f, 0.2f,  0.3f,  0.4f, 0.5f,
                               0.6f,  0.7f,  0.8f,  0.9f, 0.95f, 0.98f, 0.99f};
enum { LEVELS = COUNT_OF(levels) };

// Counts for one class: the cases that belong to it, that are predicted as it, and both.
typedef struct {
    double truths, predictions, hits;
} Column;

static void encode(const Encoding *encoding, Truth truth, float *values) {
    float smoothing = encoding->smoothing;
    for (int k = 0; k < encoding->width; k++)
        values[k] = smoothing / (float)encoding->width + (k == truth.label ? 1 - smoothing : 0);
}

// With smoothed labels, the loss can fall no lower than their entropy.
static bool has_converged(const Encoding *encoding, double loss) {
    const double margin = 0.02;
    double other = encoding->smoothing / (double)encoding->width,
           own = 1 - encoding->smoothing + other;
    double entropy = -own * log(own) - (other > 0 ? (encoding->width - 1) * other * log(other) : 0);
    return loss < entropy + margin;
}

static NodeId add_output(Graph *graph, NodeId scores, const TargetScaling *scaling) {
    return GRAPH_ADD(graph, OP_SOFTMAX, NULL, scores);
}

// A class that reaches its threshold comes before all that have none, and one that falls short of
// it comes after them. Classes with thresholds are compared by probability / threshold.
static double claim(const float *probabilities, const float *thresholds, int k) {
    if (!thresholds || thresholds[k] == 0)
        return probabilities[k];
    double ratio = (double)probabilities[k] / thresholds[k];
    return ratio >= 1 ? ratio + 1 : ratio - 2;
}

static int decide(const float *probabilities, int classes, const float *thresholds) {
    int best = 0;
    for (int k = 1; k < classes; k++)
        if (claim(probabilities, thresholds, k) > claim(probabilities, thresholds, best))
            best = k;
    return best;
}

static int *reaching_of(const Tally *tally, int k, bool is_truth) {
    return tally->reaching + (size_t)(2 * k + is_truth) * LEVELS;
}

static void tally_levels(Tally *tally, const float *probabilities, Truth truth) {
    if (!tally->reaching)
        tally->reaching = NEW(int, (size_t)2 * tally->width * LEVELS);
    for (int k = 0; k < tally->width; k++)
        for (int level = 0; level < LEVELS && probabilities[k] >= levels[level]; level++)
            reaching_of(tally, k, k == truth.label)[level]++;
}

static void tally_case(Tally *tally, const float *probabilities, Truth truth) {
    Column *columns = tally->columns;
    size_t classes = tally->width;
    if (tally->keeps_details && !tally->confusion && classes <= MAX_CONFUSED_CLASSES)
        tally->confusion = memory_new(classes * classes, sizeof(int));
    if (tally->keeps_details && classes <= MAX_CURVES)
        tally_levels(tally, probabilities, truth);
    int prediction = decide(probabilities, tally->width, tally->thresholds);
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

static void merge_columns(Tally *into, const Tally *from, int sign) {
    Column *sums = into->columns;
    const Column *columns = from->columns;
    for (int k = 0; k < into->width; k++) {
        sums[k].truths += sign * columns[k].truths;
        sums[k].predictions += sign * columns[k].predictions;
        sums[k].hits += sign * columns[k].hits;
    }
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

// The trivial model gives each class its frequency as its probability, and so always answers with
// the commonest.
static Score score_trivial(const Tally *tally) {
    const Column *columns = tally->columns;
    Column *guesses = NEW(Column, tally->width);
    Tally trivial = {
        .width = tally->width, .count = tally->count, .known = tally->known, .columns = guesses};
    int commonest = 0;
    for (int k = 0; k < tally->width; k++) {
        double truths = guesses[k].truths = columns[k].truths;
        trivial.loss -= truths > 0 ? truths * log(truths / tally->known) : 0;
        commonest = truths > columns[commonest].truths ? k : commonest;
    }
    guesses[commonest].predictions = tally->count;
    guesses[commonest].hits = guesses[commonest].truths;
    Score result = score(&trivial);
    free(guesses);
    return result;
}

// The mean of K recalls has the variance p(1 − p)·Σ(1 / nₖ) / K².
static double balanced_count(const Tally *tally) {
    const Column *columns = tally->columns;
    double classes = 0, inverses = 0;
    for (const Column *column = columns; column < columns + tally->width; column++) {
        classes += column->truths > 0;
        inverses += column->truths > 0 ? 1 / column->truths : 0;
    }
    return classes * classes / inverses;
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

// A share of no cases is null.
static cJSON *share_to_json(double part, double whole) {
    return whole > 0 ? json_of_float((float)(part / whole)) : cJSON_CreateNull();
}

static void write_curve(const Tally *tally, int k, cJSON *json) {
    const int *hits = reaching_of(tally, k, true), *alarms = reaching_of(tally, k, false);
    cJSON *thresholds = cJSON_AddArrayToObject(json, "threshold");
    cJSON *recalls = cJSON_AddArrayToObject(json, "recall");
    cJSON *precisions = cJSON_AddArrayToObject(json, "precision");
    for (int level = 0; level < LEVELS; level++) {
        cJSON_AddItemToArray(thresholds, json_of_float(levels[level]));
        cJSON_AddItemToArray(recalls,
                             share_to_json(hits[level], ((Column *)tally->columns)[k].truths));
        cJSON_AddItemToArray(precisions, share_to_json(hits[level], hits[level] + alarms[level]));
    }
}

static void write_classes(const Tally *tally, const char *const *names, cJSON *json) {
    for (int k = 0; k < tally->width; k++) {
        const Column *column = (Column *)tally->columns + k;
        cJSON *entry = cJSON_AddObjectToObject(json, names[k]);
        cJSON_AddNumberToObject(entry, "cases", column->truths);
        cJSON_AddItemToObject(entry, "recall", share_to_json(column->hits, column->truths));
        cJSON_AddItemToObject(entry, "precision", share_to_json(column->hits, column->predictions));
        if (tally->reaching && column->truths > 0)
            write_curve(tally, k, cJSON_AddObjectToObject(entry, "curve"));
    }
}

static void write_details(const Tally *tally, const char *const *names, cJSON *json) {
    write_classes(tally, names, cJSON_AddObjectToObject(json, "by_class"));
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
    .has_converged = has_converged,
    .add_output = add_output,

    .metrics = 1 << METRIC_ACCURACY | 1 << METRIC_BALANCED_ACCURACY | 1 << METRIC_MACRO_F1 |
               1 << METRIC_LOSS,
    .headline = METRIC_ACCURACY,
    .ranking = METRIC_ACCURACY,
    .column_size = sizeof(Column),
    .tally_case = tally_case,
    .merge_columns = merge_columns,
    .score = score,
    .score_trivial = score_trivial,
    .balanced_count = balanced_count,
    .write_score = write_score,
    .read_score = read_score,
    .write_details = write_details,
    .details_bytes = details_bytes,

    .decide = decide,
    .column_prefix = "p_",
    .digits = 7,

    .output_noun = "class",
    .outputs_noun = "classes",
    .output_name = "probabilities",
    .output_meaning = "the probability of each class",
    .trivial_model = "always answering the commonest class",
    .mistakes_title = "Confusion matrix",
};
