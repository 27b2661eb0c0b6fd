#include "search/schedule/schedule.h"

#include "base/numbers.h"
#include "search/schedule/effort.h"
#include "search/space/derive.h"

#include <math.h>
#include <stdlib.h>

// An ensemble that is AUTO stays within these.
#define MOST_AVERAGED_PARAMS 100000
#define MOST_AVERAGED_LOSS 1.5 // times the best member's, beyond doubt

#define MOST_DAMPING 0.9f // so that cases can still be ranked

// Takes the Arch over.
static bool add_job(Run *run, int slot, Arch arch, AugmentSet augment, Error *error) {
    Job *job = &run->jobs[run->phase][slot];
    run->archs[run->phase][slot] = arch;
    *job =
        job_create(run->experiment, run->phase, slot, &run->archs[run->phase][slot], run->folder);
    job->augment = augment;
    Error damage;
    bool ok = job_restore(job, run->experiment, &damage, error);
    if (ok && damage.message[0])
        run->observer.warn(damage.message);
    return ok;
}

// Slot 0 has no augmentation, and slot i + 1 has Augment i.
static bool add_trials(Run *run, Error *error) {
    const Experiment *experiment = run->experiment;
    AugmentSet options = augment_options(experiment->dataset.shape);
    for (int slot = 0; effort_jobs(experiment, PHASE_AUGMENT) && slot <= AUGMENT_COUNT; slot++) {
        AugmentSet own = slot ? 1 << (slot - 1) : 0;
        if ((!own || options & own) &&
            !add_job(run, slot, arch_copy(&experiment->typical.plain), own, error))
            return false;
    }
    return true;
}

// The ratio by which chance alone may set two validation losses apart.
static double noise_ratio(const Run *run) {
    return 1 + 2 / sqrt(run->experiment->dataset.splits[PART_VALID].count);
}

// By the loss, which varies less than a count of few cases does.
static void judge_trials(Run *run) {
    const Job *trials = run->jobs[PHASE_AUGMENT];
    AugmentSet given = run->experiment->settings.augment;
    run->augment.harmless = run->augment.helpful = given == AUTO ? 0 : given;
    for (int slot = 1; trials[0].status == JOB_FINISHED && slot <= AUGMENT_COUNT; slot++) {
        if (trials[slot].status != JOB_FINISHED)
            continue;
        double with = trials[slot].valid.loss, without = trials[0].valid.loss;
        if (with < without * noise_ratio(run))
            run->augment.harmless |= trials[slot].augment;
        if (with * noise_ratio(run) < without)
            run->augment.helpful |= trials[slot].augment;
    }
}

// What the trials leave in doubt goes to every second finalist. Networks that are trained
// differently make different mistakes, which averaging removes.
static AugmentSet augment_for(const Run *run, int place) {
    return run->phase == PHASE_RETRAIN && place % 2 ? run->augment.helpful : run->augment.harmless;
}

// A method without logits chooses the candidates before any training.
static Arch starting_arch(const Experiment *experiment, int graph) {
    const Settings *settings = &experiment->settings;
    const Arch *arch = &experiment->graphs[graph];
    if (settings_learns_logits(settings))
        return arch_copy(arch);
    cJSON *probabilities =
        settings->method == METHOD_LARGEST
            ? derive_largest(arch)
            : derive_random(arch, rng_fork(rng_seed(settings->seed), "candidates", graph));
    Arch derived = derive_arch(arch, probabilities, settings_network_budget(settings));
    cJSON_Delete(probabilities);
    return derived;
}

static bool needs_search(const Experiment *experiment, int graph) {
    return graph != PLAIN_GRAPH && effort_searches(experiment, &experiment->graphs[graph]);
}

// Those that need a search, or those that do not.
static bool add_fresh(Run *run, bool searched, Error *error) {
    const Experiment *experiment = run->experiment;
    for (int graph = 0; graph < experiment->graph_count; graph++)
        if (experiment->graphs[graph].cell_count && needs_search(experiment, graph) == searched &&
            !add_job(run, graph, starting_arch(experiment, graph),
                     augment_for(run, MAX(graph - 1, 0)), error))
            return false;
    return true;
}

const Job *schedule_best(const Run *run, Phase phase, const bool *taken) {
    const Job *best = NULL;
    for (int slot = 0; slot < run->slots; slot++) {
        const Job *job = &run->jobs[phase][slot];
        if (job->status == JOB_FINISHED && !(taken && taken[slot]) &&
            (!best || score_beats(job->valid, best->valid, run->experiment->settings.metric)))
            best = job;
    }
    return best;
}

