// Exports a network that no Arch describes, so that test_export.py can check the exporters on
// branches, broadcasts and attributes that the candidates do not use. It writes to the current
// folder:
//
//     model.py, model.npz   the export for PyTorch, or else
//     model.c               the export as C, of a network without the layers that C refuses
//     cases.npz             some cases `x`, and the engine's outputs `y` for them
//
// Usage: branching torch|c
#include "nn/cpu/cpu.h"
#include "nn/fold.h"
#include "nn/plan.h"
#include "search/codegen/c_file.h"
#include "search/codegen/torch_file.h"
#include "search/data/io/npz.h"

#include <stdio.h>
#include <stdlib.h>

enum { CASES = 5, CHANNELS = 3, STEPS = 8, TARGETS = 2 };

static Error error;
static Trained trained;
static Network *const network = trained.networks;
static Graph *const graph = &trained.networks[0].graph;

static void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "branching: %s\n", error.message);
        _Exit(1);
    }
}

static void begin_scope(const char *name) {
    static Scope scopes[8];
    scopes[network->scope_count++] = (Scope){.name = name, .first = graph->count};
    network->scopes = scopes;
}

static NodeId weight(Shape shape) {
    return graph_parameter(graph, phrase_format("part%d.weight", graph->count).text, shape,
                           GROUP_WEIGHTS, (Initial){.spread = 0.6f});
}

static NodeId statistic(const char *name, Shape shape) {
    return graph_parameter(graph, name, shape, GROUP_STATISTICS,
                           (Initial){.centre = 1, .spread = 0.5f});
}

static NodeId apply(Op op, NodeId a, NodeId b) {
    return GRAPH_ADD(graph, op, NULL, a, b);
}

static NodeId convolve(NodeId x, int taps, bool is_depthwise, bool has_bias) {
    Attributes attributes = {.conv = {.filter_count = 1,
                                      .filters = {{.size = taps, .dilation = 1}},
                                      .depthwise = is_depthwise}};
    NodeId inputs[3] = {x, weight(SHAPE(CHANNELS, is_depthwise ? 1 : CHANNELS, taps))};
    if (has_bias)
        inputs[2] = weight(SHAPE(CHANNELS));
    return graph_add(graph, OP_CONV, &attributes, inputs, has_bias ? 3 : 2);
}

static NodeId average(NodeId x, int window) {
    Attributes attributes = {.pool = {.window = {window}, .stride = {window}}};
    return GRAPH_ADD(graph, OP_AVERAGE_POOL, &attributes, x);
}

static NodeId linear(NodeId x) {
    NodeId matrix = weight(SHAPE(graph_shape(graph, x).dims[1], TARGETS));
    return GRAPH_ADD(graph, OP_GEMM, NULL, x, matrix, weight(SHAPE(TARGETS)));
}

// Squeeze and excitation: each channel is multiplied by a gate that depends on all the means.
static NodeId add_gate(NodeId x) {
    begin_scope("gate");
    NodeId features = graph_activation(graph, ACTIVATION_TANH, convolve(x, 3, false, true));
    NodeId logits = convolve(average(features, STEPS), 1, false, true);
    return apply(OP_MUL, graph_activation(graph, ACTIVATION_SIGMOID, logits), features);
}

// x - (gated + offset) * scale - (gated - x), which is wrong without either pair of brackets.
static NodeId add_blend(NodeId x, NodeId gated) {
    begin_scope("blend");
    NodeId shifted = apply(OP_ADD, gated, weight(SHAPE(CHANNELS, 1)));
    NodeId rest = apply(OP_SUB, x, apply(OP_MUL, shifted, weight(SHAPE(1))));
    return apply(OP_SUB, rest, apply(OP_SUB, gated, x));
}

