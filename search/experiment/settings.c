#include "search/experiment/settings.h"

#include "base/numbers.h"

const char *const phase_names[] = {"augment", "search", "refine", "retrain", "final", NULL};

static bool resolve_metric(Settings *settings, Error *error) {
    bool regresses = settings->data.task == TASK_REGRESSION;
    if (settings->metric == METRIC_AUTO)
        settings->metric = regresses ? METRIC_LOSS
                           : settings->class_weights == CLASS_WEIGHTS_BALANCED
                               ? METRIC_BALANCED_ACCURACY
                               : METRIC_ACCURACY;
    if (settings->metric != METRIC_LOSS && regresses != (settings->metric == METRIC_RMSE))
        return FAIL(error, "search.metric %s does not suit %s", metric_names[settings->metric],
                    regresses ? "regression; use rmse or loss" : "classes");
    if (regresses && settings->class_weights == CLASS_WEIGHTS_BALANCED)
        return FAIL(error, "data.class_weights does not suit regression");
    bool wants_balance =
        settings->metric == METRIC_BALANCED_ACCURACY || settings->metric == METRIC_MACRO_F1;
    if (settings->class_weights == CLASS_WEIGHTS_AUTO)
        settings->class_weights = wants_balance ? CLASS_WEIGHTS_BALANCED : CLASS_WEIGHTS_NONE;
    return true;
}

// Every graph is retrained, and none is searched. A larger ensemble trains a network several times.
static void resolve_reuse(Settings *settings) {
    int count = settings->space.networks.count;
    if (settings->ensemble == AUTO)
        settings->ensemble = count;
    settings->graphs = settings->finalists = MAX(count, settings->ensemble);
    settings->plain = false;
    settings->space.cells = NULL;
}

bool settings_resolve(Settings *settings, const Dataset *dataset, Error *error) {
    if (settings->method == METHOD_AUTO)
        settings->method = METHOD_DARTS;
    if (settings->space.networks.count)
        resolve_reuse(settings);
    space_fill_defaults(&settings->space, dataset->shape);
    return resolve_metric(settings, error);
}

const Recipe *settings_recipe(const Settings *settings, Phase phase) {
    return &settings->recipes[phase == PHASE_SEARCH || phase == PHASE_REFINE ? PHASE_SEARCH
                                                                             : PHASE_RETRAIN];
}

bool settings_learns_logits(const Settings *settings) {
    return settings->method != METHOD_RANDOM && settings->method != METHOD_LARGEST;
}

Budget settings_network_budget(const Settings *settings) {
    return settings->ensemble > 1 ? budget_for_one_of(settings->budget, settings->ensemble)
                                  : settings->budget;
}
