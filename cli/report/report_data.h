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
} JobHistory;

// An entry of `graphs` in result.json.
typedef struct {
    int id;
    const cJSON *json;
    Score valid; // of no cases if it has none
    int member;  // its place among the best networks, or -1
    bool is_retrained;
    bool is_featured; // the report shows its network or its probabilities
} GraphResult;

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
    GraphResult *graphs;       // best first
    int graph_count;
    JobHistory *histories;
    int history_count;
    const Task *task;
    bool is_finished;
} ReportData;

// Release the findings also after a failure.
bool report_data_load(ReportData *report, const Folder *folder, Interim interim, Error *error);

// NULL if that job has no epochs.
const JobHistory *report_data_history(const ReportData *report, Phase phase, int graph);

void report_data_free(ReportData *report);
