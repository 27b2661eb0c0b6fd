#include "search/model/best.h"

#include <limits.h>

bool best_read_networks(Best *best, const cJSON *json, const cJSON *list, Error *error) {
    const Task *task = task_of_outputs(json);
    if (!task)
        return FAIL(error, "it does not name the model's outputs");
    const cJSON *network;
    best->outputs = json_get(json, task->outputs_noun);
    if (!cJSON_GetArraySize(list) || cJSON_GetArraySize(list) > MAX_ENSEMBLE)
        return FAIL(error, "it needs from 1 to %d networks", MAX_ENSEMBLE);
    cJSON_ArrayForEach(network, list) {
        int *graph = &best->graphs[best->count];
        Arch *arch = &best->archs[best->count++];
        *arch = (Arch){.task = task, .outputs = cJSON_GetArraySize(best->outputs)};
        if (!json_to_int(json_get(network, "graph"), 0, INT_MAX, graph) ||
            !shape_from_json(&arch->input, json_get(network, "input"), 1 + MAX_SPATIAL))
            return FAIL(error, "a network lacks its id or its input");
        if (!arch_from_json(arch, network, error))
            return false;
    }
    return true;
}

bool best_parse(Best *best, Bytes best_json, Error *error) {
    *best = (Best){cJSON_ParseWithLength(best_json.data, best_json.size)};
    return best_read_networks(best, best->json, json_get(best->json, "networks"), error) ||
           FAIL_IN(error, "best.json is damaged");
}

void best_free(Best *best) {
    for (int i = 0; i < best->count; i++)
        arch_free(&best->archs[i]);
    cJSON_Delete(best->json);
}
