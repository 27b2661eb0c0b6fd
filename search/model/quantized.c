#include "search/model/quantized.h"

#include "nn/onnx/codes.h"
#include "search/firmware/quantize.h"
#include "search/model/best.h"
#include "search/space/export.h"

char *quantized_describe(const Arch *const *archs, int count) {
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < count; i++) {
        cJSON *network = cJSON_CreateObject();
        cJSON_AddNumberToObject(network, "graph", i);
        arch_to_json(archs[i], network);
        cJSON_AddItemToArray(list, network);
    }
    char *text = cJSON_PrintUnformatted(list);
    cJSON_Delete(list);
    return text;
}

bool quantized_decode(Graph *graph, Coding **codings, const Program *program, const cJSON *metadata,
                      Error *error) {
    Best best = {0};
    const Arch *archs[MAX_ENSEMBLE];
    *graph = (Graph){0};
    bool ok = best_read_networks(&best, metadata, json_get(metadata, QUANTIZED_KEY), error) ||
              FAIL_IN(error, "its metadata is damaged");
    for (int i = 0; i < best.count; i++)
        archs[i] = &best.archs[i];
    ok = ok && export_graph(graph, archs, NULL, best.count, error);
    best_free(&best);
    if (!ok)
        return false;
    *codings = quantize_plan(graph);
    return codes_read(graph, *codings, program, error);
}
