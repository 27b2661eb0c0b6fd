#include "search/schedule/schedule.h"

#include "base/numbers.h"
#include "search/schedule/effort.h"
#include "search/schedule/standing.h"
#include "search/space/derive.h"

#include <math.h>
#include <stdlib.h>

// Limits for `retrain.ensemble: auto`: the model's total parameters, and a member's validation loss
// as a multiple of the best member's, before allowing for noise.
#define MAX_AVERAGED_PARAMS 100000
#define MAX_AVERAGED_LOSS 1.5
// If the best member is flawless, the others' merit under stress may be this much below its own.
#define MAX_STRESSED_LAG 0.05

// A network that needs more damping than this has converged as far as it should, and learns noise.
#define NOISE_DAMPING 0.2
enum { SHORTENING = 3 }; // a converged network's final fit is this many times shorter

Job *schedule_jobs(const Schedule *schedule, Phase phase) {
    return schedule->jobs + (size_t)phase * schedule->slots;
}

static bool has_converged(const Job *job) {
    const Arch *arch = job->recipe.arch;
    Encoding encoding = {arch->outputs, (float)job->recipe.training->label_smoothing};
    float loss = (float)json_number(json_last(job->metrics), "train_loss");
    return arch->task->has_converged && arch->task->has_converged(&encoding, loss);
}

// Adapts the recipe of a final fit to its member's retraining.
static void follow(Recipe *recipe, const Settings *settings, const Job *member) {
    const Task *task = recipe->arch->task;
    if (settings->warm_start)
        recipe->parent = member->checkpoints[member->source];
    recipe->damping = task->damping ? task->damping(member->valid) : 0;
    if (settings->shortens == SHORTENS_YES &&
        (has_converged(member) || recipe->damping > NOISE_DAMPING))
        recipe->steps = divide_up(recipe->steps, SHORTENING);
    // Its learning rate climbs to the peak again, so it needs as many steps as the member had.
    recipe->least_steps = MIN(member->steps, recipe->steps);
}

// Adds a job to the present phase, and takes over its Arch. `member` is NULL but for a final fit.
static bool add_job_for(Schedule *schedule, const Job *member, int slot, Arch arch,
                        AugmentSet augment, Error *error) {
    Job *job = &schedule_jobs(schedule, schedule->phase)[slot];
    Arch *kept = &schedule->archs[job - schedule->jobs];
    *kept = arch;
    Recipe recipe = effort_recipe(schedule->experiment, schedule->phase, slot, kept);
    recipe.augment = augment;
    recipe.turn = schedule->added++;
    if (member)
        follow(&recipe, &schedule->experiment->settings, member);
    *job = job_create(&recipe, schedule->folder);
    Error damage;
    bool ok = job_restore(job, schedule->experiment, &damage, error);
    if (ok && damage.message[0])
        schedule->warn(damage.message);
    return ok;
}

static bool add_job(Schedule *schedule, int slot, Arch arch, AugmentSet augment, Error *error) {
    return add_job_for(schedule, NULL, slot, arch, augment, error);
}

// Slot 0 has no augmentation, and slot i + 1 has Augment i.
static bool add_trials(Schedule *schedule, Error *error) {
    const Experiment *experiment = schedule->experiment;
    AugmentSet options = experiment_augment_options(experiment);
    for (int slot = 0; effort_jobs(experiment, PHASE_AUGMENT) && slot <= AUGMENT_COUNT; slot++) {
        AugmentSet own = slot ? 1 << (slot - 1) : 0;
        if ((!own || options & own) &&
            !add_job(schedule, slot, arch_copy(&experiment->typical.plain), own, error))
            return false;
    }
    return true;
}

// The ratio by which chance alone may set two validation losses apart.
static double noise_ratio(const Schedule *schedule) {
    return 1 + 2 / sqrt(schedule->experiment->partition.splits[PART_VALID].count);
}

// The trials are compared by their loss, which on few cases varies less than the accuracy does. But
// the loss hardly notices rare classes, so with those the balanced error is compared. That rests on
// few cases, and needs a wide margin.
static bool is_clearly_worse(const Schedule *schedule, Score a, Score b) {
    const double balanced_margin = 1.15;
    if (!settings_judges_balanced(&schedule->experiment->settings))
        return a.loss >= b.loss * noise_ratio(schedule);
    return 1 - a.balanced_accuracy >
           (1 - b.balanced_accuracy) * fmax(balanced_margin, noise_ratio(schedule));
}

