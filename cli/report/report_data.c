#include "cli/report/report_data.h"

#include "cli/config/yaml.h"
#include "search/run/outcome.h"
#include "search/run/results.h"
#include "search/run/review.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_SEARCHES_SHOWN = 4 };

// The first sort key: the model's members come first, then retrained graphs, then any with a score.
static int standing(const GraphResult *entry) {
    return entry->member >= 0 ? entry->member
                              : INT_MAX - (entry->valid.count > 0) - (entry->is_retrained ? 1 : 0);
}

static int compare_graphs(const void *left, const void *right) {
    const GraphResult *a = left, *b = right;
    if (standing(a) != standing(b))
        return standing(a) - standing(b);
    if (!a->valid.count || !b->valid.count)
        return a->id - b->id;
    Metric metric = a->valid.task->headline;
    int order = score_beats(b->valid, a->valid, metric) - score_beats(a->valid, b->valid, metric);
    return order ? order : a->id - b->id;
}

static void rank_graphs(ReportData *report) {
    const cJSON *graphs = json_get(report->result, "graphs"), *json;
    cJSON_ArrayForEach(json, graphs) {
        GraphResult entry = {.json = json, .member = -1};
        if (!json_to_int(json_get(json, "id"), 0, INT_MAX, &entry.id))
            continue;
        if (!score_from_json(&entry.valid, json_get(json, "valid")))
            entry.valid = (Score){0};
        for (int i = 0; i < report->best.count; i++)
            entry.member = report->best.graphs[i] == entry.id ? i : entry.member;
        entry.is_retrained = text_equal(json_text(json_get(json, "status")), "retrained");
        APPEND(report->graphs, report->graph_count, entry);
    }
    if (!report->graphs)
        return;
    qsort(report->graphs, report->graph_count, sizeof(GraphResult), compare_graphs);
    for (int i = 0, searches = 0; i < report->graph_count; i++) {
        GraphResult *entry = &report->graphs[i];
        bool is_searched = cJSON_GetArraySize(json_get(entry->json, "probabilities")) > 0;
        searches += is_searched;
        entry->is_featured = entry->member >= 0 || (is_searched && searches <= MAX_SEARCHES_SHOWN);
    }
}

static bool is_featured(const ReportData *report, int graph) {
    for (int i = 0; i < report->graph_count; i++)
        if (report->graphs[i].id == graph)
            return report->graphs[i].is_featured;
    return false;
}

// Adds a line of metrics.jsonl to its job's history, and owns it on success. Probabilities make up
// most of the file, so they are kept only for the graphs that the report shows.
static bool add_epoch(ReportData *report, cJSON *epoch) {
    int phase = phase_find(json_text(json_get(epoch, "phase")));
    JobHistory own = {phase, .augment = json_text(json_get(epoch, "augment"))};
    if (phase < 0 || !json_to_int(json_get(epoch, "graph"), 0, INT_MAX, &own.graph))
        return false;
    json_to_int(json_get(epoch, "fold"), 0, INT_MAX, &own.fold);
    const JobHistory *last =
        report->history_count ? &report->histories[report->history_count - 1] : NULL;
    if (!last || last->phase != own.phase || last->graph != own.graph || last->fold != own.fold ||
        !text_equal(last->augment, own.augment)) {
        own.epochs = cJSON_CreateArray();
        APPEND(report->histories, report->history_count, own);
    }
    if (!is_featured(report, own.graph))
        cJSON_DeleteItemFromObjectCaseSensitive(epoch, "probabilities");
    cJSON_AddItemToArray(report->histories[report->history_count - 1].epochs, epoch);
    return true;
}

// Reads metrics.jsonl, which is empty until the first epoch ends.
static bool load_histories(ReportData *report, const char *path, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return file_check(path, error);
    char *line = NULL;
    size_t room = 0;
    bool ok = true;
    for (int number = 1; ok && getline(&line, &room, file) > 0; number++) {
        cJSON *epoch = cJSON_Parse(line);
        ok = add_epoch(report, epoch) || FAIL(error, "%s is damaged at line %d", path, number);
        if (!ok)
            cJSON_Delete(epoch);
    }
    free(line);
    fclose(file);
    return ok;
}

static bool load_best(ReportData *report, const Folder *folder, Bytes interim, Error *error) {
    if (!report->is_finished)
        return !interim.size || best_parse(&report->best, interim, error);
    Bytes json = {0};
    bool ok = outcome_read_json(folder, &json, error) && best_parse(&report->best, json, error) &&
              (hashes_check_file(folder, folder->metrics, error) ||
               FAIL(error, "%s is damaged; `nas resume` writes it again", folder->metrics));
    free(json.data);
    return ok;
}

static Phrase name_data(const cJSON *data) {
    const cJSON *train = json_get(data, "train");
    const cJSON *first = train && train->child ? train->child : train;
    const char *path = json_text(first);
    return train ? phrase_format("%s%s", basename(path)[0] ? basename(path) : path,
                                 first == train ? "" : ", …")
           : json_get(data, "synthetic")
               ? (Phrase){"synthetic waves"}
               : phrase_format("the built-in %s", json_text(json_get(data, "builtin")));
}

static void read_config(ReportData *report) {
    int line;
    Error ignored;
    cJSON *tree = yaml_parse(report->config, &line, &ignored);
    const cJSON *data = json_get(tree, "data");
    report->data = name_data(data);
    report->task = task_named(json_text(json_get(data, "task"))) ?: tasks[0];
    cJSON_Delete(tree);
}

bool report_data_load(ReportData *report, const Folder *folder, Interim interim, Error *error) {
    *report = (ReportData){.result = format_load(folder->result, error)};
    report->is_finished =
        text_equal(json_text(json_get(report->result, "status")), run_status_names[RUN_FINISHED]);
    if (!report->result || !file_read(folder->config, INT_MAX, &report->config, error) ||
        !load_best(report, folder, interim.best, error))
        return false;
    const cJSON *best = json_get(report->result, "best");
    report->valid = report->is_finished ? json_get(best, "valid") : interim.valid;
    report->test = json_get(best, "test");
    report->shown = review_main_score(best, &report->shown_name);
    if (!report->test &&
        !json_get(report->shown, "by_class")) { // only classes are kept for all folds
        report->shown = report->valid;
        report->shown_name = "validation";
    }
    read_config(report);
    rank_graphs(report);
    return load_histories(report, folder->metrics, error);
}

const JobHistory *report_data_history(const ReportData *report, Phase phase, int graph) {
    for (int i = 0; i < report->history_count; i++)
        if (report->histories[i].phase == phase && report->histories[i].graph == graph)
            return &report->histories[i];
    return NULL;
}

void report_data_free(ReportData *report) {
    for (int i = 0; i < report->history_count; i++)
        cJSON_Delete(report->histories[i].epochs);
    free(report->histories);
    free(report->graphs);
    best_free(&report->best);
    free(report->config.data);
    cJSON_Delete(report->result);
}
