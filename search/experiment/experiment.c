#include "search/experiment/experiment.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "nn/cpu/cpu.h"
#include "search/data/review.h"
#include "search/experiment/cluster.h"
#include "search/experiment/tuning.h"
#include "search/shrink/scale.h"
#include "search/shrink/start.h"
#include "search/space/derive.h"
#include "search/space/fit.h"
#include "search/space/lower.h"

#include <stdlib.h>

static bool draw_on_view(const Experiment *experiment, const Space *space, int id, Arch *arch,
                         Fault *fault) {
    const Settings *settings = &experiment->settings;
    *arch = experiment_empty_arch(experiment);
    if (space->networks.count)
        return space_draw(space, id, arch, fault);
    int networks = MAX(settings->ensemble, 1);
    return space->is_lean ? start_draw(space, id, networks, arch, fault)
                          : fit_draw(space, id, settings->space.budget, networks, arch, fault);
}

// A graph whose view does not fit the budget takes the next that does. A refusal names the least
// budget of the last view that was tried.
static bool draw(const Experiment *experiment, const Space *given, int id, Arch *arch,
                 Fault *fault) {
    int views = budget_is_set(given->budget) ? given->ensembles[KIND_FEATURES].count : 1;
    for (Space space = *given; !draw_on_view(experiment, &space, id, arch, fault); arch_free(arch))
        if (++space.skipped_views >= views)
            return false;
    return true;
}

// Draws the typical graphs. Errors are ignored, since drawing the real graphs will report them.
static void draw_typical(Experiment *experiment) {
    const Settings *settings = &experiment->settings;
    const Space *space = &settings->space;
    Error ignored;
    Fault fault = {&ignored};
    Space usual = {.rate = space->rate,
                   .ensembles[KIND_FEATURES] = space->ensembles[KIND_FEATURES]};
    space_fill_defaults(&usual, experiment->dataset.shape);
    bool offers_plain = space->preset == PRESET_BLOCKS && !space->cells && !space->networks.count;
    bool fits = draw(experiment, offers_plain || space->is_lean ? space : &usual, PLAIN_GRAPH,
                     &experiment->typical.plain, &fault);
    experiment->has_plain = settings->plain && offers_plain && fits;
    if (!draw(experiment, space, PLAIN_GRAPH + 1, &experiment->typical.whole, &fault)) {
        arch_free(&experiment->typical.whole);
        experiment->typical.whole = arch_copy(&experiment->typical.plain);
    } else if (space->networks.count) {
        arch_free(&experiment->typical.plain);
        experiment->typical.plain = arch_copy(&experiment->typical.whole);
    }
    cJSON *probabilities = derive_random(&experiment->typical.whole, rng_seed(0));
    Arch derived = derive_arch(&experiment->typical.whole, probabilities, (Budget){0});
    cJSON_Delete(probabilities);
    if (!space->is_lean || !derived.cell_count) {
        experiment->typical.teacher = arch_copy(&derived);
        experiment->typical.derived = derived;
        return;
    }
    experiment->typical.teacher = scale_generously(&derived, space->budget, USUAL_WIDENING);
    experiment->typical.derived = scale_to_budget(&derived, space->budget, USUAL_WIDENING);
    arch_free(&derived);
}

static bool open_pretrained(Experiment *experiment, Error *error) {
    const char *folder = experiment->settings.pretrained;
    if (folder && !experiment->pretrained) {
        if (!pretrained_load(&experiment->loaded_pretrained, folder, error))
            return false;
        experiment->pretrained = &experiment->loaded_pretrained;
    }
    if (experiment->pretrained)
        tuning_adopt(&experiment->settings, experiment->pretrained);
    return true;
}

// The rehearsed cases join last, so that the warnings and the folds are of the new data alone.
static bool prepare_tuning(Experiment *experiment, Error *error) {
    const Pretrained *pretrained = experiment->pretrained;
    if (!tuning_fit_data(pretrained, &experiment->dataset, &experiment->partition, error) ||
        !tuning_rehearse(pretrained, &experiment->dataset, &experiment->partition,
                         &experiment->folds, error))
        return false;
    tuning_plan(&experiment->settings, &experiment->partition);
    for (int i = 0; i < pretrained->warnings.count; i++)
        warnings_add(&experiment->warnings, "%s", pretrained->warnings.items[i]);
    return true;
}

bool experiment_load_tuning(Experiment *experiment, const Settings *settings,
                            Pretrained *pretrained, Error *error) {
    *experiment = (Experiment){.settings = *settings,
                               .pretrained = pretrained,
                               .opened_at = clock_seconds(),
                               .host = cpu_backend(settings->kernels, error)};
    experiment->devices[experiment->device_count++].backend = experiment->host;
    experiment->settings.data.ram = settings->budget.ram;
    int cores = cluster_get()->launcher ? cluster_get()->cores : cpu_count_cores();
    experiment->threads = settings->threads == AUTO ? cores : settings->threads;
    if (!experiment->host || !open_pretrained(experiment, error) ||
        !partition_load(&experiment->partition, &experiment->dataset, &experiment->settings.data,
                        error) ||
        !settings_resolve(&experiment->settings, &experiment->dataset, &experiment->partition,
                          &experiment->warnings, error))
        return false;
    folds_draw(&experiment->folds, &experiment->partition, &experiment->settings.data);
    review_data(&experiment->dataset, &experiment->partition, &experiment->warnings);
    if (experiment->pretrained && !prepare_tuning(experiment, error))
        return false;
    draw_typical(experiment);
    return true;
}

bool experiment_load(Experiment *experiment, const Settings *settings, Error *error) {
    return experiment_load_tuning(experiment, settings, NULL, error);
}

