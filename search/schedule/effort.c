#include "search/schedule/effort.h"

#include "base/numbers.h"
#include "search/experiment/cluster.h"
#include "search/experiment/footprint.h"
#include "search/space/lower.h"

#include <limits.h>
#include <math.h>

enum { DEFAULT_GRAPHS = 8, MAX_GRAPHS = 512, DEFAULT_FINALISTS = 4, MAX_AVERAGED = 4 };
enum { MAX_TRIAL_STEPS = 2500 };

// Effort is set in steps, so that small data sets get enough and large ones finish.
static const struct {
    double epochs, min_steps, max_steps, max_epochs;
} usual[PHASE_COUNT] = {
    [PHASE_SEARCH] = {.epochs = 5, .min_steps = 600, .max_steps = 1500, .max_epochs = 300},
    [PHASE_RETRAIN] = {.epochs = 30, .min_steps = 1200, .max_steps = 6000, .max_epochs = 600},
    [PHASE_FINAL] = {.epochs = 80, .min_steps = 2500, .max_steps = 45000, .max_epochs = 1000},
};

#define FIRST_ROUND (1.0 / 3) // the first round's fraction of a search's steps
#define TRIAL 0.5             // an augmentation trial's length, relative to retraining
#define NARROWED 0.7          // a step's cost after candidates are dropped, relative to before

// The work per second of a CPU thread, and of a GPU's multiprocessor. Both estimates are high,
// since a time limit can shorten jobs but cannot add any.
#define CPU_SPEED 2.5e10
#define MULTIPROCESSOR_SPEED 1.5e10
#define MIN_PASS_SECONDS 2e-4         // the shortest pass on a GPU, however small the network
enum { USUAL_MULTIPROCESSORS = 100 }; // for a card that is named but has not been opened

// Limits on the effort: its largest scale, and the most seconds that it may take one thread or one
// GPU. The two constants below apply when there is no time limit.
typedef struct {
    double scale, seconds;
} EffortLimit;
static const EffortLimit cpu_limit = {1, 2400}, card_limit = {4, 180};

static bool is_for_card(const Experiment *experiment) {
    return experiment->cards || experiment->settings.device.kind == DEVICE_CUDA;
}

// Returns the work per second of one CPU thread, or of one GPU.
static double unit_speed(const Experiment *experiment) {
    return is_for_card(experiment)
               ? MULTIPROCESSOR_SPEED *
                     (experiment->devices[0].backend->multiprocessors ?: USUAL_MULTIPROCESSORS)
               : CPU_SPEED;
}

// The plan uses `threads` only under a time limit. Otherwise results must not depend on it.
static int planned_streams(const Settings *settings) {
    return settings->time_limit && settings->threads != AUTO ? settings->threads : MAX_STREAMS;
}

static bool has_two_rounds(const Settings *settings) {
    return settings->halving && settings->graphs > settings->finalists + 1;
}

static int retrained(const Experiment *experiment) {
    return MIN(experiment->settings.finalists, experiment->settings.graphs) + experiment->has_plain;
}

bool effort_searches(const Experiment *experiment, const Arch *arch) {
    const Settings *settings = &experiment->settings;
    return (settings_learns_logits(settings) && arch_has_choices(arch)) ||
           settings->graphs > settings->finalists;
}

// The second round of a search has the geometric mean of the first round's graphs and the
// finalists.
int effort_jobs(const Experiment *experiment, Phase phase) {
    const Settings *s = &experiment->settings;
    switch (phase) {
    case PHASE_AUGMENT:
        return s->augment == AUTO
                   ? 1 + __builtin_popcount(augment_options(experiment->dataset.shape))
                   : 0;
    case PHASE_SEARCH:
        return effort_searches(experiment, &experiment->typical.whole) ? s->graphs : 0;
    case PHASE_REFINE:
        return has_two_rounds(s)
                   ? MAX((int)sqrt((double)s->graphs * s->finalists), s->finalists + 1)
                   : 0;
    case PHASE_RETRAIN:
        return retrained(experiment);
    default:
        return s->final_fit ? effort_most_averaged(experiment) : 0;
    }
}

// A budget is spent on one network, unless the user says otherwise.
int effort_most_averaged(const Experiment *experiment) {
    const Settings *settings = &experiment->settings;
    int wanted = settings->ensemble != AUTO        ? settings->ensemble
                 : budget_is_set(settings->budget) ? 1
                                                   : MAX_AVERAGED;
    return MIN(wanted, retrained(experiment));
}

