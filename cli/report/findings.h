// What a run folder says, gathered for the report. It needs none of the run's data.
#pragma once

#include "search/folder/folder.h"
#include "search/model/best.h"
#include "search/schedule/phase.h"
#include "search/space/cost.h"
#include "search/space/space.h"

// One job's lines of metrics.jsonl.
typedef struct {
    Phase phase;
    int graph;
    const char *augment; // empty unless the job is a trial
    cJSON *epochs;
} Track;

// An entry of `graphs` in result.json.
typedef struct {
    int id;
    const cJSON *json;
    Score valid; // of no cases if it has none
    int member;  // its place among the best networks, or -1
    bool is_retrained;
    bool is_featured; // the report shows its network or its probabilities
} Entrant;

// What stands in for the results that an unfinished run lacks. Either part may be empty.
typedef struct {
    Bytes best;         // as best.json
    const cJSON *valid; // as best.valid in result.json
} Interim;

typedef struct {
    cJSON *result;
    Bytes config;
    Phrase data;               // what the config calls it
    Best best;                 // empty if there is none yet
    const cJSON *valid, *test; // its scores, or NULL
    Entrant *entrants;         // best first
    int entrant_count;
    Track *tracks;
    int track_count;
    const Task *task;
    bool is_finished;
} Findings;

// Release the findings also after a failure.
bool findings_load(Findings *findings, const Folder *folder, Interim interim, Error *error);

// NULL if that job has no epochs.
const Track *findings_track(const Findings *findings, Phase phase, int graph);

void findings_free(Findings *findings);
