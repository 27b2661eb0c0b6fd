// A job is one recipe and how far its training has come. Its result depends only on the experiment,
// the recipe and its thread count, and it has checkpoints of its own.
#pragma once

#include "search/train/recipe.h"

typedef enum { JOB_ABSENT, JOB_UNFINISHED, JOB_FINISHED, JOB_FAILED, JOB_SKIPPED } JobStatus;

typedef enum { SOURCE_LATEST, SOURCE_BACKUP, SOURCE_NONE } CheckpointSource;

// What decides a job's rounding: the kernels or the card, and the threads.
typedef struct {
    char text[96]; // empty before the first step
} Machine;

#define MACHINE_MIXED "mixed"

// How long a job may keep its thread. The times are in seconds from its start, and apply under a
// time limit. A zeroed Allowance sets no limit.
typedef struct {
    double share; // what it should take
    double most;  // what it may take to reach its least steps; negative to skip it
    bool must_finish;
    int last_step; // after this step, it saves itself and makes way for a waiting job
} Allowance;

typedef struct {
    Recipe recipe;
    char *checkpoints[SOURCE_NONE]; // the paths of the latest checkpoint and its backup
    CheckpointSource source;        // which checkpoint holds the job's saved state
    Allowance allowance;
    int first_step; // the step at which this process took it up

    // What the checkpoint keeps.
    JobStatus status;
    int steps;      // fewer than the recipe's if time is short
    int step;       // how many are done
    float loss_sum; // over the steps of the current epoch, as last saved
    Score valid;    // the last epoch's score; its count is 0 before the first
    float stressed; // the merit of its trained network under stress, or NaN
    float fit; // if it has trained on the validation cases, its merit on those in the end; or NaN
    cJSON *metrics; // an array with an entry for each epoch
    int cuts;       // how many of the stages of its shrinking are done
    Arch derived;   // the chosen candidates, once the job has finished or has begun to shrink
    Cost cost;      // the cost of `derived`
    double seconds; // the training time, summed over resumes
    Machine machine;
    int rank;        // the last MPI rank that trained it, or -1 without MPI
    char device[16]; // the last device that trained it
} Job;

// An unfinished job at its first step. The recipe's Arch must outlive it.
Job job_create(const Recipe *recipe, const Folder *folder);

// Restores the latest undamaged checkpoint, if there is one, and changes no file. `damage`
// describes any that were skipped, or is empty. Fails on a checkpoint of another run or of a newer
// format.
bool job_restore(Job *job, const Experiment *experiment, Error *damage, Error *error);

// Saves the state, and what the job's future needs of the store: all of it while unfinished, the
// trained values if the recipe keeps them, and otherwise nothing.
bool job_save(Job *job, const Experiment *experiment, const Store *store, Error *error);

// Reads what job_save kept of the store.
bool job_load_store(const Job *job, Store *store, Error *error);

// The network that the job's weights now belong to.
const Arch *job_arch(const Job *job);

// As in "graph 3", "graph 3, fold 2" or "trial of shift".
Phrase job_name(const Job *job);

// Returns the candidates' probabilities after the job's last epoch, or NULL if it has none.
const cJSON *job_probabilities(const Job *job);

// Adds the line of metrics.jsonl for the epoch that has just ended. The store gives the logits.
void job_record_epoch(Job *job, float loss_sum, Score valid, const Store *store);

// Sets `derived` and `cost`, by keeping the most probable candidates that fit the budget. A lean
// graph whose weights are not kept is also narrowed to it.
bool job_derive(Job *job, const Experiment *experiment, const cJSON *probabilities, Error *error);

// The estimated work of its remaining steps; 0 once it has ended.
double job_work_left(const Job *job);

// True if an epoch's steps are done, but it has not been validated yet.
bool job_awaits_validation(const Job *job);

// Records that this process trains the job from here on.
void job_note_worker(Job *job, const Experiment *experiment, const Device *device);

// The state, as a checkpoint has it and as ranks send it. It refers to the job's metrics.
cJSON *job_to_json(const Job *job, const Experiment *experiment);

// Restores the job from a state, and takes ownership of the state's metrics. A failure leaves the
// job as it was.
bool job_take_state(Job *job, const Experiment *experiment, cJSON *state, Error *error);

void job_free(Job *job);
