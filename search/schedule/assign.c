#include "search/schedule/assign.h"

#include "base/numbers.h"
#include "search/schedule/effort.h"
#include "search/schedule/members.h"
#include "search/shrink/scale.h"

#include <math.h>
#include <stdlib.h>

// A network that needs more damping than this has converged as far as it should, and learns noise.
#define NOISE_DAMPING 0.2
enum { SHORTENING = 3 }; // a converged network's final fit is this many times shorter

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

// Teachers, like blends of cases, pay only in a long training.
static bool teaches(const Schedule *schedule) {
    return schedule->experiment->settings.teaches && !schedule->is_brief;
}

// Starts the recipe of a job in the present phase, and takes over its Arch.
static Recipe begin_recipe(Schedule *schedule, int slot, Arch arch, AugmentSet augment) {
    Arch *kept = &schedule->archs[(size_t)schedule->phase * schedule->slots + slot];
    *kept = arch;
    Recipe recipe = effort_recipe(schedule->experiment, schedule->phase, slot, kept);
    recipe.turn = schedule->added++;
    if (recipe.is_solved)
        return recipe;
    recipe.augment = augment;
    if (schedule->is_brief)
        effort_make_brief(schedule->experiment, schedule->phase, &recipe);
    // Lean graphs gain from blends. The plain one does not, and is a fallback where they mislead.
    recipe.mixes = teaches(schedule) && schedule->experiment->settings.augment == AUTO &&
                   !recipe.searches && recipe.graph != PLAIN_GRAPH;
    return recipe;
}

static bool add_recipe(Schedule *schedule, const Recipe *recipe, Error *error) {
    Job *job = &schedule_jobs(schedule, schedule->phase)[recipe->slot];
    *job = job_create(recipe, schedule->folder);
    Error damage;
    bool ok = job_restore(job, schedule->experiment, &damage, error);
    if (ok && damage.message[0])
        schedule->warn(damage.message);
    return ok;
}

static bool add_job(Schedule *schedule, int slot, Arch arch, AugmentSet augment, Error *error) {
    Recipe recipe = begin_recipe(schedule, slot, arch, augment);
    return add_recipe(schedule, &recipe, error);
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

// The trials are compared by their loss, which on few cases varies less than the accuracy does. But
// the loss hardly notices rare classes, so with those the balanced error is compared. That rests on
// few cases, and needs a wide margin. The loss of a flawless trial shows only how sure it is.
static bool is_clearly_worse(const Schedule *schedule, Score a, Score b) {
    const double balanced_margin = 1.15;
    const Settings *settings = &schedule->experiment->settings;
    if (!settings_judges_balanced(settings))
        return a.loss >= b.loss * members_noise_ratio(schedule) &&
               (settings->has_old_schedule || !score_is_flawless(a));
    return 1 - a.balanced_accuracy >
           (1 - b.balanced_accuracy) * fmax(balanced_margin, members_noise_ratio(schedule));
}

// Some augmentations guard against what the validation cases seldom show. Those count as helpful
// unless they clearly harm.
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
        if (own & (AUGMENT_FOR_RARE | 1 << AUGMENT_NOTCH) ||
            is_clearly_worse(schedule, trials[0].valid, trials[slot].valid))
            schedule->helpful |= own;
    }
}

// If the trials cannot tell whether an augmentation helps, half of the finalists train with it and
// half without. Networks that are trained differently make different mistakes, which averaging
// removes.
static AugmentSet augment_for(const Schedule *schedule, int place) {
    return phases[schedule->phase].keeps_weights && place % 2 ? schedule->helpful
                                                              : schedule->harmless;
}

// Chooses a drawn graph's candidates without a search.
static Arch derive_unsearched(const Experiment *experiment, int graph) {
    const Settings *settings = &experiment->settings;
    const Arch *arch = &experiment->graphs[graph];
    cJSON *probabilities =
        settings->method == METHOD_LARGEST
            ? derive_largest(arch)
            : derive_random(arch, rng_fork(rng_seed(settings->seed), "candidates", graph));
    Arch derived = (settings->space.is_lean ? scale_derive : derive_arch)(arch, probabilities,
                                                                          settings->space.budget);
    cJSON_Delete(probabilities);
    return derived;
}

