#include "search/run/review.h"

#include "base/numbers.h"

#include <math.h>

enum { MAX_NAMED = 5 }; // the classes that one warning names

const cJSON *review_main_score(const cJSON *outcome, const char **name) {
    const cJSON *test = json_get(outcome, "test"), *folds = json_get(outcome, "cross_validation");
    *name = test ? "test" : folds ? "cross-validation" : "validation";
    return test ?: folds ?: json_get(outcome, "valid");
}

Metric review_metric(const cJSON *outcome, const Task *task) {
    int metric = text_find(metric_names, json_text(json_get(outcome, "metric")));
    return metric > METRIC_AUTO && task->metrics & 1 << metric ? (Metric)metric : task->headline;
}

bool review_interval(const cJSON *intervals, Metric metric, double *low, double *high) {
    const cJSON *ends = json_get(intervals, metric_names[metric]);
    *low = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 0));
    *high = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 1));
    return !isnan(*low) && !isnan(*high);
}

// An error's value, or a share's negated, so that lower is always better.
static double badness(Metric metric, double value) {
    return metrics[metric].is_share ? -value : value;
}

static void compare_with_trivial(const cJSON *score, const char *name, const Task *task,
                                 Metric metric, Warnings *warnings) {
    double value = json_number(score, metric_names[metric]), low, high;
    double trivial = json_number(json_get(score, "trivial"), metric_names[metric]);
    bool is_better = badness(metric, value) < badness(metric, trivial);
    bool is_clear = review_interval(json_get(score, "interval"), metric, &low, &high) &&
                    (trivial < low || trivial > high);
    if (!is_better || !is_clear)
        warnings_add(warnings, "the model is %s than %s: its %s %s is %s, against %s; %s",
                     is_better ? "not clearly better" : "no better", task->trivial_model, name,
                     metrics[metric].title, metric_format(metric, value).text,
                     metric_format(metric, trivial).text,
                     is_better ? "more cases or groups would tell"
                               : "check the labels and the data with `nas check`");
}

// The test score is set against the range that was expected without it, allowing for its own noise.
static void compare_with_expected(const cJSON *outcome, Metric metric, Warnings *warnings) {
    const cJSON *test = json_get(outcome, "test");
    double low, high, expected_low, expected_high;
    if (review_interval(json_get(test, "interval"), metric, &low, &high) &&
        review_interval(json_get(outcome, "expected"), metric, &expected_low, &expected_high) &&
        (metrics[metric].is_share ? high < expected_low : low > expected_high))
        warnings_add(
            warnings,
            "the test %s of %s is worse than validation led one to expect, so the test cases "
            "differ from the training cases; if cases come from several people, machines or "
            "recordings, name those in data.group",
            metrics[metric].title,
            metric_format(metric, json_number(test, metric_names[metric])).text);
}

// Classes that have something in common, for one warning.
typedef struct {
    Phrase names;
    const char *first;
    int count;
    double cases;
} Listing;

static void list_class(Listing *listing, const cJSON *entry) {
    listing->first = listing->first ?: entry->string;
    listing->cases += json_number(entry, "cases");
    if (listing->count++ < MAX_NAMED)
        phrase_list(&listing->names, phrase_format("'%.40s'", entry->string).text);
}

static Phrase name_classes(const Listing *listing) {
    Phrase text =
        phrase_format("the class%s %s", listing->count > 1 ? "es" : "", listing->names.text);
    if (listing->count > MAX_NAMED)
        phrase_append(&text, " and %d more", listing->count - MAX_NAMED);
    return text;
}

// A class is as good as never found if under one case in twenty is.
static void check_classes(const cJSON *score, const char *name, const Settings *settings,
                          Warnings *warnings) {
    const double hardly = 0.05;
    Listing missed = {0}, scarce = {0}, unscored = {0};
    const cJSON *classes = json_get(score, "by_class"), *entry;
    cJSON_ArrayForEach(entry, classes) {
        double recall = json_number(entry, "recall");
        if (!(recall >= hardly))
            list_class(isnan(recall) ? &unscored : recall > 0 ? &scarce : &missed, entry);
    }
    const char *remedy = settings->class_weights == CLASS_WEIGHTS_BALANCED
                             ? "data.class_weights is balanced already, so collect more such cases"
                             : "set data.class_weights: balanced, collect more such cases";
    for (int i = 0; i < 2; i++) {
        const Listing *listing = i ? &scarce : &missed;
        if (listing->count)
            warnings_add(warnings,
                         "the model %s finds %s, in %.0f %s case%s; %s, or predict with a low "
                         "threshold, as in --threshold %.40s=0.1",
                         i ? "hardly ever" : "never", name_classes(listing).text, listing->cases,
                         name, listing->cases == 1 ? "" : "s", remedy, listing->first);
    }
    if (unscored.count)
        warnings_add(warnings,
                     "no %s case has %s, so the score does not show whether the model finds %s",
                     name, name_classes(&unscored).text, unscored.count > 1 ? "them" : "it");
}

static void check_training(const Schedule *schedule, Warnings *warnings) {
    const Job *member = schedule->members[0], *fitted = schedule_fitted(schedule, member);
    if (fitted->steps < MIN(member->recipe.least_steps, fitted->recipe.steps))
        warnings_add(warnings,
                     "search.time_limit left the model only %d training steps, and it needs at "
                     "least %d; allow more time",
                     fitted->steps, member->recipe.least_steps);
}

void review_model(const Run *run, const cJSON *outcome, Warnings *warnings) {
    const Settings *settings = &run->experiment->settings;
    const Task *task = run->experiment->dataset.task;
    const char *name;
    const cJSON *score = review_main_score(outcome, &name);
    Metric metric = task_shown_metric(task, settings->metric);
    if (!isfinite(run->test.loss))
        warnings_add(warnings, REVIEW_UNSOUND_TEST);
    check_training(&run->schedule, warnings);
    compare_with_trivial(score, name, task, metric, warnings);
    compare_with_expected(outcome, metric, warnings);
    check_classes(score, name, settings, warnings);
}
