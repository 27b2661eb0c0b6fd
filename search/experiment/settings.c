#include "search/experiment/settings.h"

#include "base/numbers.h"

static Phrase list_metrics(const Task *task) {
    Phrase list = {0};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (task->metrics & 1 << metric)
            phrase_list(&list, metric_names[metric]);
    return list;
}

// Balanced class weights and a balanced metric each make the other the default.
static bool resolve_metric(Settings *settings, const Task *task, Error *error) {
    bool balances = settings->class_weights == CLASS_WEIGHTS_BALANCED;
    if (balances && !(task->metrics & 1 << METRIC_BALANCED_ACCURACY))
        return FAIL(error, "data.class_weights does not suit %s", task->name);
    if (settings->metric == METRIC_AUTO)
        settings->metric = balances ? METRIC_BALANCED_ACCURACY : task->ranking;
    if (!(task->metrics & 1 << settings->metric))
        return FAIL(error, "search.metric %s does not suit %s; use one of: %s",
                    metric_names[settings->metric], task->name, list_metrics(task).text);
    if (settings->class_weights == CLASS_WEIGHTS_AUTO)
        settings->class_weights =
            metrics[settings->metric].is_balanced ? CLASS_WEIGHTS_BALANCED : CLASS_WEIGHTS_NONE;
    return true;
}

// With space.networks, every graph is retrained and none is searched. An ensemble larger than the
// list trains some networks several times.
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
    return resolve_metric(settings, dataset->task, error);
}

bool settings_learns_logits(const Settings *settings) {
    return settings->method != METHOD_RANDOM && settings->method != METHOD_LARGEST;
}

Budget settings_network_budget(const Settings *settings) {
    return settings->ensemble > 1 ? budget_for_one_of(settings->budget, settings->ensemble)
                                  : settings->budget;
}
