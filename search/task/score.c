#include "search/task/score.h"

#include "base/memory.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const metric_names[] = {"auto", "accuracy", "balanced_accuracy", "macro_f1", "rmse",
                                    "loss", NULL};

enum { MOST_CONFUSED_CLASSES = 1000 };

double score_accuracy(Score score) {
    return (double)score.correct / score.count;
}

double score_merit(Score score, Metric metric) {
    return metric == METRIC_ACCURACY            ? score_accuracy(score)
           : metric == METRIC_BALANCED_ACCURACY ? score.balanced_accuracy
           : metric == METRIC_MACRO_F1          ? score.macro_f1
           : metric == METRIC_RMSE              ? -score.rmse
                                                : -score.loss;
}

bool score_beats(Score a, Score b, Metric metric) {
    double ours = score_merit(a, metric), theirs = score_merit(b, metric);
    return ours != theirs ? ours > theirs : a.loss < b.loss;
}

Phrase score_phrase(Score score) {
    return score.is_regression ? phrase_format("RMSE %.4g", score.rmse)
                               : phrase_format("accuracy %.2f%%", 100 * score_accuracy(score));
}

cJSON *score_to_json(Score score) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "loss", json_of_float(score.loss));
    if (score.is_regression) {
        cJSON_AddItemToObject(json, "rmse", json_of_float(score.rmse));
        cJSON_AddItemToObject(json, "slope", json_of_float(score.slope));
    } else {
        cJSON_AddNumberToObject(json, "accuracy", score_accuracy(score));
        cJSON_AddItemToObject(json, "balanced_accuracy", json_of_float(score.balanced_accuracy));
        cJSON_AddItemToObject(json, "macro_f1", json_of_float(score.macro_f1));
        cJSON_AddNumberToObject(json, "correct", score.correct);
    }
    cJSON_AddNumberToObject(json, "cases", score.count);
    return json;
}

static float float_at(const cJSON *json, const char *key) {
    return json_get(json, key) ? (float)json_number(json, key) : 0;
}

bool score_from_json(Score *score, const cJSON *json) {
    *score = (Score){.loss = float_at(json, "loss"),
                     .balanced_accuracy = float_at(json, "balanced_accuracy"),
                     .macro_f1 = float_at(json, "macro_f1"),
                     .rmse = float_at(json, "rmse"),
                     .slope = float_at(json, "slope"),
                     .is_regression = json_get(json, "rmse") != NULL};
    return (score->is_regression ||
            json_to_int(json_get(json, "correct"), 0, INT_MAX, &score->correct)) &&
           json_to_int(json_get(json, "cases"), 1, INT_MAX, &score->count);
}

int most_probable(const float *probabilities, size_t classes) {
    size_t best = 0;
    for (size_t k = 1; k < classes; k++)
        if (probabilities[k] > probabilities[best])
            best = k;
    return (int)best;
}

void tally_reserve(Tally *tally, size_t width) {
    tally->width = width;
    if (!tally->columns)
        tally->columns = NEW(Column, width);
}

static void add_class(Tally *tally, const float *probabilities, size_t classes, int truth) {
    tally_reserve(tally, classes);
    if (tally->keeps_confusion && !tally->confusion && classes <= MOST_CONFUSED_CLASSES)
        tally->confusion = NEW(int, classes *classes);
    int prediction = most_probable(probabilities, classes);
    tally->count++;
    tally->columns[prediction].predictions++;
    if (truth == UNKNOWN_CLASS)
        return;
    tally->known++;
    tally->correct += prediction == truth;
    tally->columns[truth].truths++;
    tally->columns[truth].hits += prediction == truth;
    tally->loss -= logf(probabilities[truth] < FLT_MIN ? FLT_MIN : probabilities[truth]); // or NaN
    if (tally->confusion)
        tally->confusion[truth * classes + prediction]++;
}

