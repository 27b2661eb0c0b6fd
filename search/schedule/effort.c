#include "search/schedule/effort.h"

#include "base/numbers.h"
#include "search/experiment/cluster.h"
#include "search/experiment/footprint.h"
#include "search/space/lower.h"

#include <limits.h>
#include <math.h>

enum { DEFAULT_GRAPHS = 8, MOST_GRAPHS = 512, DEFAULT_FINALISTS = 4, MOST_AVERAGED = 4 };
enum { MOST_TRIAL_STEPS = 2500 };

// Effort is set in steps, so that small data sets get enough and large ones finish.
static const struct {
    double epochs, least_steps, most_steps, most_epochs;
} usual[PHASE_COUNT] = {
    [PHASE_SEARCH] = {5, 600, 1500, 300},
    [PHASE_RETRAIN] = {30, 1200, 6000, 600},
    [PHASE_FINAL] = {80, 2500, 45000, 1000},
};

#define FIRST_ROUND (1.0 / 3) // of a search's steps
#define TRIAL 0.5             // an augmentation's trial, against retraining
#define NARROWED 0.7          // a step without the dropped candidates, against one with all

// A step's work that a thread, or a card's multiprocessor, does in a second. They err on the fast
// side, since a time limit can shorten jobs, but not add any.
#define CPU_SPEED 2.5e10
#define MULTIPROCESSOR_SPEED 1.5e10
#define LEAST_PASS_SECONDS 2e-4       // on a card, however small the network is
enum { USUAL_MULTIPROCESSORS = 100 }; // for a card that is named but has not been opened

// Without a time limit: the effort's scale, and the most seconds that a thread or a card would
// take.
typedef struct {
    double scale, seconds;
} Allowance;
static const Allowance cpu_allowance = {1, 2400}, card_allowance = {4, 180};

static bool is_for_card(const Experiment *experiment) {
    return experiment->cards || experiment->settings.device.kind == DEVICE_CUDA;
}

// Of one thread, or of one card.
static double unit_speed(const Experiment *experiment) {
    return is_for_card(experiment) ? MULTIPROCESSOR_SPEED * (experiment->backend->multiprocessors
                                                                 ?: USUAL_MULTIPROCESSORS)
                                   : CPU_SPEED;
}

// Only under a time limit may `threads` change the result.
static int planned_streams(const Settings *settings) {
    return settings->time_limit && settings->threads != AUTO ? settings->threads : MOST_STREAMS;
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

// The second round lies halfway between the first and retraining, on a log scale.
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
                                                   : MOST_AVERAGED;
    return MIN(wanted, retrained(experiment));
}

// A trial that is short of retraining's epochs takes fewer cases instead, since augmentation pays
// only once cases come round again.
int effort_cases(const Experiment *experiment, Phase phase) {
    const Split *splits = experiment->dataset.splits;
    const Recipe *recipe = settings_recipe(&experiment->settings, phase);
    double for_trial = MOST_TRIAL_STEPS * (double)recipe->batch_size / (TRIAL * recipe->epochs);
    if (phase == PHASE_AUGMENT)
        return (int)fmin(splits[PART_TRAIN].count, fmax(for_trial, 1000));
    return splits[PART_TRAIN].count + (phase == PHASE_FINAL ? splits[PART_VALID].count : 0);
}

int effort_steps_per_epoch(const Experiment *experiment, Phase phase) {
    return divide_up(effort_cases(experiment, phase),
                     settings_recipe(&experiment->settings, phase)->batch_size);
}

int effort_steps(const Experiment *experiment, Phase phase) {
    const Settings *settings = &experiment->settings;
    double share = phase == PHASE_AUGMENT                              ? TRIAL
                   : phase == PHASE_REFINE                             ? 1 - FIRST_ROUND
                   : phase == PHASE_SEARCH && has_two_rounds(settings) ? FIRST_ROUND
                                                                       : 1;
    double epochs =
        phase == PHASE_FINAL ? settings->final_epochs : settings_recipe(settings, phase)->epochs;
    double steps = share * epochs * effort_steps_per_epoch(experiment, phase);
    return (int)fmin(fmax(round(steps), 1), INT_MAX);
}

double effort_step_work(const Experiment *experiment, const Arch *arch, Phase phase) {
    Network network;
    Error error;
    double work =
        lower(&network, arch, NULL, LOWER_FUSED, &error) ? graph_estimate_work(&network.graph) : 0;
    graph_free(&network.graph);
    int passes = !arch_has_choices(arch) ? 1 : experiment->settings.method == METHOD_DARTS2 ? 5 : 2;
    work *= settings_recipe(&experiment->settings, phase)->batch_size;
    if (is_for_card(experiment)) { // small networks fill it only if enough of them train at once
        int streams =
            clamp(effort_jobs(experiment, phase), 1, planned_streams(&experiment->settings));
        work = fmax(work, LEAST_PASS_SECONDS * unit_speed(experiment) / streams);
    }
    return work * passes;
}

