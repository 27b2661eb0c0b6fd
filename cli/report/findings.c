#include "cli/report/findings.h"

#include "cli/config/yaml.h"
#include "search/run/outcome.h"
#include "search/run/results.h"

#include <limits.h>
#include <stdlib.h>

enum { MOST_SEARCHES_SHOWN = 4 };

// Members, then retrained graphs, then those with any score.
static int standing(const Entrant *entrant) {
    return entrant->member >= 0
               ? entrant->member
               : INT_MAX - (entrant->valid.count > 0) - (entrant->is_retrained ? 1 : 0);
}

static int compare_entrants(const void *left, const void *right) {
    const Entrant *a = left, *b = right;
    if (standing(a) != standing(b))
        return standing(a) - standing(b);
    if (!a->valid.count || !b->valid.count)
        return a->id - b->id;
    Metric metric = a->valid.task->headline;
    int order = score_beats(b->valid, a->valid, metric) - score_beats(a->valid, b->valid, metric);
    return order ? order : a->id - b->id;
}

static void rank_entrants(Findings *findings) {
    const cJSON *graphs = json_get(findings->result, "graphs"), *json;
    cJSON_ArrayForEach(json, graphs) {
        Entrant entrant = {.json = json, .member = -1};
        if (!json_to_int(json_get(json, "id"), 0, INT_MAX, &entrant.id))
            continue;
        if (!score_from_json(&entrant.valid, json_get(json, "valid")))
            entrant.valid = (Score){0};
        for (int i = 0; i < findings->best.count; i++)
            entrant.member = findings->best.graphs[i] == entrant.id ? i : entrant.member;
        entrant.is_retrained = text_equal(json_text(json_get(json, "status")), "retrained");
        APPEND(findings->entrants, findings->entrant_count, entrant);
    }
    if (!findings->entrants)
        return;
    qsort(findings->entrants, findings->entrant_count, sizeof(Entrant), compare_entrants);
    for (int i = 0, searches = 0; i < findings->entrant_count; i++) {
        Entrant *entrant = &findings->entrants[i];
        bool is_searched = cJSON_GetArraySize(json_get(entrant->json, "probabilities")) > 0;
        searches += is_searched;
        entrant->is_featured =
            entrant->member >= 0 || (is_searched && searches <= MOST_SEARCHES_SHOWN);
    }
}

static bool is_featured(const Findings *findings, int graph) {
    for (int i = 0; i < findings->entrant_count; i++)
        if (findings->entrants[i].id == graph)
            return findings->entrants[i].is_featured;
    return false;
}

// Takes the epoch over, unless it fails. Probabilities are most of the file, so few are kept.
static bool add_epoch(Findings *findings, cJSON *epoch) {
    int phase = phase_find(json_text(json_get(epoch, "phase")));
    Track own = {phase, .augment = json_text(json_get(epoch, "augment"))};
    if (phase < 0 || !json_to_int(json_get(epoch, "graph"), 0, INT_MAX, &own.graph))
        return false;
    const Track *last = findings->track_count ? &findings->tracks[findings->track_count - 1] : NULL;
    if (!last || last->phase != own.phase || last->graph != own.graph ||
        !text_equal(last->augment, own.augment)) {
        own.epochs = cJSON_CreateArray();
        APPEND(findings->tracks, findings->track_count, own);
    }
    if (!is_featured(findings, own.graph))
        cJSON_DeleteItemFromObjectCaseSensitive(epoch, "probabilities");
    cJSON_AddItemToArray(findings->tracks[findings->track_count - 1].epochs, epoch);
    return true;
}

// The file is empty until the first epoch ends.
static bool load_tracks(Findings *findings, const char *path, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return file_check(path, error);
    char *line = NULL;
    size_t room = 0;
    bool ok = true;
    for (int number = 1; ok && getline(&line, &room, file) > 0; number++) {
        cJSON *epoch = cJSON_Parse(line);
        ok = add_epoch(findings, epoch) || FAIL(error, "%s is damaged at line %d", path, number);
        if (!ok)
            cJSON_Delete(epoch);
    }
    free(line);
    fclose(file);
    return ok;
}

static bool load_best(Findings *findings, const Folder *folder, Bytes interim, Error *error) {
    if (!findings->is_finished)
        return !interim.size || best_parse(&findings->best, interim, error);
    Bytes json = {0};
    bool ok = outcome_read_json(folder, &json, error) && best_parse(&findings->best, json, error) &&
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

static void read_config(Findings *findings) {
    int line;
    Error ignored;
    cJSON *tree = yaml_parse(findings->config, &line, &ignored);
    const cJSON *data = json_get(tree, "data");
    findings->data = name_data(data);
    findings->task = task_named(json_text(json_get(data, "task"))) ?: tasks[0];
    cJSON_Delete(tree);
}

bool findings_load(Findings *findings, const Folder *folder, Interim interim, Error *error) {
    *findings = (Findings){.result = format_load(folder->result, error)};
    findings->is_finished =
        text_equal(json_text(json_get(findings->result, "status")), run_status_names[RUN_FINISHED]);
    if (!findings->result || !file_read(folder->config, INT_MAX, &findings->config, error) ||
        !load_best(findings, folder, interim.best, error))
        return false;
    const cJSON *best = json_get(findings->result, "best");
    findings->valid = findings->is_finished ? json_get(best, "valid") : interim.valid;
    findings->test = json_get(best, "test");
    read_config(findings);
    rank_entrants(findings);
    return load_tracks(findings, folder->metrics, error);
}

const Track *findings_track(const Findings *findings, Phase phase, int graph) {
    for (int i = 0; i < findings->track_count; i++)
        if (findings->tracks[i].phase == phase && findings->tracks[i].graph == graph)
            return &findings->tracks[i];
    return NULL;
}

void findings_free(Findings *findings) {
    for (int i = 0; i < findings->track_count; i++)
        cJSON_Delete(findings->tracks[i].epochs);
    free(findings->tracks);
    free(findings->entrants);
    best_free(&findings->best);
    free(findings->config.data);
    cJSON_Delete(findings->result);
}
