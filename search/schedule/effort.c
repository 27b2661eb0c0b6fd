#include "search/schedule/effort.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "search/experiment/cluster.h"
#include "search/experiment/footprint.h"
#include "search/model/stress.h"
#include "search/space/lower.h"
#include "search/train/timing.h"

#include <limits.h>
#include <math.h>

enum { DEFAULT_GRAPHS = 8, MAX_GRAPHS = 512, DEFAULT_FINALISTS = 4, MAX_AVERAGED = 4 };
enum { MOST_DISTILLED_CASES = 5000, STUDENT_STEPS = 7200 };
enum { TRIAL_EPOCHS = 15, FEWEST_TRIED = 1000, OLD_TRIAL_STEPS = 2500, FEWEST_SCORED = 1000 };

// Effort is set in steps, so that small data sets get enough and large ones finish.
static const struct {
    double epochs, min_steps, max_steps, max_epochs;
} usual[PHASE_COUNT] = {
    [PHASE_SEARCH] = {.epochs = 2, .min_steps = 240, .max_steps = 600, .max_epochs = 100},
    [PHASE_RETRAIN] = {.epochs = 10, .min_steps = 500, .max_steps = 3000, .max_epochs = 200},
    [PHASE_FINAL] = {.epochs = 40, .min_steps = 2400, .max_steps = 20000, .max_epochs = 600},
};

// A network that learns from teachers gains from this many times the usual retraining.
#define TAUGHT 4
#define TEACHING 0.5   // a teacher's training, relative to retraining
#define UNSHRUNK 1.3   // the steps of a network that does not shrink, relative to one that does
#define LEAN_MIXTURE 3 // the work of a search step on a lean graph, relative to a derived one
#define FORWARD 0.35   // the work of a teacher's forward pass, relative to a step

#define FIRST_ROUND (1.0 / 3) // the first round's fraction of a search's steps
#define TRIAL 0.5             // an augmentation trial's length, relative to retraining
#define WITHOUT_MUON 2        // other optimisers retrain for this many times as long
#define NARROWED 0.7          // a step's cost after candidates are dropped, relative to before

// Under a time limit, jobs are planned no shorter than this share of their usual length. The last
// phase is planned for 1 / STRETCH of its steps, and takes the others if time is left over.
#define SHORTEST 0.5
#define STRETCH 3

// The work per second of a CPU thread, and of a GPU's multiprocessor, unless it has been measured.
#define CPU_SPEED 2.5e10
#define MULTIPROCESSOR_SPEED 1.5e10
#define MIN_PASS_SECONDS 2e-4         // the shortest pass on a GPU, however small the network
enum { USUAL_MULTIPROCESSORS = 100 }; // for a card that is named but has not been opened

// Limits on the effort: its largest scale, and the most seconds that it may take one thread or one
// GPU. The two constants below apply when there is no time limit.
typedef struct {
    double scale, seconds;
} EffortLimit;
static const EffortLimit cpu_limit = {1, 900}, card_limit = {4, 180};

static bool is_for_card(const Experiment *experiment) {
    return experiment->cards || experiment->settings.device.kind == DEVICE_CUDA;
}

// Returns the work per second of one CPU thread, or of one GPU.
static double unit_speed(const Experiment *experiment) {
    return is_for_card(experiment)
               ? MULTIPROCESSOR_SPEED *
                     (experiment->devices[0].backend->multiprocessors ?: USUAL_MULTIPROCESSORS)
               : experiment->speed ?: CPU_SPEED;
}

double effort_speed(const Experiment *experiment) {
    double units = is_for_card(experiment)
                       ? (double)experiment->device_count / MAX(experiment->card_sharers, 1)
                       : experiment->threads;
    return unit_speed(experiment) * units * cluster_get()->size;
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
           (settings->graphs > settings->finalists && !arch_is_ridge(arch));
}

// On many cases, size is what limits a network, so one would not match the average of several.
// Under a time limit, the time is better spent on those.
static bool distils(const Experiment *experiment) {
    const Settings *settings = &experiment->settings;
    return settings->ensemble == AUTO && effort_most_averaged(experiment) > 1 &&
           settings->final_fit && !settings->time_limit && settings_can_shrink(settings) &&
           experiment->partition.splits[PART_TRAIN].count <= MOST_DISTILLED_CASES;
}