void experiment_reserve_graphs(Experiment *experiment) {
    experiment->graph_count = experiment_first_ridge(experiment) +
                              (experiment->settings.ridge == RIDGE_YES ? RIDGE_GRAPHS : 0);
    experiment->graphs = NEW(Arch, experiment->graph_count);
    for (int id = 0; id < experiment->graph_count; id++)
        experiment->graphs[id] = experiment_empty_arch(experiment);
}

AugmentSet experiment_augment_options(const Experiment *experiment) {
    return augment_options(experiment->dataset.shape, &experiment->dataset.preprocessing.options,
                           experiment->settings.space.character.vibrates,
                           settings_judges_balanced(&experiment->settings));
}

Arch experiment_empty_arch(const Experiment *experiment) {
    const Dataset *dataset = &experiment->dataset;
    return (Arch){.input = dataset->shape,
                  .rate = dataset->preprocessing.options.rate,
                  .precision = experiment->settings.space.precision,
                  .task = dataset->task,
                  .outputs = dataset->outputs.count};
}

static bool check_builds(const Arch *arch, Error *error) {
    Network network;
    bool ok = lower(&network, arch, NULL, LOWER_FUSED, error);
    graph_free(&network.graph);
    return ok;
}

// Checks space.networks against the budget, since those networks cannot shrink. They must fit
// together if all are averaged, and otherwise one by one.
static bool check_given_budget(const Experiment *experiment, Error *error) {
    const Settings *settings = &experiment->settings;
    const Arch *archs[MAX_ENSEMBLE];
    for (int i = 0; i < settings->graphs; i++)
        archs[i] = &experiment->graphs[PLAIN_GRAPH + 1 + i];
    int count = settings->ensemble == settings->graphs ? settings->graphs : 1;
    for (int first = 0; first < settings->graphs; first += count) {
        Cost cost;
        if (!cost_of_model(archs + first, count, &cost, error))
            return false;
        int excess = budget_excess(settings->budget, cost);
        if (excess >= 0)
            return FAIL(error, "budget.%s is too small: %s needs %.0f%s%s", resource_names[excess],
                        experiment->pretrained ? "the tuned model" : "space.networks",
                        cost.of[excess], resource_units[excess],
                        count > 1                ? "; a lower retrain.ensemble keeps only the best"
                        : experiment->pretrained ? "; raise the limit with --set"
                                                 : "");
    }
    return true;
}

bool experiment_draw_graphs(Experiment *experiment, Fault *fault) {
    const Space *space = &experiment->settings.space;
    for (int id = experiment->has_plain ? PLAIN_GRAPH : PLAIN_GRAPH + 1;
         id < experiment->graph_count; id++) {
        Arch *arch = &experiment->graphs[id];
        int ridge = id - experiment_first_ridge(experiment);
        if (ridge >= 0 ? !fit_draw_ridge(ridge, space->budget,
                                         MAX(experiment->settings.ensemble, 1), arch, fault)
                       : !draw(experiment, space, id, arch, fault))
            return false;
        fault->item = space->cells;
        if (!check_builds(arch, fault->error))
            return false;
    }
    return !space->networks.count || check_given_budget(experiment, fault->error);
}

void experiment_identify(Experiment *experiment, Hash config_hash) {
    experiment->config_hash = config_hash;
    experiment->data_hash =
        hash_of_number(partition_hash(&experiment->partition, &experiment->dataset));
}

cJSON *experiment_to_json(const Experiment *experiment) {
    cJSON *json = format_new_object();
    cJSON_AddStringToObject(json, "config_hash", experiment->config_hash.text);
    cJSON_AddStringToObject(json, "data_hash", experiment->data_hash.text);
    cJSON *graphs = cJSON_AddArrayToObject(json, "graphs");
    for (int id = 0; id < experiment->graph_count; id++) {
        cJSON *graph =
            experiment->graphs[id].cell_count ? cJSON_CreateObject() : cJSON_CreateNull();
        if (experiment->graphs[id].cell_count)
            arch_to_json(&experiment->graphs[id], graph);
        cJSON_AddItemToArray(graphs, graph);
    }
    return json;
}

bool experiment_restore_graphs(Experiment *experiment, const cJSON *json, Error *error) {
    if (!text_equal(json_text(json_get(json, "data_hash")), experiment->data_hash.text))
        return FAIL(error, "the data has changed since the run began, or data.valid or data.test "
                           "has; restore it, or start anew");
    const cJSON *graphs = json_get(json, "graphs");
    if (cJSON_GetArraySize(graphs) != experiment->graph_count)
        return FAIL(error, "search.graphs has changed since the run began");
    int id = 0;
    for (const cJSON *graph = graphs->child; graph; graph = graph->next, id++)
        if (!(id == PLAIN_GRAPH && cJSON_IsNull(graph)) &&
            !arch_from_json(&experiment->graphs[id], graph, error))
            return FAIL_IN(error, "the stored graph %d is damaged", id);
    return true;
}

void experiment_free(Experiment *experiment) {
    for (int i = 0; i < experiment->device_count; i++)
        device_free(&experiment->devices[i]);
    for (int id = 0; id < experiment->graph_count; id++)
        arch_free(&experiment->graphs[id]);
    free(experiment->graphs);
    arch_free(&experiment->typical.plain);
    arch_free(&experiment->typical.whole);
    arch_free(&experiment->typical.derived);
    arch_free(&experiment->typical.teacher);
    warnings_free(&experiment->warnings);
    folds_free(&experiment->folds);
    partition_free(&experiment->partition);
    dataset_free(&experiment->dataset);
    pretrained_free(&experiment->loaded_pretrained);
}