// Takes over a finalist's derived network, and returns the one to train. A lean graph gets back the
// widths that it was drawn with, or more. The first finalist may fill even a large budget.
static Arch sized_finalist(const Schedule *schedule, int graph, Arch derived, bool is_first) {
    const Experiment *experiment = schedule->experiment;
    if (!experiment->settings.space.is_lean)
        return derived;
    scale_like(&derived, &experiment->graphs[graph]);
    Arch generous = scale_generously(&derived, experiment->settings.space.budget,
                                     is_first ? MOST_WIDENING : USUAL_WIDENING);
    arch_free(&derived);
    return generous;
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
    for (int graph = 0; graph < experiment_first_ridge(experiment); graph++) {
        if (!experiment->graphs[graph].cell_count || needs_search(experiment, graph) != searched)
            continue;
        Arch arch = starting_arch(experiment, graph);
        if (!searched)
            arch = sized_finalist(schedule, graph, arch, graph == PLAIN_GRAPH + 1);
        if (!add_job(schedule, graph, arch, augment_for(schedule, MAX(graph - 1, 0)), error))
            return false;
    }
    return true;
}

// The graphs of the search's second round come before those that did not reach that.
static const Job *best_searched(const Schedule *schedule, const bool *taken) {
    return schedule_best(schedule, PHASE_REFINE, taken)
               ?: schedule_best(schedule, PHASE_SEARCH, taken);
}