// An augmentation for rare classes counts as helpful unless it clearly harms.
static void judge_trials(Schedule *schedule) {
    const Job *trials = schedule_jobs(schedule, PHASE_AUGMENT);
    AugmentSet given = schedule->experiment->settings.augment;
    schedule->harmless = schedule->helpful = given == AUTO ? 0 : given;
    for (int slot = 1; trials[0].status == JOB_FINISHED && slot <= AUGMENT_COUNT; slot++) {
        AugmentSet own = trials[slot].recipe.augment;
        if (trials[slot].status != JOB_FINISHED ||
            is_clearly_worse(schedule, trials[slot].valid, trials[0].valid))
            continue;
        schedule->harmless |= own;
        if (own & AUGMENT_FOR_RARE ||
            is_clearly_worse(schedule, trials[0].valid, trials[slot].valid))
            schedule->helpful |= own;
    }
}

// If the trials cannot tell whether an augmentation helps, half of the finalists train with it and
// half without. Networks that are trained differently make different mistakes, which averaging
// removes.
static AugmentSet augment_for(const Schedule *schedule, int place) {
    return schedule->phase == PHASE_RETRAIN && place % 2 ? schedule->helpful : schedule->harmless;
}

// Chooses a drawn graph's candidates without a search.
static Arch derive_unsearched(const Experiment *experiment, int graph) {
    const Settings *settings = &experiment->settings;
    const Arch *arch = &experiment->graphs[graph];
    cJSON *probabilities =
        settings->method == METHOD_LARGEST
            ? derive_largest(arch)
            : derive_random(arch, rng_fork(rng_seed(settings->seed), "candidates", graph));
    Arch derived = derive_arch(arch, probabilities, settings_network_budget(settings));
    cJSON_Delete(probabilities);
    return derived;
}

// Returns the Arch that a graph's job starts from. A method without logits chooses the candidates
// here, before any training.
static Arch starting_arch(const Experiment *experiment, int graph) {
    return settings_learns_logits(&experiment->settings) ? arch_copy(&experiment->graphs[graph])
                                                         : derive_unsearched(experiment, graph);
}

static bool needs_search(const Experiment *experiment, int graph) {
    return graph != PLAIN_GRAPH && effort_searches(experiment, &experiment->graphs[graph]);
}

// Adds the drawn graphs that need a search, or else those that go straight to retraining.
static bool add_fresh(Schedule *schedule, bool searched, Error *error) {
    const Experiment *experiment = schedule->experiment;
    for (int graph = 0; graph < experiment->graph_count; graph++)
        if (experiment->graphs[graph].cell_count && needs_search(experiment, graph) == searched &&
            !add_job(schedule, graph, starting_arch(experiment, graph),
                     augment_for(schedule, MAX(graph - 1, 0)), error))
            return false;
    return true;
}

const Job *schedule_on_fold(const Schedule *schedule, int graph, int fold) {
    if (fold == 0)
        return schedule_retrained(schedule, graph);
    const Job *job =
        &schedule_jobs(schedule, PHASE_FOLDS)[effort_fold_slot(schedule->experiment, graph, fold)];
    return job->status == JOB_FINISHED ? job : NULL;
}

// Graphs are compared on the same cases, so a fold counts only if all of them have finished it.
static bool is_fold_complete(const Schedule *schedule, int fold) {
    for (int graph = 0; graph < schedule->experiment->graph_count; graph++)
        if (schedule_retrained(schedule, graph) && !schedule_on_fold(schedule, graph, fold))
            return false;
    return true;
}

static Standing standing_of(const Schedule *schedule, const Job *job) {
    const Experiment *experiment = schedule->experiment;
    int graph = job->recipe.graph;
    Standing standing = {0};
    standing_add(&standing, job, experiment->settings.metric);
    for (int fold = 1; fold < experiment->folds.count; fold++)
        if (job == schedule_retrained(schedule, graph) && is_fold_complete(schedule, fold))
            standing_add(&standing, schedule_on_fold(schedule, graph, fold),
                         experiment->settings.metric);
    return standing;
}

