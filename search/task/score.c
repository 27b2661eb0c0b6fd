#include "search/task/score.h"

const char *const metric_names[] = {[METRIC_AUTO] = "auto",
                                    [METRIC_ACCURACY] = "accuracy",
                                    [METRIC_BALANCED_ACCURACY] = "balanced_accuracy",
                                    [METRIC_MACRO_F1] = "macro_f1",
                                    [METRIC_RMSE] = "rmse",
                                    [METRIC_LOSS] = "loss",
                                    [METRIC_COUNT] = NULL};

static double accuracy(Score score) {
    return (double)score.correct / score.count;
}

static double balanced_accuracy(Score score) {
    return score.balanced_accuracy;
}

static double macro_f1(Score score) {
    return score.macro_f1;
}

static double rmse(Score score) {
    return score.rmse;
}

static double loss(Score score) {
    return score.loss;
}

const MetricInfo metrics[] = {
    [METRIC_ACCURACY] = {.title = "accuracy", .is_share = true, .measure = accuracy},
    [METRIC_BALANCED_ACCURACY] = {.title = "balanced accuracy",
                                  .is_share = true,
                                  .is_balanced = true,
                                  .measure = balanced_accuracy},
    [METRIC_MACRO_F1] = {.title = "macro F1",
                         .is_share = true,
                         .is_balanced = true,
                         .measure = macro_f1},
    [METRIC_RMSE] = {.title = "RMSE", .measure = rmse},
    [METRIC_LOSS] = {.title = "loss", .measure = loss},
};

Phrase metric_format(Metric metric, double value) {
    return metrics[metric].is_share ? phrase_format("%.2f%%", 100 * value)
                                    : phrase_format("%.4g", value);
}

double score_merit(Score score, Metric metric) {
    return (metrics[metric].is_share ? 1 : -1) * metrics[metric].measure(score);
}

bool score_beats(Score a, Score b, Metric metric) {
    double ours = score_merit(a, metric), theirs = score_merit(b, metric);
    return ours != theirs ? ours > theirs : a.loss < b.loss;
}
