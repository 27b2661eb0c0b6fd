#include "search/schedule/schedule.h"

#include "base/numbers.h"
#include "search/schedule/effort.h"

#include <stdlib.h>

#define MAX_STUDENT_LAG 0.03 // in accuracy, or in the share of the variance that is explained

Job *schedule_jobs(const Schedule *schedule, Phase phase) {
    return schedule->jobs + (size_t)phase * schedule->slots;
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

Standing schedule_standing(const Schedule *schedule, const Job *job) {
    const Experiment *experiment = schedule->experiment;
    int graph = job->recipe.graph;
    Standing standing = {0};
    standing_add(&standing, job, experiment->settings.metric);
    for (int fold = 1; fold < experiment->folds.count; fold++)
        if (job == schedule_retrained(schedule, graph) &&
            !schedule_is_smaller_size(schedule, graph) && is_fold_complete(schedule, fold))
            standing_add(&standing, schedule_on_fold(schedule, graph, fold),
                         experiment->settings.metric);
    return standing;
}

bool schedule_is_smaller_size(const Schedule *schedule, int graph) {
    return graph >= schedule->experiment->graph_count;
}

const Job *schedule_best(const Schedule *schedule, Phase phase, const bool *taken) {
    const Job *jobs =
        schedule_jobs(schedule, phases[phase].cross_validates ? PHASE_RETRAIN : phase);
    const Job *best = NULL;
    Standing leading = {0};
    for (int slot = 0; slot < schedule->slots; slot++) {
        if (jobs[slot].status != JOB_FINISHED || !jobs[slot].valid.count ||
            (taken && taken[slot]) || schedule_is_smaller_size(schedule, jobs[slot].recipe.graph))
            continue;
        Standing standing = schedule_standing(schedule, &jobs[slot]);
        if (!best || standing_beats(standing, leading)) {
            best = &jobs[slot];
            leading = standing;
        }
    }
    return best;
}

Schedule schedule_create(const Experiment *experiment, const Folder *folder,
                         void (*warn)(const char *message)) {
    int per_graph = MAX(experiment->folds.count - 1, 1);
    int slots = MAX(experiment->graph_count * per_graph + experiment->settings.sizes - 1,
                    1 + AUGMENT_COUNT),
        count = PHASE_COUNT * slots;
    return (Schedule){.experiment = experiment,
                      .folder = folder,
                      .warn = warn,
                      .slots = slots,
                      .jobs = NEW(Job, count),
                      .archs = NEW(Arch, count),
                      .count = count};
}

// No cases are left that the networks have not trained on. But a student that is too small for the
// task shows that even on cases that it has seen.
static bool matches_members(const Schedule *schedule, const Job *student) {
    double margin = MAX_STUDENT_LAG + 2.0 / schedule->experiment->folds.items[0].scored.count,
           sum = 0;
    for (int i = 0; i < schedule->member_count; i++)
        sum += schedule_fitted(schedule, schedule->members[i])->fit;
    return student->fit >= sum / schedule->member_count - margin;
}

void schedule_settle(Schedule *schedule) {
    if (schedule->member_count < 2)
        return;
    const Job *student = &schedule_jobs(schedule, PHASE_DISTIL)[schedule->members[0]->recipe.graph];
    if (student->status == JOB_FINISHED && matches_members(schedule, student)) {
        schedule->member_count = 1;
        schedule->cost = student->cost;
    }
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
        bool is_helper = job->recipe.is_trial || job->recipe.fold ||
                         (job->recipe.is_teacher && job->status != JOB_FAILED);
        if (job->status != JOB_ABSENT && !is_helper && counts(job))
            return job;
    }
    return NULL;
}

const Job *schedule_retrained(const Schedule *schedule, int graph) {
    const Job *jobs = schedule_jobs(schedule, PHASE_RETRAIN);
    return graph < schedule->slots && jobs[graph].status == JOB_FINISHED ? &jobs[graph] : NULL;
}

const Job *schedule_fitted(const Schedule *schedule, const Job *member) {
    Phase last = schedule->member_count == 1 ? PHASE_DISTIL : PHASE_FINAL;
    for (Phase phase = last; phase >= PHASE_FINAL; phase--) {
        const Job *fit = &schedule_jobs(schedule, phase)[member->recipe.graph];
        if (fit->status == JOB_FINISHED)
            return fit;
    }
    return member;
}

AugmentSet schedule_model_augment(const Schedule *schedule) {
    AugmentSet set = 0;
    for (int i = 0; i < schedule->member_count; i++)
        set |= schedule_fitted(schedule, schedule->members[i])->recipe.augment;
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