// Adds the best graphs of the search.
static bool promote(Schedule *schedule, int count, Error *error) {
    const Settings *settings = &schedule->experiment->settings;
    // The plain network takes the first place among the finalists.
    int first_place = schedule->experiment->has_plain && !settings->has_old_schedule;
    bool *taken = NEW(bool, schedule->slots), ok = true;
    bool is_finalist = !phases[schedule->phase].searches;
    for (int i = 0; ok && i < count; i++) {
        const Job *job = is_finalist ? best_searched(schedule, taken)
                                     : schedule_best(schedule, PHASE_SEARCH, taken);
        if (!job)
            break;
        taken[job->recipe.graph] = true;
        Arch arch = is_finalist ? sized_finalist(schedule, job->recipe.graph,
                                                 arch_copy(&job->derived), i == 0)
                                : derive_narrowed(job->recipe.arch, job_probabilities(job),
                                                  settings->drop, settings->space.budget);
        ok = add_job(schedule, job->recipe.graph, arch, augment_for(schedule, first_place + i),
                     error);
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

static bool add_pilot(Schedule *schedule, Error *error) {
    return promote(schedule, effort_jobs(schedule->experiment, PHASE_PILOT), error);
}

// The pilot's graph won the search partly by luck, so even on many cases there is a margin. Brief
// trainings get only the augmentations that have clearly helped.
static void judge_pilot(Schedule *schedule) {
    const double least_margin = 1.1;
    const Job *pilot = schedule_best(schedule, PHASE_PILOT, NULL);
    double margin = fmax(least_margin, members_noise_ratio(schedule));
    schedule->is_brief =
        pilot && pilot->valid.loss > margin * best_searched(schedule, NULL)->valid.loss;
    if (schedule->is_brief)
        schedule->harmless = schedule->helpful;
}

// If time ran out before any search could finish, a skipped graph is trained without one.
static bool add_finalists(Schedule *schedule, Error *error) {
    const Experiment *experiment = schedule->experiment;
    int before = schedule->added;
    if (!add_fresh(schedule, false, error) ||
        !promote(schedule, experiment->settings.finalists, error))
        return false;
    for (int graph = 0; schedule->added == before && graph < experiment->graph_count; graph++)
        if (schedule_jobs(schedule, PHASE_SEARCH)[graph].status == JOB_SKIPPED)
            return add_job(
                schedule, graph,
                sized_finalist(schedule, graph, derive_unsearched(experiment, graph), true),
                schedule->harmless, error);
    return true;
}

static bool add_teachers(Schedule *schedule, Error *error) {
    judge_pilot(schedule);
    return !schedule->experiment->settings.space.is_lean || add_finalists(schedule, error);
}

// Lists the teachers that are about as good as the best, which comes first.
static int list_teachers(const Schedule *schedule, const Job *teachers[MAX_TEACHERS]) {
    bool *taken = NEW(bool, schedule->slots);
    int count = 0;
    for (const Job *job;
         count < MAX_TEACHERS && (job = schedule_best(schedule, PHASE_TEACH, taken));) {
        taken[job->recipe.graph] = true;
        if (count == 0 || members_is_close(schedule, job, teachers[0]))
            teachers[count++] = job;
    }
    free(taken);
    return count;
}

// A job that trains on the validation cases learns from teachers that have done so, if there are
// any.
static void assign_teachers(Recipe *recipe, const Schedule *schedule) {
    const Job *teachers[MAX_TEACHERS];
    recipe->teacher_count = list_teachers(schedule, teachers);
    recipe->mixes = true;
    for (int i = 0; i < recipe->teacher_count; i++) {
        const Job *again = &schedule_jobs(schedule, PHASE_RETEACH)[teachers[i]->recipe.graph];
        const Job *job = again->status == JOB_FINISHED ? again : teachers[i];
        recipe->teachers[i] = job->checkpoints[job->source];
    }
}

// A student starts as a copy of a teacher, and shrinks. A baseline is scaled, and starts afresh.
static bool add_student(Schedule *schedule, int graph, const Job *origin, Budget budget,
                        Error *error) {
    bool shrinks = settings_learns_sizes(&schedule->experiment->settings);
    Arch arch =
        shrinks ? arch_copy(&origin->derived) : scale_to_budget(&origin->derived, budget, 1);
    Recipe recipe = begin_recipe(schedule, graph, arch, schedule->harmless);
    recipe.budget = budget;
    recipe.shrinks = shrinks;
    recipe.parent = shrinks ? origin->checkpoints[origin->source] : NULL;
    if (teaches(schedule))
        assign_teachers(&recipe, schedule);
    return add_recipe(schedule, &recipe, error);
}

// Each size is half the one before, unless there are so many that the last would be useless. `top`
// is the cost of the first. RAM keeps its limit, since much of it is the input.
static Budget budget_of_size(const Settings *settings, Cost top, int size) {
    const double widest_range = 32;
    double share = pow(fmin(2, pow(widest_range, 1.0 / (settings->sizes - 1))), -size);
    Budget given = settings->space.budget;
    return (Budget){.params = share * top.params,
                    .macs = given.macs ? share * top.macs : 0,
                    .instructions = given.instructions ? share * top.instructions : 0,
                    .flash = given.flash,
                    .ram = given.ram};
}

static bool add_smaller_sizes(Schedule *schedule, const Job *origin, Error *error) {
    const Settings *settings = &schedule->experiment->settings;
    Arch largest = scale_to_budget(&origin->derived, settings->space.budget, 1);
    Cost top;
    bool ok = cost_of_arch(&largest, &top, error);
    arch_free(&largest);
    for (int size = 1; ok && size < settings->sizes; size++) {
        Budget budget = budget_of_size(settings, top, size);
        if (scale_can_fit(&origin->derived, budget))
            ok = add_student(schedule, schedule->experiment->graph_count + size - 1, origin, budget,
                             error);
    }
    return ok;
}

// The smaller sizes come from the best drawn graph, since the plain one has no cheap cells.
static bool add_students(Schedule *schedule, Error *error) {
    const Settings *settings = &schedule->experiment->settings;
    bool *taken = NEW(bool, schedule->slots), ok = true;
    const Job *leader = NULL;
    for (const Job *job; ok && (job = schedule_best(schedule, PHASE_TEACH, taken));) {
        taken[job->recipe.graph] = true;
        leader = !leader || leader->recipe.graph == PLAIN_GRAPH ? job : leader;
        ok = add_student(schedule, job->recipe.graph, job, settings->space.budget, error);
    }
    free(taken);
    return ok && (!leader || add_smaller_sizes(schedule, leader, error));
}

static bool add_retrainings(Schedule *schedule, Error *error) {
    return schedule->experiment->settings.space.is_lean ? add_students(schedule, error)
                                                        : add_finalists(schedule, error);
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

// Trains a finished job's network again, on the training and validation cases together.
static bool add_refit(Schedule *schedule, const Job *job, Error *error) {
    const Settings *settings = &schedule->experiment->settings;
    if (!settings->final_fit)
        return true;
    Recipe recipe =
        begin_recipe(schedule, job->recipe.graph, arch_copy(&job->derived), job->recipe.augment);
    follow(&recipe, settings, job);
    if (job->recipe.teacher_count)
        assign_teachers(&recipe, schedule);
    return add_recipe(schedule, &recipe, error);
}

// Every run passes this point, after which no job gets a score. So the members are chosen here.
static bool choose_and_reteach(Schedule *schedule, Error *error) {
    const Job *teachers[MAX_TEACHERS];
    bool ok = members_choose(schedule, error);
    int count = schedule->member_count && teaches(schedule) ? list_teachers(schedule, teachers) : 0;
    for (int i = 0; ok && i < count; i++)
        ok = add_refit(schedule, teachers[i], error);
    return ok;
}

static bool add_final_fits(Schedule *schedule, Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < schedule->member_count; i++)
        ok = add_refit(schedule, schedule->members[i], error);
    for (int graph = schedule->experiment->graph_count; ok && graph < schedule->slots; graph++)
        if (schedule_retrained(schedule, graph))
            ok = add_refit(schedule, schedule_retrained(schedule, graph), error);
    return ok;
}

// The student starts as the best member.
static bool add_distillation(Schedule *schedule, Error *error) {
    if (schedule->member_count < 2 || !effort_jobs(schedule->experiment, PHASE_DISTIL) ||
        !members_task_is_easy(schedule->members[0]))
        return true;
    const Job *origin = schedule_fitted(schedule, schedule->members[0]);
    Recipe recipe = begin_recipe(schedule, origin->recipe.graph, arch_copy(&origin->derived),
                                 schedule_model_augment(schedule));
    recipe.parent = origin->checkpoints[origin->source];
    recipe.damping = origin->recipe.damping;
    recipe.budget = (Budget){.params = USUAL_PARAMS};
    recipe.shrinks = recipe.mixes = true;
    for (int i = 0; i < schedule->member_count; i++) {
        const Job *teacher = schedule_fitted(schedule, schedule->members[i]);
        recipe.teachers[recipe.teacher_count++] = teacher->checkpoints[teacher->source];
    }
    return add_recipe(schedule, &recipe, error);
}

static bool (*const add_jobs[PHASE_COUNT])(Schedule *schedule, Error *error) = {
    [PHASE_AUGMENT] = add_trials,     [PHASE_SEARCH] = add_searches,
    [PHASE_REFINE] = add_refinements, [PHASE_PILOT] = add_pilot,
    [PHASE_TEACH] = add_teachers,     [PHASE_RETRAIN] = add_retrainings,
    [PHASE_FOLDS] = add_folds,        [PHASE_RETEACH] = choose_and_reteach,
    [PHASE_FINAL] = add_final_fits,   [PHASE_DISTIL] = add_distillation,
};

bool assign_jobs(Schedule *schedule, Error *error) {
    return add_jobs[schedule->phase](schedule, error);
}

bool assign_ridges(Schedule *schedule, Error *error) {
    const Experiment *experiment = schedule->experiment;
    Phase present = schedule->phase;
    bool ok = true;
    schedule->phase = PHASE_RETRAIN;
    for (int graph = experiment_first_ridge(experiment); ok && graph < experiment->graph_count;
         graph++)
        ok = add_job(schedule, graph, arch_copy(&experiment->graphs[graph]), 0, error);
    schedule->phase = present;
    return ok;
}
