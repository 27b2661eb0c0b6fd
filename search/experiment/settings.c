#include "search/experiment/settings.h"

#include "base/numbers.h"

#include <stdlib.h>

// A class is rare if the largest has RARE_RATIO times its cases, and at least LARGE_CLASS of them.
// In smaller data, a rare class has too few cases to learn from or to rank graphs by. One below
// SMALLEST_CLASS is likely to be a mistyped label.
enum { RARE_RATIO = 20, LARGE_CLASS = 500, SMALLEST_CLASS = 3 };

// With fewer validation groups than this, one split says too little about new groups.
enum { ENOUGH_GROUPS = 3, USUAL_FOLDS = 5 };

// With more cases than this, there is time for few epochs. A teacher is then no better than its
// student, and the labels alone teach enough.
enum { MOST_TAUGHT_CASES = 20000 };

static Phrase list_metrics(const Task *task) {
    Phrase list = {0};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (task->metrics & 1 << metric)
            phrase_list(&list, metric_names[metric]);
    return list;
}

static bool has_rare_class(const Split *train) {
    int classes, *sizes = split_class_sizes(train, &classes), largest = 0, smallest = train->count;
    for (int k = 0; k < classes; k++) {
        largest = MAX(largest, sizes[k]);
        smallest = sizes[k] >= SMALLEST_CLASS ? MIN(smallest, sizes[k]) : smallest;
    }
    free(sizes);
    return largest >= LARGE_CLASS && largest / RARE_RATIO >= smallest;
}