// The pool has a single window, which leaves out the last steps.
static NodeId add_layers_for_torch(NodeId x) {
    begin_scope("extra");
    x = convolve(convolve(x, 3, true, true), 1, false, false);
    x = GRAPH_ADD(graph, OP_SOFTMAX, NULL, x);
    NodeId i2h = weight(SHAPE(1, CHANNELS, CHANNELS)), h2h = weight(SHAPE(1, CHANNELS, CHANNELS));
    NodeId bias = statistic("extra.bias", SHAPE(1, 2 * CHANNELS));
    Attributes attributes = {.recurrence = {.unit = UNIT_RELU}};
    return average(GRAPH_ADD(graph, OP_RECURRENT, &attributes, x, i2h, h2h, bias), STEPS - 3);
}

// The features are still needed after they have been flattened.
static NodeId add_head(NodeId features) {
    begin_scope("head");
    NodeId first = linear(GRAPH_ADD(graph, OP_FLATTEN, NULL, features));
    NodeId bent = graph_activation(graph, ACTIVATION_TANH, features);
    return apply(OP_ADD, first, linear(GRAPH_ADD(graph, OP_FLATTEN, NULL, bent)));
}

static void build_network(bool is_for_torch) {
    begin_scope("input");
    NodeId x = network->input = graph_input(graph, "input", SHAPE(1, CHANNELS, STEPS));
    x = apply(OP_SUB, x, statistic(LOWER_INPUT_MEAN, SHAPE(CHANNELS, 1)));
    x = network->scaled = apply(OP_MUL, x, statistic(LOWER_INPUT_FACTOR, SHAPE(CHANNELS, 1)));
    x = add_blend(x, add_gate(x));
    if (is_for_torch)
        x = apply(OP_ADD, x, add_layers_for_torch(x));
    network->scores = add_head(x);
    begin_scope("output");
    TargetScaling scaling = {.mean = (float[]){3, -1}, .deviation = (float[]){0.5f, 2}};
    network->output = task_regression.add_output(graph, network->scores, &scaling);
    require(graph_check(graph, &error));
}

static void save_cases(const Store *store) {
    float x[CASES * CHANNELS * STEPS], y[CASES * TARGETS];
    Rng rng = rng_seed(1);
    for (size_t i = 0; i < sizeof x / sizeof *x; i++)
        x[i] = rng_normal(&rng);
    PlanOptions options = {.output = network->output, .batch = CASES, .threads = 1};
    Plan *plan = plan_create(graph, store, options, &error);
    require(plan);
    plan_set_input(plan, network->input, x);
    plan_forward(plan, y);
    plan_free(plan);
    NpzWriter writer = npz_begin();
    npz_add_floats(&writer, "x", SHAPE(CASES, CHANNELS, STEPS), x);
    npz_add_floats(&writer, "y", SHAPE(CASES, TARGETS), y);
    require(npz_finish(&writer, "cases.npz", &error));
}

static void save(const char *path, Bytes bytes) {
    require(file_replace(path, bytes.data, bytes.size, &error));
    free(bytes.data);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    bool is_for_torch = text_equal(argv[1], "torch");
    const Backend *backend = cpu_backend(KERNELS_PORTABLE, &error);
    Store store;
    build_network(is_for_torch);
    require(store_create(&store, graph, backend, rng_seed(0), &error));
    save_cases(&store);

    trained.best.count = 1;
    trained.model.preprocessing =
        (Preprocessing){.task = &task_regression,
                        .shape = SHAPE(CHANNELS, STEPS),
                        .targets = {.items = (const char *[]){"a", "b"}, .count = TARGETS}};
    ExportSource source = {.trained = &trained, .stores = &store};
    ExportFiles files;
    if (is_for_torch) {
        require(torch_file_write(&source, &files, &error));
        save("model.npz", files.weights);
    } else {
        require(graph_fold(&trained.graph, graph, network->output, &store, &error) &&
                graph_fold(&trained.model.graph, graph, network->output, &store, &error) &&
                model_bind(&trained.model, backend, 1, 1, &error) &&
                c_file_write(&source, &files, &error));
    }
    save(is_for_torch ? "model.py" : "model.c", files.main);
    trained_free(&trained);
    store_free(&store);
    return 0;
}
