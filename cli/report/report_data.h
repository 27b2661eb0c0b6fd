// The results in a run folder, loaded for the report. This does not need the run's dataset.
#pragma once

#include "search/folder/folder.h"
#include "search/model/best.h"
#include "search/schedule/phase.h"
#include "search/space/cost.h"
#include "search/space/space.h"

// One job's lines of metrics.jsonl.
typedef struct {
    Phase phase;
    int graph, fold;     // the fold is 0 unless the job cross-validates
    const char *augment; // empty unless the job is a trial
    cJSON *epochs;
} JobHistory;

// An entry of `graphs` in result.json.
typedef struct {
    int id;
    const cJSON *json;
    Score valid; // its count is 0 if the graph has no score
    int member;  // its index among the model's networks, or -1
    bool is_retrained;
    bool is_featured; // the report shows its network or its probabilities
} GraphResult;

// The best results so far, for a run that has not finished. Either field may be empty.
typedef struct {
    Bytes best;         // in the format of best.json
    const cJSON *valid; // in the format of best.valid in result.json
} Interim;

typedef struct {
    cJSON *result;
    Bytes config;
    Phrase data;               // the dataset's name, from the config
    Best best;                 // empty if there is none yet
    const cJSON *valid, *test; // the best network's scores, or NULL
    const cJSON *shown;        // the score whose mistakes and classes are drawn, or NULL
    const char *shown_name;    // as in "test"
    GraphResult *graphs;       // best first
    int graph_count;
    JobHistory *histories;
    int history_count;
    const Task *task;
    bool is_finished;
} ReportData;

// Call report_data_free even if this fails.
bool report_data_load(ReportData *report, const Folder *folder, Interim interim, Error *error);

// Returns the history of a graph's job in a phase, or NULL if it has no epochs.
const JobHistory *report_data_history(const ReportData *report, Phase phase, int graph);

void report_data_free(ReportData *report);