const Job *schedule_best(const Schedule *schedule, Phase phase, const bool *taken) {
    const Job *jobs =
        schedule_jobs(schedule, phases[phase].cross_validates ? PHASE_RETRAIN : phase);
    const Job *best = NULL;
    Standing leading = {0};
    for (int slot = 0; slot < schedule->slots; slot++) {
        if (jobs[slot].status != JOB_FINISHED || !jobs[slot].valid.count || (taken && taken[slot]))
            continue;
        Standing standing = standing_of(schedule, &jobs[slot]);
        if (!best || standing_beats(standing, leading)) {
            best = &jobs[slot];
            leading = standing;
        }
    }
    return best;
}

// Adds the best graphs of the search: first those of its second round, and then those that did not
// reach that.
static bool promote(Schedule *schedule, int count, Error *error) {
    const Settings *settings = &schedule->experiment->settings;
    // The plain network takes the first place among the finalists.
    int first_place = schedule->experiment->has_plain && !settings->has_old_schedule;
    bool *taken = NEW(bool, schedule->slots), ok = true;
    for (int i = 0; ok && i < count; i++) {
        const Job *job =
            schedule->phase == PHASE_RETRAIN ? schedule_best(schedule, PHASE_REFINE, taken) : NULL;
        job = job ? job : schedule_best(schedule, PHASE_SEARCH, taken);
        if (!job)
            break;
        taken[job->recipe.graph] = true;
        Arch arch = schedule->phase == PHASE_RETRAIN
                        ? arch_copy(&job->derived)
                        : derive_narrowed(job->recipe.arch, job_probabilities(job), settings->drop,
                                          settings_network_budget(settings));
        ok = add_job(schedule, job->recipe.graph, arch, augment_for(schedule, first_place + i),
                     error);
    }
    free(taken);
    return ok;
}

static bool suits_ensemble(const Schedule *schedule, const Job *job, Cost cost) {
    const Settings *settings = &schedule->experiment->settings;
    if (schedule->member_count == 0)
        return true;
    Standing own = standing_of(schedule, job), best = standing_of(schedule, schedule->members[0]);
    bool is_fragile = standing_is_flawless(best) && own.stressed < best.stressed - MAX_STRESSED_LAG;
    return budget_excess(settings->budget, cost) < 0 &&
           (settings->ensemble != AUTO ||
            (cost.params <= MAX_AVERAGED_PARAMS && !is_fragile &&
             own.loss <= MAX_AVERAGED_LOSS * noise_ratio(schedule) * best.loss));
}

static bool choose_members(Schedule *schedule, Error *error) {
    const Arch *archs[MAX_ENSEMBLE];
    bool *taken = NEW(bool, schedule->slots), ok = true;
    for (const Job *job; ok &&
                         schedule->member_count < effort_most_averaged(schedule->experiment) &&
                         (job = schedule_best(schedule, PHASE_RETRAIN, taken));) {
        taken[job->recipe.graph] = true;
        archs[schedule->member_count] = &job->derived;
        Cost cost;
        ok = cost_of_model(archs, schedule->member_count + 1, &cost, error);
        if (ok && suits_ensemble(schedule, job, cost)) {
            schedule->members[schedule->member_count++] = job;
            schedule->cost = cost;
        }
    }
    free(taken);
    return ok;
}

static bool add_searches(Schedule *schedule, Error *error) {
    judge_trials(schedule);
    return add_fresh(schedule, true, error);
}

static bool add_refinements(Schedule *schedule, Error *error) {
    return promote(schedule, effort_jobs(schedule->experiment, PHASE_REFINE), error);
}

// If time ran out before any search could finish, a skipped graph is trained without one.
static bool add_retrainings(Schedule *schedule, Error *error) {
    const Experiment *experiment = schedule->experiment;
    int before = schedule->added;
    if (!add_fresh(schedule, false, error) ||
        !promote(schedule, experiment->settings.finalists, error))
        return false;
    for (int graph = 0; schedule->added == before && graph < experiment->graph_count; graph++)
        if (schedule_jobs(schedule, PHASE_SEARCH)[graph].status == JOB_SKIPPED)
            return add_job(schedule, graph, derive_unsearched(experiment, graph),
                           schedule->harmless, error);
    return true;
}