static const Training *training_of(const Experiment *experiment, Phase phase) {
    return phases[phase].searches ? &experiment->settings.search : &experiment->settings.retrain;
}

// Augmentation pays only once the same cases come round again. So where a trial's steps are too few
// for many epochs, it trains on fewer cases.
static int count_cases(const Experiment *experiment, Phase phase) {
    const Split *splits = experiment->partition.splits;
    const Training *training = training_of(experiment, phase);
    double for_trial = MAX_TRIAL_STEPS * (double)training->batch_size / (TRIAL * training->epochs);
    if (phases[phase].is_trial)
        return (int)fmin(splits[PART_TRAIN].count, fmax(for_trial, 1000));
    return splits[PART_TRAIN].count + (phases[phase].includes_valid ? splits[PART_VALID].count : 0);
}

static int steps_per_epoch(const Experiment *experiment, Phase phase) {
    return divide_up(count_cases(experiment, phase), training_of(experiment, phase)->batch_size);
}

static int count_steps(const Experiment *experiment, Phase phase) {
    const Settings *settings = &experiment->settings;
    double share = phase == PHASE_AUGMENT                              ? TRIAL
                   : phase == PHASE_REFINE                             ? 1 - FIRST_ROUND
                   : phase == PHASE_SEARCH && has_two_rounds(settings) ? FIRST_ROUND
                                                                       : 1;
    double epochs =
        phase == PHASE_FINAL ? settings->final_epochs : training_of(experiment, phase)->epochs;
    double steps = share * epochs * steps_per_epoch(experiment, phase);
    return (int)fmin(fmax(round(steps), 1), INT_MAX);
}

static double step_work(const Experiment *experiment, const Arch *arch, Phase phase) {
    Network network;
    Error error;
    double work =
        lower(&network, arch, NULL, LOWER_FUSED, &error) ? graph_estimate_work(&network.graph) : 0;
    graph_free(&network.graph);
    int passes = !arch_has_choices(arch) ? 1 : experiment->settings.method == METHOD_DARTS2 ? 5 : 2;
    work *= training_of(experiment, phase)->batch_size;
    if (is_for_card(experiment)) { // small networks fill a GPU only if many train at once
        int streams =
            clamp(effort_jobs(experiment, phase), 1, planned_streams(&experiment->settings));
        work = fmax(work, MIN_PASS_SECONDS * unit_speed(experiment) / streams);
    }
    return work * passes;
}

// All augmentation trials share one seed, so that only the augmentation differs.
Recipe effort_recipe(const Experiment *experiment, Phase phase, int slot, const Arch *arch) {
    const PhaseInfo *info = &phases[phase];
    int graph = info->is_trial ? PLAIN_GRAPH : slot;
    return (Recipe){.phase = info->name,
                    .slot = slot,
                    .graph = graph,
                    .is_trial = info->is_trial,
                    .partition = &experiment->partition,
                    .includes_valid = info->includes_valid,
                    .cases = count_cases(experiment, phase),
                    .arch = arch,
                    .training = training_of(experiment, phase),
                    .searches = info->searches,
                    .keeps_weights = info->keeps_weights,
                    .rng = rng_fork(rng_seed(experiment->settings.seed), info->name, graph),
                    .steps = count_steps(experiment, phase),
                    .steps_per_epoch = steps_per_epoch(experiment, phase),
                    .step_work = step_work(experiment, arch, phase)};
}

Recipe effort_search_recipe(const Experiment *experiment, int graph) {
    return effort_recipe(experiment, PHASE_SEARCH, graph, &experiment->graphs[graph]);
}

Recipe effort_retrain_recipe(const Experiment *experiment, int graph, const Arch *derived) {
    return effort_recipe(experiment, PHASE_RETRAIN, graph, derived);
}

double effort_scoring_work(const Experiment *experiment) {
    const Split *splits = experiment->partition.splits;
    double cases = splits[PART_VALID].count +
                   (double)effort_most_averaged(experiment) * splits[PART_TEST].count;
    return cases / experiment->settings.retrain.batch_size *
           step_work(experiment, &experiment->typical.derived, PHASE_RETRAIN);
}

