// The state of a run, which the files of this folder share.
#pragma once

#include "search/schedule/schedule.h"
#include "search/train/train.h"

typedef enum { RUN_RUNNING, RUN_FINISHED, RUN_FAILED } RunStatus;

typedef struct Run Run;

typedef struct {
    void (*show)(void *state, const Run *run, Event event, const Job *job); // one call at a time
    void *state;
    atomic_int *stop;
    void (*warn)(const char *message);
} Observer;

struct Run {
    const Experiment *experiment;
    const Folder *folder;
    Observer observer;
    RunStatus status; // still RUN_RUNNING after a stop
    Schedule schedule;
    Score valid; // of an int8 model's leading network, in integers; else its count is 0
    Score test;  // its count is 0 if there is no test set
    cJSON *details[PART_COUNT]; // what result.json adds to the scores of a finished run
    cJSON *findings;            // and what it adds to `best`
    // The experiment's warnings when the run began. Some are about settings that were then changed,
    // and would not come again from the stored config.
    Warnings earlier_warnings;
    bool is_repeatable;                         // all its jobs were trained on one kind of machine
    double seconds, phase_seconds[PHASE_COUNT]; // summed over resumes
    double phase_work[PHASE_COUNT];             // as planned
    double began_at, timed_at, publish_after;   // by the clock
};