// The second round of a search has the geometric mean of the first round's graphs and the
// finalists.
int effort_jobs(const Experiment *experiment, Phase phase) {
    const Settings *s = &experiment->settings;
    switch (phase) {
    case PHASE_AUGMENT:
        return s->augment == AUTO ? 1 + __builtin_popcount(experiment_augment_options(experiment))
                                  : 0;
    case PHASE_SEARCH:
        return effort_searches(experiment, &experiment->typical.whole) ? s->graphs : 0;
    case PHASE_REFINE:
        return has_two_rounds(s)
                   ? MAX((int)sqrt((double)s->graphs * s->finalists), s->finalists + 1)
                   : 0;
    case PHASE_PILOT:
        return s->pilot == PILOT_YES && effort_jobs(experiment, PHASE_SEARCH);
    case PHASE_TEACH:
        return s->space.is_lean ? retrained(experiment) : 0;
    case PHASE_RETEACH:
        return s->teaches && s->final_fit ? MIN(retrained(experiment), MAX_TEACHERS) : 0;
    case PHASE_RETRAIN:
        return retrained(experiment) + s->sizes - 1;
    case PHASE_FOLDS:
        return retrained(experiment) * (experiment->folds.count - 1);
    case PHASE_DISTIL:
        return distils(experiment);
    default:
        return s->final_fit ? effort_most_averaged(experiment) + s->sizes - 1 : 0;
    }
}

// A budget is spent on one network, unless the user says otherwise.
int effort_most_averaged(const Experiment *experiment) {
    const Settings *settings = &experiment->settings;
    int wanted = settings->ensemble != AUTO              ? settings->ensemble
                 : budget_is_set(settings->space.budget) ? 1
                                                         : MAX_AVERAGED;
    return MIN(wanted, retrained(experiment));
}

static const Training *training_of(const Experiment *experiment, Phase phase) {
    return phases[phase].searches ? &experiment->settings.search : &experiment->settings.retrain;
}

// True for the phases whose lean graphs keep a generous size.
static bool is_unshrunk(const Experiment *experiment, Phase phase) {
    return phases[phase].is_teacher || (phase == PHASE_PILOT && experiment->settings.space.is_lean);
}

static double trial_share(const Settings *settings) {
    return settings->teaches ? TRIAL / TAUGHT : TRIAL;
}

// Augmentation pays only once the same cases come round again. So where a trial's steps are too few
// for many epochs, it trains on fewer cases.
static int count_trial_cases(const Experiment *experiment) {
    const Training *training = &experiment->settings.retrain;
    int all = experiment->partition.splits[PART_TRAIN].count;
    double epochs = trial_share(&experiment->settings) * training->epochs;
    double cases = experiment->settings.has_old_schedule
                       ? OLD_TRIAL_STEPS * (double)training->batch_size / epochs
                       : all * epochs / TRIAL_EPOCHS;
    return (int)fmin(all, fmax(cases, FEWEST_TRIED));
}

static int count_cases(const Experiment *experiment, Phase phase) {
    const Split *splits = experiment->partition.splits;
    if (phases[phase].is_trial)
        return count_trial_cases(experiment);
    return splits[PART_TRAIN].count + (phases[phase].includes_valid ? splits[PART_VALID].count : 0);
}

static int steps_per_epoch(const Experiment *experiment, Phase phase) {
    return divide_up(count_cases(experiment, phase), training_of(experiment, phase)->batch_size);
}

