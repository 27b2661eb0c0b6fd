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

// Returns the worse end of a metric's interval as a badness, or NaN if there is no interval.
static double worse_end(const cJSON *intervals, Metric metric) {
    double low, high;
    return review_interval(intervals, metric, &low, &high)
               ? fmax(badness(metric, low), badness(metric, high))
               : NAN;
}

// A small test set cannot show by itself that a model beats the trivial one. It is enough that it
// bears out the expected range, if that does.
static void compare_with_trivial(const cJSON *outcome, const Task *task, Metric metric,
                                 Warnings *warnings) {
    const char *name;
    const cJSON *score = review_main_score(outcome, &name);
    double value = json_number(score, metric_names[metric]);
    double trivial = json_number(json_get(score, "trivial"), metric_names[metric]);
    double expected = worse_end(json_get(outcome, "expected"), metric);
    bool is_better = badness(metric, value) < badness(metric, trivial);
    bool is_clear = worse_end(json_get(score, "interval"), metric) < badness(metric, trivial) ||
                    (badness(metric, value) <= expected && expected < badness(metric, trivial));
    bool can_be_beaten = trivial != (metrics[metric].is_share ? 1 : 0);
    if (can_be_beaten && (!is_better || !is_clear))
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

// A loss of up to one point, or of a twentieth of an error, is taken for noise.
static void compare_with_original(const cJSON *outcome, Metric metric, Warnings *warnings) {
    const cJSON *tuning = json_get(outcome, "tuning");
    double before = json_number(json_get(tuning, "before"), metric_names[metric]);
    double after = json_number(json_get(tuning, "after"), metric_names[metric]);
    if (metrics[metric].is_share ? after < before - 0.01 : after > 1.05 * before)
        warnings_add(warnings,
                     "tuning has made the %s worse, from %s to %s; keep the original, or tune with "
                     "more data or a lower retrain.weights.lr",
                     metrics[metric].title, metric_format(metric, before).text,
                     metric_format(metric, after).text);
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

// True if one fold holds all the cases of a class, so that its networks have never seen that class.
static bool is_in_one_fold(const Folds *folds, int k) {
    int holding = 0;
    for (const Fold *fold = folds->items; fold < folds->items + folds->count; fold++) {
        int n = 0;
        while (n < fold->valid.count && split_class(&fold->valid, n) != k)
            n++;
        holding += n < fold->valid.count;
    }
    return holding == 1;
}

// A class is as good as never found if under one case in twenty is.
static void check_classes(const cJSON *score, const char *name, const Experiment *experiment,
                          Warnings *warnings) {
    const double hardly = 0.05;
    const Settings *settings = &experiment->settings;
    Listing missed = {0}, scarce = {0}, unscored = {0}, unseen = {0};
    const cJSON *classes = json_get(score, "by_class"), *entry;
    int k = 0;
    cJSON_ArrayForEach(entry, classes) {
        double recall = json_number(entry, "recall");
        if (isnan(recall))
            list_class(&unscored, entry);
        else if (recall < hardly && json_get(score, "folds") &&
                 is_in_one_fold(&experiment->folds, k))
            list_class(&unseen, entry);
        else if (recall < hardly)
            list_class(recall > 0 ? &scarce : &missed, entry);
        k++;
    }
    if (unseen.count)
        warnings_add(warnings,
                     "one fold holds all the cases of %s, which cross-validation therefore counts "
                     "as missed; "
                     "record such cases in more groups",
                     name_classes(&unseen).text);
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

void review_cuts(const Run *run, Warnings *cuts) {
    const Schedule *schedule = &run->schedule;
    const Fold *fold = &run->experiment->folds.items[0];
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        int jobs = 0, skipped = 0;
        long steps = 0, planned = 0;
        const Job *first = schedule_jobs(schedule, phase);
        for (const Job *job = first; job < first + schedule->slots; job++) {
            jobs += job->status != JOB_ABSENT;
            skipped += job->status == JOB_SKIPPED;
            steps += job->status == JOB_FINISHED ? job->steps : 0;
            planned += job->status == JOB_FINISHED ? job->recipe.steps : 0;
        }
        Phrase list = {0};
        if (skipped)
            phrase_list(&list, phrase_format("%d of %d trainings skipped", skipped, jobs).text);
        if (steps < planned)
            phrase_list(&list,
                        phrase_format("%ld of at most %ld steps taken", steps, planned).text);
        if (list.text[0])
            warnings_add(cuts, "%s: %s", phases[phase].name, list.text);
    }
    if (fold->scored.count < fold->valid.count)
        warnings_add(cuts, "only %d of the %d validation cases were scored", fold->scored.count,
                     fold->valid.count);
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
    int folds = (int)fmax(1, json_number(json_get(outcome, "cross_validation"), "folds"));
    if (folds < run->experiment->folds.count)
        warnings_add(warnings, "only %d of the %d folds of data.folds were trained to the end",
                     folds, run->experiment->folds.count);
    int sizes = cJSON_GetArraySize(json_get(outcome, "sizes"));
    if (sizes && sizes < settings->sizes)
        warnings_add(warnings,
                     "only %d of the %d models of search.sizes were trained; the others %s", sizes,
                     settings->sizes,
                     settings->time_limit ? "did not fit the time, or would be too small"
                                          : "would be too small to build, or diverged");
    compare_with_trivial(outcome, task, metric, warnings);
    compare_with_expected(outcome, metric, warnings);
    compare_with_original(outcome, metric, warnings);
    check_classes(score, name, run->experiment, warnings);
}
