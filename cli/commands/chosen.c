#include "cli/commands/chosen.h"

#include "cli/commands/drive.h"
#include "cli/commands/record.h"
#include "cli/output/terminal.h"
#include "search/run/assess.h"
#include "search/run/interim.h"
#include "search/run/outcome.h"
#include "search/run/results.h"
#include "search/run/run.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

void chosen_clear(Chosen *chosen) {
    free(chosen->json.data);
    free(chosen->onnx.data);
    cJSON_Delete(chosen->valid);
    for (int i = 0; i < MAX_ENSEMBLE; i++)
        store_free(&chosen->weights[i]);
    *chosen = (Chosen){chosen->folder, chosen->arguments};
}

static Bytes print_json(cJSON *json) {
    char *body = cJSON_Print(json), *text = text_format("%s\n", body);
    free(body);
    cJSON_Delete(json);
    return (Bytes){text, strlen(text)};
}

static void keep_quiet(const char *message) {
}

static bool choose_graph(Run *run, const char *id, Bytes *onnx, Error *error) {
    double graph;
    if (!text_to_number(id, &graph) || graph < 0 || graph > INT_MAX || graph != floor(graph))
        return FAIL(error, "--graph needs the id of a graph in result.json, not '%s'", id);
    return interim_take_graph(run, (int)graph, onnx, error);
}

// Scores the chosen network only if it has been retrained. The weights from a search are trained
// for mixtures of candidates, so they cannot score the derived network.
static bool validate(Chosen *chosen, Run *run, Error *error) {
    Score valid = {0};
    if (run->schedule.members[0]->recipe.keeps_weights && !assess_validation(run, &valid, error))
        return false;
    chosen->valid = valid.count ? results_score_json(run, PART_VALID, valid) : NULL;
    return true;
}

// Tries up to three times, because a live run can replace a checkpoint while it is being read.
static bool choose_interim(Chosen *chosen, const Experiment *experiment, Need need, Error *error) {
    const char *graph = chosen->arguments->values[OPTION_GRAPH];
    bool ok = false;
    for (int attempt = 0; !ok && attempt < 3; attempt++) {
        Run run;
        Phrase description;
        Bytes *onnx = need == NEED_MODEL ? &chosen->onnx : NULL;
        chosen_clear(chosen);
        ok = run_open(&run, experiment, chosen->folder,
                      (Observer){.warn = attempt ? keep_quiet : drive_warn}, error) &&
             (graph ? choose_graph(&run, graph, onnx, error)
                    : interim_choose(&run, onnx, chosen->weights, &description, error)) &&
             (need != NEED_SCORE || validate(chosen, &run, error));
        if (ok)
            chosen->json = print_json(results_best_json(&run));
        if (ok && !graph)
            terminal_line(stderr, "nas: the run has not finished; the best so far is %s",
                          description.text);
        run_free(&run);
    }
    return ok;
}

static bool read_interim(Chosen *chosen, Need need, Error *error) {
    const Folder *folder = chosen->folder;
    Workspace workspace = {0};
    cJSON *record = record_load(folder, error);
    bool ok = record_open_config(&workspace, record, folder, chosen->arguments, error) &&
              record_open_experiment(&workspace, record, folder, error) &&
              (need != NEED_MODEL || experiment_take_device(&workspace.experiment, error)) &&
              choose_interim(chosen, &workspace.experiment, need, error);
    cJSON_Delete(record);
    workspace_free(&workspace);
    return ok;
}

bool chosen_read(Chosen *chosen, Need need, Error *error) {
    const Folder *folder = chosen->folder;
    if (!folder_check_run(folder, error))
        return false;
    Error failure;
    RunStatus status = outcome_status(folder, &failure);
    if (status == RUN_FINISHED && !chosen->arguments->values[OPTION_GRAPH])
        return outcome_read_json(folder, &chosen->json, error) &&
               (need != NEED_MODEL || outcome_read_onnx(folder, &chosen->onnx, error));
    if (read_interim(chosen, need, error))
        return true;
    return status == RUN_FAILED ? FAIL_IN(error, "the run failed: %s", failure.message) : false;
}

bool chosen_read_model(Chosen *chosen, const Folder *folder, const char *graph, Error *error) {
    char *overrides[] = {"device=cpu"};
    Arguments arguments = {
        .values[OPTION_GRAPH] = graph, .overrides = overrides, .override_count = 1};
    *chosen = (Chosen){.folder = folder, .arguments = &arguments};
    bool ok = chosen_read(chosen, NEED_MODEL, error);
    chosen->arguments = NULL;
    return ok || (graph &&
                  FAIL_IN(error, "this takes the model of `nas export --graph %.20s`, which failed",
                          graph));
}
