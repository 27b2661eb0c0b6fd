// The jobs of a run. Each phase's jobs follow from the results of the phases before it.
#pragma once

#include "search/schedule/phase.h"
#include "search/schedule/standing.h"

typedef struct {
    const Experiment *experiment;
    const Folder *folder;
    void (*warn)(const char *message); // reports damaged checkpoints

    Phase phase; // the present one
    int slots;   // the room for jobs in each phase; a graph's slot is its id, except on folds
    Job *jobs;   // [phase][slot]; JOB_ABSENT where there is none
    Arch *archs; // [phase][slot]; the network that each job trains
    int count;   // the length of `jobs` and of `archs`
    int added;   // the jobs that are not absent

    // What the trials have shown. The helpful augmentations are among the harmless ones.
    AugmentSet harmless, helpful;
    bool is_brief; // the pilot has shown that a long training does harm

    // The retrained jobs that the model averages, best first, and the cost of that model.
    const Job *members[MAX_ENSEMBLE];
    int member_count;
    Cost cost;
} Schedule;

// A schedule in its first phase, without jobs yet; see assign.h.
Schedule schedule_create(const Experiment *experiment, const Folder *folder,
                         void (*warn)(const char *message));

// If the best member has finished learning from all of them, and does as well, it becomes the
// only one.
void schedule_settle(Schedule *schedule);

// Returns a phase's array of `slots` jobs.
Job *schedule_jobs(const Schedule *schedule, Phase phase);

// True if no job of the present phase is unfinished.
bool schedule_has_round_ended(const Schedule *schedule);

// How well a finished job has done. A retraining stands for its graph's jobs on all folds.
Standing schedule_standing(const Schedule *schedule, const Job *job);

// True for the graphs that are the smaller models of search.sizes. Their ids follow those of the
// drawn graphs, with which they do not compete.
bool schedule_is_smaller_size(const Schedule *schedule, int graph);

// The finished job of a phase with the best standing that is not among `taken`; the first on a tie.
const Job *schedule_best(const Schedule *schedule, Phase phase, const bool *taken);

// Returns the graph's latest job for which `counts` is true, or NULL. Augmentation trials, teachers
// and jobs on further folds are ignored.
const Job *schedule_latest(const Schedule *schedule, int graph, bool (*counts)(const Job *job));

// A graph's finished retraining, or NULL.
const Job *schedule_retrained(const Schedule *schedule, int graph);

// A graph's finished job on a fold, or NULL. On the first fold that is its retraining.
const Job *schedule_on_fold(const Schedule *schedule, int graph, int fold);

// The job whose weights a member brings to the model: the last that finished of itself, its final
// fit and, if it is the only member, its distillation.
const Job *schedule_fitted(const Schedule *schedule, const Job *member);

// The augmentations that any member of the model was trained with.
AugmentSet schedule_model_augment(const Schedule *schedule);

// True if a retrained graph is on the Pareto front: no other scores better at no higher cost, or as
// well at a lower one.
bool schedule_is_on_front(const Schedule *schedule, int graph);

void schedule_free(Schedule *schedule);