static void add_targets(Tally *tally, const float *outputs, const float *targets, size_t count) {
    tally->is_regression = true;
    tally_reserve(tally, count);
    for (size_t k = 0; k < count; k++) {
        Column *column = &tally->columns[k];
        column->origin = tally->count ? column->origin : targets[k];
        double miss = (double)outputs[k] - targets[k], offset = targets[k] - column->origin;
        column->squared_error += miss * miss;
        column->sum += offset;
        column->squares += offset * offset;
        double output = offset + miss;
        column->output_sum += output;
        column->output_squares += output * output;
        column->products += output * offset;
    }
    tally->known = ++tally->count;
}

Truth truth_of(const Split *split, int n) {
    return (Truth){split->classes[n], split->targets ? split->targets[n] : NULL};
}

void tally_add_case(Tally *tally, const float *outputs, size_t width, Truth truth) {
    if (truth.targets)
        add_targets(tally, outputs, truth.targets, width);
    else
        add_class(tally, outputs, width, truth.label);
}

// Σ cov(output, target) / Σ var(output), with each target's terms divided by its variance.
static float slope_of(Tally tally) {
    double covariance = 0, variance = 0;
    for (const Column *c = tally.columns; c < tally.columns + tally.width; c++) {
        double spread = c->squares - c->sum * c->sum / tally.count;
        if (spread > 0) {
            covariance += (c->products - c->output_sum * c->sum / tally.count) / spread;
            variance += (c->output_squares - c->output_sum * c->output_sum / tally.count) / spread;
        }
    }
    return variance > 1e-9 ? (float)(covariance / variance) : 1;
}

// A target that does not vary counts with its squared error alone.
static Score score_of_targets(Tally tally) {
    double squared_error = 0, loss = 0, width = (double)tally.width;
    for (const Column *column = tally.columns; column < tally.columns + tally.width; column++) {
        double spread = column->squares - column->sum * column->sum / tally.count;
        squared_error += column->squared_error;
        loss += column->squared_error / (spread > 0 ? spread : tally.count);
    }
    return (Score){.count = tally.count,
                   .loss = (float)(loss / width),
                   .rmse = (float)sqrt(squared_error / width / tally.count),
                   .slope = slope_of(tally),
                   .is_regression = true};
}

// Cases of unknown classes count as one more class, which is never right.
Score tally_score(Tally tally) {
    if (tally.is_regression)
        return score_of_targets(tally);
    double recall = 0, f1 = 0, occurring = tally.known < tally.count, involved = occurring;
    for (const Column *column = tally.columns; column < tally.columns + tally.width; column++) {
        double mentions = column->truths + column->predictions;
        occurring += column->truths > 0;
        involved += mentions > 0;
        recall += column->hits / fmax(column->truths, 1);
        f1 += 2 * column->hits / fmax(mentions, 1);
    }
    return (Score){tally.correct, tally.count, (float)(tally.loss / tally.known),
                   (float)(recall / occurring), (float)(f1 / involved)};
}

void tally_add_details(const Tally *tally, cJSON *score) {
    if (!tally->confusion && !(tally->is_regression && tally->width > 1))
        return;
    cJSON *list = cJSON_AddArrayToObject(score, tally->confusion ? "confusion" : "rmse_by_target");
    for (size_t k = 0; k < tally->width; k++)
        cJSON_AddItemToArray(
            list, tally->confusion
                      ? cJSON_CreateIntArray(tally->confusion + k * tally->width, (int)tally->width)
                      : json_of_float((float)sqrt(tally->columns[k].squared_error / tally->count)));
}

void tally_clear(Tally *tally) {
    tally->count = tally->known = tally->correct = 0;
    tally->loss = 0;
    if (tally->columns)
        memset(tally->columns, 0, tally->width * sizeof(Column));
    if (tally->confusion)
        memset(tally->confusion, 0, tally->width * tally->width * sizeof(int));
}

void tally_free(Tally *tally) {
    free(tally->columns);
    free(tally->confusion);
}
