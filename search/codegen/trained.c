#include "search/codegen/trained.h"

#include "nn/cpu/cpu.h"
#include "search/folder/checkpoint.h"
#include "search/schedule/phase.h"
#include "search/space/export.h"

#include <math.h>
#include <stdlib.h>

static bool fold_networks(Graph *graph, const Trained *trained, const Store *stores, Error *error) {
    const Arch *archs[MAX_ENSEMBLE];
    for (int i = 0; i < trained->best.count; i++)
        archs[i] = &trained->best.archs[i];
    return export_graph(graph, archs, stores, trained->best.count, error);
}

static bool lower_networks(Trained *trained, Error *error) {
    for (int i = 0; i < trained->best.count; i++)
        if (!lower(&trained->networks[i], &trained->best.archs[i], &(Scaling){0},
                   LOWER_PLAIN_WITH_SKIPS, error))
            return false;
    return true;
}

// Builds the folded graph again from the architectures, and points it at the model's values. The
// graph in best.onnx will not do, because ONNX spells some ops out as several.
static bool rebuild_graph(Trained *trained, Error *error) {
    Graph *graph = &trained->graph;
    const Store *store = &trained->model.store;
    if (trained->model.codings) { // an int8 model's graph was built in this way
        graph_copy_needed(graph, &trained->model.graph, trained->model.graph.count - 1);
        return graph_check(graph, error);
    }
    if (!fold_networks(graph, trained, NULL, error))
        return false;
    for (Node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->op != OP_PARAMETER)
            continue;
        const Tensor *tensor = store_expect(store, node, error);
        if (!tensor)
            return FAIL_IN(error, "best.onnx does not fit best.json");
        node->initial.values = store_address(store, tensor, PLANE_VALUE);
    }
    return true;
}

bool trained_open(Trained *trained, Bytes json, Bytes onnx, Error *error) {
    *trained = (Trained){0};
    // The portable kernels give the C file's self-test the same answer on every machine.
    const Backend *backend = cpu_backend(KERNELS_PORTABLE, error);
    return model_decode(&trained->model, onnx, error) &&
           model_bind(&trained->model, backend, 1, 1, error) &&
           best_parse(&trained->best, json, error) && lower_networks(trained, error) &&
           rebuild_graph(trained, error);
}

static bool has_finished(const char *checkpoint) {
    Error ignored;
    cJSON *state = file_exists(checkpoint) ? checkpoint_load_state(checkpoint, &ignored) : NULL;
    bool is_finished = text_equal(json_text(json_get(state, "status")), "finished");
    cJSON_Delete(state);
    return is_finished;
}

// The path of the checkpoint with a graph's final weights. Of the phases that keep weights, it
// takes the latest that has finished, or the earliest if none has. Release the path with free().
static char *find_checkpoint(const Folder *folder, int graph, bool is_alone) {
    char *path = NULL;
    for (int phase = PHASE_COUNT - 1; phase >= 0; phase--)
        if (phases[phase].keeps_weights && !phases[phase].cross_validates &&
            !phases[phase].is_teacher && (is_alone || !phases[phase].replaces_members) &&
            !(path && has_finished(path))) {
            free(path);
            path = folder_checkpoint(folder, phases[phase].name, graph, false);
        }
    return path;
}

static bool load_network(Store *store, const Arch *arch, int graph, bool is_alone,
                         const Folder *folder, Error *error) {
    char *path = find_checkpoint(folder, graph, is_alone);
    Network network;
    bool ok = lower(&network, arch, &(Scaling){0}, LOWER_FUSED, error) &&
              store_create(store, &network.graph, cpu_variant(0), rng_seed(0), error) &&
              checkpoint_load_store(path, store, CONTENTS_VALUES, error);
    graph_free(&network.graph);
    free(path);
    return ok;
}

// Compares the parameters of two graphs that have the same nodes. There is a tolerance, because the
// build that wrote the model may have rounded differently as it folded. An int8 model's
// values may also lie half a step away.
static bool have_same_values(const Graph *a, const Graph *b, const Coding *codings) {
    for (NodeId id = 0; id < a->count; id++) {
        const float *left = a->nodes[id].initial.values, *right = b->nodes[id].initial.values;
        const Coding *coding = codings && codings[id].as ? &codings[id] : NULL;
        Shape shape = a->nodes[id].shape;
        for (size_t i = 0; left && i < shape_count(shape); i++) {
            float step = coding ? coding->scales[coding_channel(coding, shape, i)] : 0;
            if (!(fabsf(left[i] - right[i]) <= 1e-5f * (1 + fabsf(left[i])) + step / 2))
                return false;
        }
    }
    return true;
}

bool trained_load_weights(const Trained *trained, const Folder *folder, Store *stores,
                          Error *error) {
    Graph folded = {0};
    bool ok = true;
    for (int i = 0; ok && i < trained->best.count; i++)
        ok = load_network(&stores[i], &trained->best.archs[i], trained->best.graphs[i],
                          trained->best.count == 1, folder, error);
    ok = ok && fold_networks(&folded, trained, stores, error) &&
         (have_same_values(&folded, &trained->graph, trained->model.codings) ||
          FAIL(error, "the last one is missing from %s, or is damaged", folder->checkpoints));
    graph_free(&folded);
    return ok || FAIL_IN(error, "the weights from before folding need the run's checkpoints");
}

void trained_free(Trained *trained) {
    for (int i = 0; i < MAX_ENSEMBLE; i++)
        graph_free(&trained->networks[i].graph);
    best_free(&trained->best);
    graph_free(&trained->graph);
    model_free(&trained->model);
}