static int count_steps(const Experiment *experiment, Phase phase) {
    const Settings *settings = &experiment->settings;
    double share = phase == PHASE_AUGMENT                              ? trial_share(settings)
                   : is_unshrunk(experiment, phase)                    ? TEACHING
                   : phase == PHASE_REFINE                             ? 1 - FIRST_ROUND
                   : phase == PHASE_SEARCH && has_two_rounds(settings) ? FIRST_ROUND
                                                                       : 1;
    double epochs =
        phase >= PHASE_FINAL ? settings->final_epochs : training_of(experiment, phase)->epochs;
    Phase measure = phases[phase].is_trial && !settings->has_old_schedule ? PHASE_RETRAIN : phase;
    // A baseline starts at its final size, so it affords more steps in the same time.
    if (phase == PHASE_RETRAIN && settings->space.is_lean && !settings_learns_sizes(settings))
        share *= UNSHRUNK;
    double steps = share * epochs * steps_per_epoch(experiment, measure);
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

// The work that teachers add to a step.
static double teaching_work(const Experiment *experiment, Phase phase) {
    bool is_taught = phase == PHASE_DISTIL || (experiment->settings.teaches &&
                                               (phase == PHASE_RETRAIN || phase == PHASE_FINAL));
    return is_taught ? FORWARD * step_work(experiment, &experiment->typical.teacher, phase) : 0;
}

int effort_fold_slot(const Experiment *experiment, int graph, int fold) {
    return graph * (experiment->folds.count - 1) + fold - 1;
}

// All augmentation trials share one seed, so that only the augmentation differs.
Recipe effort_recipe(const Experiment *experiment, Phase phase, int slot, const Arch *arch) {
    const PhaseInfo *info = &phases[phase];
    int per_graph = info->cross_validates ? experiment->folds.count - 1 : 1;
    int graph = info->is_trial ? PLAIN_GRAPH : slot / per_graph;
    int steps = count_steps(experiment, phase);
    Recipe recipe = {.phase = info->name,
                     .slot = slot,
                     .graph = graph,
                     .is_trial = info->is_trial,
                     .is_teacher = info->is_teacher,
                     .fold = info->cross_validates ? 1 + slot % per_graph : 0,
                     .includes_valid = info->includes_valid,
                     .records_fit = info->includes_valid && distils(experiment),
                     .cases = info->is_trial ? count_cases(experiment, phase) : 0,
                     .arch = arch,
                     .training = training_of(experiment, phase),
                     .searches = info->searches,
                     .keeps_weights = info->keeps_weights,
                     .budget = is_unshrunk(experiment, phase) ? (Budget){.params = 0}
                                                              : experiment->settings.space.budget,
                     .rng = rng_fork(rng_seed(experiment->settings.seed), info->name,
                                     info->is_trial ? PLAIN_GRAPH : slot),
                     .steps = steps,
                     .steps_per_epoch = steps_per_epoch(experiment, phase),
                     .least_steps = MIN(info->least_steps, steps),
                     .is_essential = info->is_essential,
                     .step_work =
                         step_work(experiment, arch, phase) + teaching_work(experiment, phase)};
    if (arch_is_ridge(arch)) {
        recipe.is_solved = true;
        recipe.is_essential = false;
        recipe.steps = recipe.steps_per_epoch = 1;
        recipe.least_steps = MIN(recipe.least_steps, 1);
    }
    return recipe;
}

void effort_make_brief(const Experiment *experiment, Phase phase, Recipe *recipe) {
    const Training *search = &experiment->settings.search;
    recipe->is_brief = true;
    recipe->training = search;
    recipe->steps_per_epoch = divide_up(count_cases(experiment, phase), search->batch_size);
    double share = phases[phase].is_teacher ? TEACHING : 1;
    recipe->steps = (int)fmin(ceil(share * search->epochs * recipe->steps_per_epoch), INT_MAX);
    recipe->least_steps = MIN(recipe->least_steps, recipe->steps);
    recipe->step_work = step_work(experiment, recipe->arch, PHASE_SEARCH);
}

Recipe effort_search_recipe(const Experiment *experiment, int graph) {
    return effort_recipe(experiment, PHASE_SEARCH, graph, &experiment->graphs[graph]);
}

Recipe effort_retrain_recipe(const Experiment *experiment, int graph, const Arch *derived) {
    return effort_recipe(experiment, PHASE_RETRAIN, graph, derived);
}

double effort_scoring_work(const Experiment *experiment, double model_step_work) {
    const double forward =
        0.7; // the cost of scoring a batch, in training steps, with room to spare
    int valid = experiment->folds.items[0].scored.count, folds = experiment->folds.count;
    int test = experiment->partition.splits[PART_TEST].count;
    double cases = test + (folds > 1 ? 1.0 + folds : 1.0) * valid +
                   2 * STRESS_COUNT * MIN(test ?: valid, STRESS_CASES);
    double typical = effort_most_averaged(experiment) *
                     step_work(experiment, &experiment->typical.derived, PHASE_RETRAIN);
    return forward * cases / experiment->settings.retrain.batch_size * (model_step_work ?: typical);
}

static int stretch_of(const Settings *settings, Phase phase) {
    bool is_last = phase == (settings->final_fit ? PHASE_FINAL : PHASE_RETRAIN);
    return settings->time_limit && is_last ? STRETCH : 1;
}

double effort_phase_work(const Experiment *experiment, Phase phase) {
    bool searches = phases[phase].searches && settings_learns_logits(&experiment->settings);
    bool is_lean = experiment->settings.space.is_lean;
    bool is_generous =
        is_lean && (is_unshrunk(experiment, phase) || phases[phase].searches ||
                    (phase == PHASE_RETRAIN && settings_learns_sizes(&experiment->settings)));
    const Arch *typical = searches                 ? &experiment->typical.whole
                          : phases[phase].is_trial ? &experiment->typical.plain
                          : is_generous            ? &experiment->typical.teacher
                                                   : &experiment->typical.derived;
    double work = step_work(experiment, typical, phase) + teaching_work(experiment, phase);
    // Random candidates are mostly cheap ones, but the finalists are often as large as the plain
    // network.
    if (phases[phase].keeps_weights && experiment->has_plain && !is_lean)
        work = fmax(work, step_work(experiment, &experiment->typical.plain, phase));
    return work * count_steps(experiment, phase) * effort_jobs(experiment, phase) *
           (searches && phase == PHASE_REFINE ? NARROWED : 1) /
           stretch_of(&experiment->settings, phase);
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
    if (phase != PHASE_SEARCH && training_of(experiment, phase)->weights.kind != OPTIMIZER_MUON)
        scale *= WITHOUT_MUON;
    if (phase == PHASE_RETRAIN && experiment->settings.teaches)
        scale *= TAUGHT;
    // A student does not overfit, so it gains from more steps than few cases would otherwise get.
    if (phase == PHASE_FINAL && experiment->settings.teaches && experiment->settings.final_fit)
        scale *= fmax(1, STUDENT_STEPS / fmax(steps, usual[phase].min_steps));
    double epochs = scale * fmin(steps / per_epoch, usual[phase].max_epochs);
    return epochs >= 3 ? round(epochs) : ceil(100 * epochs) / 100;
}

// With the plain network they are an even number, which two cores share well.
static int usual_finalists(double scale, bool has_plain) {
    if (scale < 0.5)
        return scale < 0.15 ? 1 : 2;
    return (scale < 4 ? DEFAULT_FINALISTS : 2 * DEFAULT_FINALISTS) - has_plain;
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
            usual_epochs(experiment, settings->final_fit ? PHASE_RETRAIN : PHASE_FINAL,
                         length * stretch_of(settings, PHASE_RETRAIN));
    if (given->final_epochs == AUTO)
        settings->final_epochs =
            asked == AUTO
                ? usual_epochs(experiment, PHASE_FINAL, length * stretch_of(settings, PHASE_FINAL))
                : asked;
}

// `scale` is 1 for the usual effort. It changes the number of graphs more than the length of their
// training. A method without logits has cheaper steps, so it gets more of them.
static void set_effort(Experiment *experiment, const Settings *given, double scale) {
    Settings *settings = &experiment->settings;
    double length = scale < 1 ? sqrt(scale) : fmin(pow(scale, 0.25), 3);
    length = given->time_limit ? fmax(length, SHORTEST) : length;
    if (given->finalists == AUTO)
        settings->finalists = MAX(usual_finalists(scale, experiment->has_plain), given->ensemble);
    if (given->graphs == AUTO)
        settings->graphs = usual_graphs(settings, scale);
    if (given->augment == AUTO && given->retrain.epochs == AUTO)
        settings->augment = scale < 0.1 ? 0 : AUTO;
    set_retraining(experiment, given, length);
    if (!settings_learns_logits(settings))
        length *= settings->space.is_lean
                      ? LEAN_MIXTURE
                      : step_work(experiment, &experiment->typical.whole, PHASE_SEARCH) /
                            step_work(experiment, &experiment->typical.derived, PHASE_SEARCH);
    if (given->search.epochs == AUTO)
        settings->search.epochs = usual_epochs(experiment, PHASE_SEARCH, length);
}

// Sets the largest effort that fits. Returns false if not even the smallest does.
static bool fit_effort(Experiment *experiment, const Settings *given) {
    const double smallest = 0.02, largest_in_time = 64;
    EffortLimit limit = is_for_card(experiment) ? card_limit : cpu_limit;
    double scale = limit.scale, allowed = limit.seconds * unit_speed(experiment);
    if (given->time_limit) {
        double spent = experiment->speed ? clock_seconds() - experiment->opened_at : 0;
        scale = largest_in_time;
        allowed = (given->time_limit - spent) * effort_speed(experiment);
    }
    experiment->settings = *given;
    for (set_effort(experiment, given, scale);
         total_work(experiment) > allowed && scale > smallest;)
        set_effort(experiment, given, scale /= M_SQRT2);
    return total_work(experiment) <= allowed;
}

// Each ridge graph sees the cases once for each fold and once in its final fit. Under a time limit,
// its scoring under stress counts too, and the estimate needs room to spare.
static bool affords_ridge(const Experiment *experiment) {
    const double most_share = 0.2, caution = 2;
    Arch arch = experiment_empty_arch(experiment);
    Error ignored;
    double step = space_draw_ridge(0, &arch, &ignored) ? step_work(experiment, &arch, PHASE_RETRAIN)
                                                       : INFINITY;
    arch_free(&arch);
    double cases = (experiment->folds.count + 1.0) * count_cases(experiment, PHASE_FINAL) +
                   experiment->partition.splits[PART_TEST].count;
    double work = FORWARD * step * cases / experiment->settings.retrain.batch_size;
    if (experiment->settings.time_limit)
        work = caution * work + effort_scoring_work(experiment, step);
    return RIDGE_GRAPHS * work <= most_share * total_work(experiment);
}

bool effort_plan(Experiment *experiment, Error *error) {
    const Settings given = experiment->settings;
    fit_effort(experiment, &given);
    if (given.ridge == RIDGE_AUTO)
        experiment->settings.ridge = affords_ridge(experiment) ? RIDGE_YES : RIDGE_NO;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (count_steps(experiment, phase) == INT_MAX)
            return FAIL(error, "%s comes to more than 2^31 steps", phases[phase].epochs_key);
    // A validation then takes no more than about a fiftieth of a retraining.
    double affordable = count_steps(experiment, PHASE_RETRAIN) / 16.0 * given.retrain.batch_size;
    if (given.time_limit)
        folds_sample(&experiment->folds, (int)fmin(fmax(affordable, FEWEST_SCORED), INT_MAX));
    experiment_reserve_graphs(experiment);
    return true;
}

// Times a search's steps and a retraining's, each for a hundredth of the limit at most. A network
// whose step should take longer than that is not tried. Returns 0 if neither was.
static double measure_speed(const Experiment *experiment) {
    const double in_steps = 0.85; // the rest of a job's time goes into validating and saving
    double seconds = fmin(experiment->settings.time_limit / 100, 0.2), work = 0, time = 0;
    const Recipe recipes[] = {
        effort_recipe(experiment, PHASE_SEARCH, PLAIN_GRAPH, &experiment->typical.whole),
        effort_recipe(experiment, PHASE_RETRAIN, PLAIN_GRAPH, &experiment->typical.derived)};
    for (const Recipe *recipe = recipes; recipe < recipes + COUNT_OF(recipes); recipe++) {
        bool is_quick = recipe->step_work / CPU_SPEED < seconds;
        double each = is_quick ? timing_of_step(experiment, recipe, seconds) : 0;
        work += each > 0 ? recipe->step_work : 0;
        time += each;
    }
    return time > 0 ? in_steps * work / time : 0;
}

// The graphs that were asked for are kept if they fit with the epochs that were asked for, or with
// the fewest usual ones, to which the clock will then cut those.
static int affordable_graphs(Experiment *experiment) {
    const Settings given = experiment->settings;
    Settings usual_length = given;
    usual_length.search.epochs = usual_length.retrain.epochs = usual_length.final_epochs = AUTO;
    int graphs = given.graphs;
    if (!fit_effort(experiment, &given) && !fit_effort(experiment, &usual_length)) {
        usual_length.graphs = AUTO;
        fit_effort(experiment, &usual_length);
        graphs = MIN(graphs, MAX(experiment->settings.graphs, given.ensemble));
    }
    experiment->settings = given;
    return graphs;
}

void effort_meet_time_limit(Experiment *experiment) {
    Settings *settings = &experiment->settings;
    if (!settings->time_limit)
        return;
    if (!is_for_card(experiment))
        experiment->speed = measure_speed(experiment);
    int asked = settings->graphs;
    if (asked != AUTO && !settings->space.networks.count)
        settings->graphs = affordable_graphs(experiment);
    if (settings->graphs < asked)
        warnings_add(&experiment->warnings,
                     "search.time_limit is too short to train the %d graphs of search.graphs "
                     "properly, so the run has %d",
                     asked, settings->graphs);
}