double effort_phase_work(const Experiment *experiment, Phase phase) {
    bool searches = phases[phase].searches && settings_learns_logits(&experiment->settings);
    const Arch *typical = searches                 ? &experiment->typical.whole
                          : phases[phase].is_trial ? &experiment->typical.plain
                                                   : &experiment->typical.derived;
    return step_work(experiment, typical, phase) * count_steps(experiment, phase) *
           effort_jobs(experiment, phase) * (searches && phase == PHASE_REFINE ? NARROWED : 1);
}

static double total_work(const Experiment *experiment) {
    double work = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        work += effort_phase_work(experiment, phase);
    return work;
}

// Returns a phase's default epochs: a whole number from 3 up, and with two decimals below that.
static double usual_epochs(const Experiment *experiment, Phase phase, double scale) {
    double per_epoch = steps_per_epoch(experiment, phase);
    double steps =
        fmin(fmax(usual[phase].epochs * per_epoch, usual[phase].min_steps), usual[phase].max_steps);
    double epochs = scale * fmin(steps / per_epoch, usual[phase].max_epochs);
    return epochs >= 3 ? round(epochs) : ceil(100 * epochs) / 100;
}

static int usual_finalists(double scale) {
    return scale < 0.15  ? 1
           : scale < 0.5 ? 2
           : scale < 4   ? DEFAULT_FINALISTS
                         : 2 * DEFAULT_FINALISTS;
}

// A fixed network needs no ranking, so it gets only as many copies as will be retrained.
static int usual_graphs(const Settings *settings, double scale) {
    if (settings->space.cells)
        return 1;
    if (settings->space.preset == PRESET_PLAIN)
        return settings->finalists;
    return 2 * clamp((int)lround(DEFAULT_GRAPHS * scale / 2), 1, MAX_GRAPHS / 2);
}

// Retraining only has to rank the graphs. The long training is the one whose weights are kept.
static void set_retraining(Experiment *experiment, const Settings *given, double length) {
    Settings *settings = &experiment->settings;
    double asked = given->retrain.epochs;
    if (asked == AUTO)
        settings->retrain.epochs =
            usual_epochs(experiment, settings->final_fit ? PHASE_RETRAIN : PHASE_FINAL, length);
    if (given->final_epochs == AUTO)
        settings->final_epochs =
            asked == AUTO ? usual_epochs(experiment, PHASE_FINAL, length) : asked;
}

// `scale` is 1 for the usual effort. It changes the number of graphs more than the length of their
// training. A method without logits has cheaper steps, so it gets more of them.
static void set_effort(Experiment *experiment, const Settings *given, double scale) {
    Settings *settings = &experiment->settings;
    double length = scale < 1 ? sqrt(scale) : fmin(pow(scale, 0.25), 3);
    if (given->finalists == AUTO)
        settings->finalists = MAX(usual_finalists(scale), given->ensemble);
    if (given->graphs == AUTO)
        settings->graphs = usual_graphs(settings, scale);
    if (given->augment == AUTO && given->retrain.epochs == AUTO)
        settings->augment = scale < 0.1 ? 0 : AUTO;
    set_retraining(experiment, given, length);
    if (!settings_learns_logits(settings))
        length *= step_work(experiment, &experiment->typical.whole, PHASE_SEARCH) /
                  step_work(experiment, &experiment->typical.derived, PHASE_SEARCH);
    if (given->search.epochs == AUTO)
        settings->search.epochs = usual_epochs(experiment, PHASE_SEARCH, length);
}

bool effort_plan(Experiment *experiment, Error *error) {
    const Settings given = experiment->settings;
    EffortLimit limit = is_for_card(experiment) ? card_limit : cpu_limit;
    if (given.time_limit) {
        double units = !is_for_card(experiment)
                           ? experiment->threads
                           : (double)(experiment->device_count) / MAX(experiment->card_sharers, 1);
        limit = (EffortLimit){64, given.time_limit * units * cluster_get()->size};
    }
    double allowed = limit.seconds * unit_speed(experiment), scale = limit.scale;
    for (set_effort(experiment, &given, scale); total_work(experiment) > allowed && scale > 0.02;)
        set_effort(experiment, &given, scale /= M_SQRT2);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (count_steps(experiment, phase) == INT_MAX)
            return FAIL(error, "%s comes to more than 2^31 steps", phases[phase].epochs_key);
    experiment_reserve_graphs(experiment);
    return true;
}