// The jobs are added fold by fold, so that a time limit leaves whole folds.
static bool add_folds(Schedule *schedule, Error *error) {
    const Experiment *experiment = schedule->experiment;
    for (int fold = 1; fold < experiment->folds.count; fold++)
        for (int graph = 0; graph < experiment->graph_count; graph++) {
            const Job *job = schedule_retrained(schedule, graph);
            if (job && !add_job(schedule, effort_fold_slot(experiment, graph, fold),
                                arch_copy(&job->derived), job->recipe.augment, error))
                return false;
        }
    return true;
}

static bool add_final_fits(Schedule *schedule, Error *error) {
    bool ok = choose_members(schedule, error);
    for (int i = 0; ok && schedule->experiment->settings.final_fit && i < schedule->member_count;
         i++) {
        const Job *member = schedule->members[i];
        ok = add_job_for(schedule, member, member->recipe.graph, arch_copy(&member->derived),
                         member->recipe.augment, error);
    }
    return ok;
}

static bool (*const add_jobs[PHASE_COUNT])(Schedule *schedule, Error *error) = {
    [PHASE_AUGMENT] = add_trials,     [PHASE_SEARCH] = add_searches,
    [PHASE_REFINE] = add_refinements, [PHASE_RETRAIN] = add_retrainings,
    [PHASE_FOLDS] = add_folds,        [PHASE_FINAL] = add_final_fits,
};

bool schedule_open(Schedule *schedule, const Experiment *experiment, const Folder *folder,
                   void (*warn)(const char *message), Error *error) {
    int per_graph = MAX(experiment->folds.count - 1, 1);
    int slots = MAX(experiment->graph_count * per_graph, 1 + AUGMENT_COUNT),
        count = PHASE_COUNT * slots;
    *schedule = (Schedule){.experiment = experiment,
                           .folder = folder,
                           .warn = warn,
                           .slots = slots,
                           .jobs = NEW(Job, count),
                           .archs = NEW(Arch, count),
                           .count = count};
    return add_jobs[schedule->phase](schedule, error);
}

bool schedule_advance(Schedule *schedule, Error *error) {
    return add_jobs[++schedule->phase](schedule, error);
}

bool schedule_has_round_ended(const Schedule *schedule) {
    for (int slot = 0; slot < schedule->slots; slot++)
        if (schedule_jobs(schedule, schedule->phase)[slot].status == JOB_UNFINISHED)
            return false;
    return true;
}

const Job *schedule_latest(const Schedule *schedule, int graph, bool (*counts)(const Job *job)) {
    for (int phase = PHASE_COUNT - 1; phase >= 0; phase--) {
        const Job *job = &schedule_jobs(schedule, phase)[graph];
        if (job->status != JOB_ABSENT && !job->recipe.is_trial && !job->recipe.fold && counts(job))
            return job;
    }
    return NULL;
}

const Job *schedule_retrained(const Schedule *schedule, int graph) {
    const Job *jobs = schedule_jobs(schedule, PHASE_RETRAIN);
    return graph < schedule->slots && jobs[graph].status == JOB_FINISHED ? &jobs[graph] : NULL;
}

const Job *schedule_fitted(const Schedule *schedule, const Job *member) {
    const Job *fit = &schedule_jobs(schedule, PHASE_FINAL)[member->recipe.graph];
    return fit->status == JOB_FINISHED ? fit : member;
}

AugmentSet schedule_model_augment(const Schedule *schedule) {
    AugmentSet set = 0;
    for (int i = 0; i < schedule->member_count; i++)
        set |= schedule->members[i]->recipe.augment;
    return set;
}

bool schedule_is_on_front(const Schedule *schedule, int graph) {
    const Job *own = schedule_retrained(schedule, graph);
    Metric metric = schedule->experiment->settings.metric;
    for (int id = 0; own && id < schedule->slots; id++) {
        const Job *other = schedule_retrained(schedule, id);
        if (!other || other->cost.params > own->cost.params || other->cost.macs > own->cost.macs)
            continue;
        bool is_cheaper =
            other->cost.params < own->cost.params || other->cost.macs < own->cost.macs;
        double lead = score_merit(other->valid, metric) - score_merit(own->valid, metric);
        if (lead > 0 || (lead == 0 && is_cheaper))
            return false;
    }
    return own != NULL;
}

void schedule_free(Schedule *schedule) {
    for (int i = 0; i < schedule->count; i++) {
        job_free(&schedule->jobs[i]);
        arch_free(&schedule->archs[i]);
    }
    free(schedule->jobs);
    free(schedule->archs);
}