// The best of the second round come first, and then those that it left behind.
static bool promote(Run *run, int count, Error *error) {
    const Settings *settings = &run->experiment->settings;
    bool *taken = NEW(bool, run->slots), ok = true;
    for (int i = 0; ok && i < count; i++) {
        const Job *job =
            run->phase == PHASE_RETRAIN ? schedule_best(run, PHASE_REFINE, taken) : NULL;
        job = job ? job : schedule_best(run, PHASE_SEARCH, taken);
        if (!job)
            break;
        taken[job->graph] = true;
        Arch arch = run->phase == PHASE_RETRAIN
                        ? arch_copy(&job->derived)
                        : derive_narrowed(job->arch, job_probabilities(job), settings->drop,
                                          settings_network_budget(settings));
        ok = add_job(run, job->graph, arch, augment_for(run, i), error);
    }
    free(taken);
    return ok;
}

static bool suits_ensemble(const Run *run, const Job *job, Cost cost) {
    const Settings *settings = &run->experiment->settings;
    if (run->member_count == 0)
        return true;
    return budget_excess(settings->budget, cost) < 0 &&
           (settings->ensemble != AUTO ||
            (cost.params <= MOST_AVERAGED_PARAMS &&
             job->valid.loss <=
                 MOST_AVERAGED_LOSS * noise_ratio(run) * run->members[0]->valid.loss));
}

static bool choose_members(Run *run, Error *error) {
    const Arch *archs[MAX_ENSEMBLE];
    bool *taken = NEW(bool, run->slots), ok = true;
    for (const Job *job; ok && run->member_count < effort_most_averaged(run->experiment) &&
                         (job = schedule_best(run, PHASE_RETRAIN, taken));) {
        taken[job->graph] = true;
        archs[run->member_count] = &job->derived;
        Cost cost;
        ok = cost_of_model(archs, run->member_count + 1, &cost, error);
        if (ok && suits_ensemble(run, job, cost)) {
            run->members[run->member_count++] = job;
            run->cost = cost;
        }
    }
    free(taken);
    return ok;
}

// A network that has learned noise predicts with more spread than the validation cases bear out.
static float damping_for(Score valid) {
    return valid.is_regression ? fminf(fmaxf(1 - valid.slope, 0), MOST_DAMPING) : 0;
}

static bool add_final_fits(Run *run, Error *error) {
    bool ok = choose_members(run, error);
    for (int i = 0; ok && run->experiment->settings.final_fit && i < run->member_count; i++) {
        const Job *member = run->members[i];
        ok = add_job(run, member->graph, arch_copy(&member->derived), member->augment, error);
        run->jobs[PHASE_FINAL][member->graph].damping = damping_for(member->valid);
    }
    return ok;
}

bool schedule_add_jobs(Run *run, Error *error) {
    switch (run->phase) {
    case PHASE_AUGMENT:
        return add_trials(run, error);
    case PHASE_SEARCH:
        judge_trials(run);
        return add_fresh(run, true, error);
    case PHASE_REFINE:
        return promote(run, effort_jobs(run->experiment, PHASE_REFINE), error);
    case PHASE_RETRAIN:
        return add_fresh(run, false, error) &&
               promote(run, run->experiment->settings.finalists, error);
    default:
        return add_final_fits(run, error);
    }
}

AugmentSet schedule_model_augment(const Run *run) {
    AugmentSet set = 0;
    for (int i = 0; i < run->member_count; i++)
        set |= run->members[i]->augment;
    return set;
}

bool schedule_is_on_front(const Run *run, int graph) {
    const Job *jobs = run->jobs[PHASE_RETRAIN], *own = &jobs[graph];
    Metric metric = run->experiment->settings.metric;
    for (const Job *other = jobs; other < jobs + run->slots; other++) {
        bool is_no_dearer =
            other->cost.params <= own->cost.params && other->cost.macs <= own->cost.macs;
        bool is_cheaper =
            other->cost.params < own->cost.params || other->cost.macs < own->cost.macs;
        double lead = score_merit(other->valid, metric) - score_merit(own->valid, metric);
        if (other->status == JOB_FINISHED && is_no_dearer &&
            (lead > 0 || (lead == 0 && is_cheaper)))
            return false;
    }
    return own->status == JOB_FINISHED;
}
