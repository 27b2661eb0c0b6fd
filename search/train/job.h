// One graph's training in one phase. A job depends only on the experiment, its Arch and its thread
// count, and has checkpoints of its own.
#pragma once

#include "search/experiment/experiment.h"
#include "search/model/model.h"

typedef enum { JOB_ABSENT, JOB_UNFINISHED, JOB_FINISHED, JOB_FAILED, JOB_SKIPPED } JobStatus;

typedef enum { SOURCE_LATEST, SOURCE_BACKUP, SOURCE_NONE } CheckpointSource;

// What decides a job's rounding: the kernels or the card, and the threads.
typedef struct {
    char text[96]; // empty before the first step
} Machine;

#define MACHINE_MIXED "mixed"

typedef struct {
    Phase phase;
    int graph; // in PHASE_AUGMENT, the trial
    const Arch *arch;
    char *checkpoints[SOURCE_NONE]; // paths
    CheckpointSource source;        // the one that holds the job
    int planned_steps, steps_per_epoch;
    double allowance; // seconds for the rest of it, under a time limit; negative to skip it
    int first_step;   // of this process
    double work;      // the estimated cost of a step

    // What the checkpoint keeps.
    JobStatus status;
    AugmentSet augment;
    float damping;  // the share by which a regression's outputs are pulled towards the mean
    int steps;      // fewer than planned if time is short
    int step;       // how many are done
    float loss_sum; // over the steps of the current epoch, as last saved
    Score valid;    // after the last epoch; of no cases before the first
    cJSON *metrics; // an array with an entry for each epoch
    Arch derived;   // of a finished job
    Cost cost;      // of `derived`
    double seconds; // of training, summed over resumes
    Machine machine;
    int rank;        // the last that trained it, or -1 without MPI
    char device[16]; // likewise
} Job;

// An unfinished job at its first step. The Arch must outlive it.
Job job_create(const Experiment *experiment, Phase phase, int graph, const Arch *arch,
               const Folder *folder);

// Takes up the latest sound checkpoint, if there is one, and changes no file. `damage` tells of
// those passed over, or is empty. Fails on one of another run or of a newer format.
bool job_restore(Job *job, const Experiment *experiment, Error *damage, Error *error);

// Saves the state, and what the job's future needs of the store: all of it while unfinished, the
// trained values after retraining, and otherwise nothing.
bool job_save(Job *job, const Experiment *experiment, const Store *store, Error *error);

// Reads what job_save kept of the store.
bool job_load_store(const Job *job, Store *store, Error *error);

// As in "graph 3", or "trial of shift".
Phrase job_name(const Job *job);

// As of its last epoch; NULL if it has none.
const cJSON *job_probabilities(const Job *job);

// Its weights are those of a derived network that can be exported.
bool job_keeps_weights(const Job *job);

// The steps of an epoch are done, but not its validation.
bool job_awaits_validation(const Job *job);

// Records that this process trains the job from here on.
void job_note_worker(Job *job, const Experiment *experiment);

// The state, as a checkpoint has it and as ranks send it. It refers to the job's metrics.
cJSON *job_to_json(const Job *job, const Experiment *experiment);

// Takes the metrics out of the state. A failure leaves the job as it was.
bool job_take_state(Job *job, const Experiment *experiment, cJSON *state, Error *error);

// A job from its state alone; its Arch goes into an empty one. Release both also after a failure.
bool job_from_json(Job *job, Arch *arch, const Experiment *experiment, const Folder *folder,
                   cJSON *state, Error *error);

void job_free(Job *job);