// Balanced class weights and a balanced metric each make the other the default.
static bool resolve_metric(Settings *settings, const Task *task, const Split *train, Error *error) {
    bool balances = settings->class_weights == CLASS_WEIGHTS_BALANCED ||
                    (settings->class_weights == CLASS_WEIGHTS_AUTO &&
                     settings->metric == METRIC_AUTO && has_rare_class(train));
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

// `auto` keeps a validation set that the user has chosen, and spends a time limit on the model.
static void resolve_folds(Settings *settings, const Partition *partition, Warnings *warnings) {
    DataSettings *data = &settings->data;
    int possible = folds_possible(partition, data);
    int groups = split_count_groups(&partition->splits[PART_VALID]);
    bool helps = groups > 0 && groups < ENOUGH_GROUPS && possible >= ENOUGH_GROUPS &&
                 data->sources[PART_VALID].fraction > 0 && !settings->time_limit;
    if (data->folds == AUTO)
        data->folds = helps ? MIN(USUAL_FOLDS, possible) : 1;
    if (data->folds > possible)
        warnings_add(warnings,
                     "the training data has enough %s for only %d of the %d folds of data.folds",
                     groups ? "groups" : "cases", possible, data->folds);
    data->folds = MIN(data->folds, possible);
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

// On few cases, many small steps learn more than fewer large ones. On many, large ones are cheaper.
static void resolve_training(Training *training, OptimizerKind usual, int cases) {
    if (training->batch_size == AUTO)
        training->batch_size = cases <= 2000 ? 16 : cases <= 20000 ? 32 : 64;
    if (training->weights.kind == OPTIMIZER_AUTO)
        training->weights.kind = usual;
}

// Muon would have to orthogonalise every candidate of a search, and does not choose better ones.
static void resolve_optimizers(Settings *settings, int cases) {
    resolve_training(&settings->search,
                     settings_learns_logits(settings) ? OPTIMIZER_ADAMW : OPTIMIZER_MUON, cases);
    resolve_training(&settings->retrain, OPTIMIZER_MUON, cases);
    if (settings->logits.kind == OPTIMIZER_AUTO)
        settings->logits.kind = OPTIMIZER_ADAMW;
}

// A length or a time that the user has asked for is spent in full.
static void resolve_shortening(Settings *settings) {
    bool is_free =
        settings->final_epochs == AUTO && settings->retrain.epochs == AUTO && !settings->time_limit;
    if (settings->shortens == SHORTENS_AUTO)
        settings->shortens = is_free && settings->warm_start ? SHORTENS_YES : SHORTENS_NO;
}

// A regression has no label smoothing to stop it, and can spend a long training on learning noise.
// A length or an optimiser that the user has asked for is kept.
static void resolve_pilot(Settings *settings, const Task *task) {
    bool is_free = settings->final_epochs == AUTO && settings->retrain.epochs == AUTO &&
                   settings->retrain.weights.kind == OPTIMIZER_AUTO;
    if (settings->pilot == PILOT_AUTO)
        settings->pilot = is_free && task->has_targets ? PILOT_YES : PILOT_NO;
}

// Names what keeps the graphs from being shrunk, or NULL.
static const char *fixes_sizes(const Space *space) {
    if (space->networks.count)
        return "space.networks";
    if (space->cells)
        return "space.cells";
    if (space->preset != PRESET_BLOCKS && space->preset != PRESET_PLAIN)
        return "this space.preset";
    for (int i = 0; i < space->ensembles[KIND_HEAD].count; i++)
        if (candidate_is_ridge(space->ensembles[KIND_HEAD].candidates[i]))
            return "the head ridge";
    bool recurs = space->ensembles[KIND_RECURRENT].count;
    for (int i = 0; i < space->ensembles[KIND_CONV].count; i++)
        recurs |= candidate_kind(space->ensembles[KIND_CONV].candidates[i]) == KIND_RECURRENT;
    return recurs ? "recurrent layers" : NULL;
}

bool settings_can_shrink(const Settings *settings) {
    return !fixes_sizes(&settings->space) && !settings->has_old_schedule;
}

static bool resolve_budget(Settings *settings, Error *error) {
    Space *space = &settings->space;
    const char *obstacle = fixes_sizes(space);
    if (settings->sizes > 1 && (obstacle || settings->ensemble > 1))
        return FAIL(error,
                    "search.sizes shrinks one network to each size, so it cannot be used with %s",
                    obstacle ?: "a retrain.ensemble above 1");
    space->budget = settings->ensemble > 1 ? budget_for_one_of(settings->budget, settings->ensemble)
                                           : settings->budget;
    if (settings->sizes > 1 && !budget_is_set(space->budget))
        space->budget.params = USUAL_PARAMS;
    space->is_lean = budget_is_set(space->budget) && settings_can_shrink(settings);
    space->draws_sizes = settings->method == METHOD_RANDOM;
    return true;
}

// `auto` leaves a search alone whose graphs or model the user has shaped. On many cases or
// channels, networks learn better filters than chance finds. A ridge graph's RAM does not suit the
// chips that int8 is for. effort_plan decides the rest.
static bool resolve_ridge(Settings *settings, const Dataset *dataset, int cases, Error *error) {
    enum { MOST_CASES = 5000, MOST_CHANNELS = 8, MOST_CLASSES = 64 };
    const Space *space = &settings->space;
    const char *obstacle = dataset->shape.rank != 2 ? "images"
                           : settings->sizes > 1    ? "search.sizes"
                           : space->networks.count  ? "space.networks"
                                                    : NULL;
    if (settings->ridge == RIDGE_YES)
        return !obstacle || FAIL(error, "search.ridge cannot be used with %s", obstacle);
    bool is_usual = space->preset == PRESET_BLOCKS && !space->cells && settings->plain &&
                    settings->graphs == AUTO && settings->finalists == AUTO &&
                    settings->ensemble == AUTO && !budget_is_set(space->budget) &&
                    space->precision == PRECISION_FLOAT32;
    bool suits = cases <= MOST_CASES && dataset->shape.dims[0] <= MOST_CHANNELS &&
                 !space->character.is_sound && !dataset->task->has_targets &&
                 dataset->outputs.count <= MOST_CLASSES &&
                 settings->class_weights != CLASS_WEIGHTS_BALANCED;
    if (obstacle || !is_usual || !suits)
        settings->ridge = RIDGE_NO;
    return true;
}

bool settings_resolve(Settings *settings, const Dataset *dataset, const Partition *partition,
                      Warnings *warnings, Error *error) {
    if (settings->method == METHOD_AUTO)
        settings->method = METHOD_DARTS;
    if (settings->space.networks.count)
        resolve_reuse(settings);
    if (!resolve_budget(settings, error))
        return false;
    settings->teaches =
        settings->space.is_lean && partition->splits[PART_TRAIN].count <= MOST_TAUGHT_CASES;
    settings->space.character = character_of(&partition->splits[PART_TRAIN]);
    settings->space.rate = dataset->preprocessing.options.rate;
    space_fill_defaults(&settings->space, dataset->shape);
    resolve_pilot(settings, dataset->task);
    resolve_optimizers(settings, partition->splits[PART_TRAIN].count);
    resolve_shortening(settings);
    resolve_folds(settings, partition, warnings);
    return resolve_metric(settings, dataset->task, &partition->splits[PART_TRAIN], error) &&
           resolve_ridge(settings, dataset, partition->splits[PART_TRAIN].count, error);
}

bool settings_learns_logits(const Settings *settings) {
    return settings->method != METHOD_RANDOM && settings->method != METHOD_LARGEST;
}

bool settings_judges_balanced(const Settings *settings) {
    return settings->class_weights == CLASS_WEIGHTS_BALANCED &&
           !settings->data.follows_first_release;
}

bool settings_learns_sizes(const Settings *settings) {
    return settings->space.is_lean && !settings->space.draws_sizes &&
           settings->space.preset != PRESET_PLAIN;
}