double effort_phase_work(const Experiment *experiment, Phase phase) {
    bool searches = (phase == PHASE_SEARCH || phase == PHASE_REFINE) &&
                    settings_learns_logits(&experiment->settings);
    const Arch *typical = searches                 ? &experiment->typical.whole
                          : phase == PHASE_AUGMENT ? &experiment->typical.plain
                                                   : &experiment->typical.derived;
    return effort_step_work(experiment, typical, phase) * effort_steps(experiment, phase) *
           effort_jobs(experiment, phase) * (searches && phase == PHASE_REFINE ? NARROWED : 1);
}

static double total_work(const Experiment *experiment) {
    double work = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        work += effort_phase_work(experiment, phase);
    return work;
}

// Whole epochs where there are many, and else two decimals.
static double usual_epochs(const Experiment *experiment, Phase phase, double scale) {
    double per_epoch = effort_steps_per_epoch(experiment, phase);
    double steps = fmin(fmax(usual[phase].epochs * per_epoch, usual[phase].least_steps),
                        usual[phase].most_steps);
    double epochs = scale * fmin(steps / per_epoch, usual[phase].most_epochs);
    return epochs >= 3 ? round(epochs) : ceil(100 * epochs) / 100;
}

static int usual_finalists(double scale) {
    return scale < 0.15  ? 1
           : scale < 0.5 ? 2
           : scale < 4   ? DEFAULT_FINALISTS
                         : 2 * DEFAULT_FINALISTS;
}

// Copies of one network need no ranking.
static int usual_graphs(const Settings *settings, double scale) {
    if (settings->space.cells)
        return 1;
    if (settings->space.preset == PRESET_PLAIN)
        return settings->finalists;
    return 2 * clamp((int)lround(DEFAULT_GRAPHS * scale / 2), 1, MOST_GRAPHS / 2);
}

// Retraining only has to rank the graphs. The long training is the one whose weights are kept.
static void set_retraining(Experiment *experiment, const Settings *given, double length) {
    Settings *settings = &experiment->settings;
    double asked = given->recipes[PHASE_RETRAIN].epochs;
    if (asked == AUTO)
        settings->recipes[PHASE_RETRAIN].epochs =
            usual_epochs(experiment, settings->final_fit ? PHASE_RETRAIN : PHASE_FINAL, length);
    if (given->final_epochs == AUTO)
        settings->final_epochs =
            asked == AUTO ? usual_epochs(experiment, PHASE_FINAL, length) : asked;
}

// `scale` is 1 for the usual effort. Less costs graphs first, and more goes mostly into graphs. A
// method without logits gets as much work as one with them.
static void set_effort(Experiment *experiment, const Settings *given, double scale) {
    Settings *settings = &experiment->settings;
    double length = scale < 1 ? sqrt(scale) : fmin(pow(scale, 0.25), 3);
    if (given->finalists == AUTO)
        settings->finalists = MAX(usual_finalists(scale), given->ensemble);
    if (given->graphs == AUTO)
        settings->graphs = usual_graphs(settings, scale);
    if (given->augment == AUTO && given->recipes[PHASE_RETRAIN].epochs == AUTO)
        settings->augment = scale < 0.1 ? 0 : AUTO;
    set_retraining(experiment, given, length);
    if (!settings_learns_logits(settings))
        length *= effort_step_work(experiment, &experiment->typical.whole, PHASE_SEARCH) /
                  effort_step_work(experiment, &experiment->typical.derived, PHASE_SEARCH);
    if (given->recipes[PHASE_SEARCH].epochs == AUTO)
        settings->recipes[PHASE_SEARCH].epochs = usual_epochs(experiment, PHASE_SEARCH, length);
}

bool effort_resolve(Experiment *experiment, Error *error) {
    static const char *const epoch_keys[PHASE_COUNT] = {"retrain.epochs", "search.epochs",
                                                        "search.epochs", "retrain.epochs",
                                                        "retrain.final_epochs"};
    const Settings given = experiment->settings;
    Allowance allowance = is_for_card(experiment) ? card_allowance : cpu_allowance;
    if (given.time_limit) {
        double units = !is_for_card(experiment)
                           ? experiment->threads
                           : (1.0 + experiment->twin_count) / MAX(experiment->card_sharers, 1);
        allowance = (Allowance){64, given.time_limit * units * cluster_get()->size};
    }
    double allowed = allowance.seconds * unit_speed(experiment), scale = allowance.scale;
    for (set_effort(experiment, &given, scale); total_work(experiment) > allowed && scale > 0.02;)
        set_effort(experiment, &given, scale /= M_SQRT2);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (effort_steps(experiment, phase) == INT_MAX)
            return FAIL(error, "%s comes to more than 2^31 steps", epoch_keys[phase]);
    return true;
}
