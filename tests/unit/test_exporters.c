// The C and PyTorch exports must refuse every node that they would otherwise write wrongly. The
// graphs here are built by hand, since no candidate makes such nodes. test_export.py checks the
// results of those that are accepted.
#include "nn/compose.h"
#include "search/codegen/torch_file.h"
#include "search/firmware/routine.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

#include <stdlib.h>

enum { CHANNELS = 4, STEPS = 7 };

#define ACCEPTED NULL

static Trained trained;
static Network *const network = trained.networks;
static Graph *const graph = &trained.networks[0].graph;

static NodeId weight(Shape shape) {
    return graph_parameter(graph, phrase_format("weight%d", graph->count).text, shape,
                           GROUP_WEIGHTS, (Initial){.spread = 1});
}

// Begins a new network, and returns its centred input of the shape [1, CHANNELS, STEPS].
static NodeId begin(void) {
    static const Scope scopes[] = {{.name = "input"}, {.name = "part", .first = 3}};
    *network = (Network){.scopes = scopes, .scope_count = COUNT_OF(scopes)};
    network->input = graph_input(graph, "input", SHAPE(1, CHANNELS, STEPS));
    NodeId mean = weight(SHAPE(CHANNELS, 1));
    return network->scaled = GRAPH_ADD(graph, OP_SUB, NULL, network->input, mean);
}

static bool write_c(Error *error) {
    Routine routine;
    bool ok = routine_compile(&routine, graph, NULL, error);
    routine_free(&routine);
    return ok;
}

// Exports the average of `count` copies of the network, whose weights come from these seeds.
static bool write_torch(const int *seeds, int count, Error *error) {
    Store stores[MAX_ENSEMBLE];
    for (int i = 0; i < count; i++) {
        trained.networks[i] = *network;
        assert_ok(store_create(&stores[i], graph, portable_backend(), rng_seed(seeds[i]), error),
                  error);
    }
    trained.best.count = count;
    trained.model.preprocessing =
        (Preprocessing){.task = &task_regression, .shape = SHAPE(CHANNELS, STEPS)};
    ExportFiles files = {0};
    bool ok =
        torch_file_write(&(ExportSource){.trained = &trained, .stores = stores}, &files, error);
    free(files.main.data);
    free(files.weights.data);
    for (int i = 0; i < count; i++)
        store_free(&stores[i]);
    return ok;
}

static void expect_outcome(bool ok, const Error *error, const char *language, const char *reason) {
    const char *op = op_name(graph->nodes[network->output].op);
    if (reason)
        assert_refused(ok, error,
                       phrase_format("%s has no %s form: %s", op, language, reason).text);
    else
        assert_ok(ok, error);
}

// Ends the network at a node. Each export must accept it, or refuse it by name for a reason that
// begins with the given words.
static void expect(NodeId output, const char *c_reason, const char *torch_reason) {
    Error error;
    assert_ok(graph_check(graph, &error), &error);
    network->scores = network->output = output;
    expect_outcome(write_c(&error), &error, "C", c_reason);
    expect_outcome(write_torch((int[]){0}, 1, &error), &error, "PyTorch", torch_reason);
    graph_free(graph);
}

static NodeId with_weight(Op op, NodeId x, Shape shape) {
    return GRAPH_ADD(graph, op, NULL, x, weight(shape));
}

static NodeId pool(NodeId x, int window, int stride) {
    Attributes attributes = {.pool = {.window = {window}, .stride = {stride}}};
    return GRAPH_ADD(graph, OP_MAX_POOL, &attributes, x);
}

static void broadcasts(void **state) {
    const char *other_axes = "it broadcasts an operand along other axes";
    const Op ops[] = {OP_ADD, OP_SUB, OP_MUL};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        expect(with_weight(ops[i], begin(), SHAPE(CHANNELS, 1)), ACCEPTED, ACCEPTED);
        expect(with_weight(ops[i], begin(), SHAPE(STEPS)), other_axes, ACCEPTED);
        expect(with_weight(ops[i], pool(begin(), STEPS, 1), SHAPE(STEPS)), "it broadcasts both",
               ACCEPTED);
        expect(with_weight(ops[i], begin(), SHAPE(2, 1, 1)), "its output is not a single case",
               "it broadcasts the axis of cases");
        NodeId x = begin();
        expect(GRAPH_ADD(graph, ops[i], NULL, pool(x, STEPS, 1), x),
               ops[i] == OP_SUB ? "it broadcasts its first operand" : ACCEPTED, ACCEPTED);
    }
    expect(with_weight(OP_ADD, begin(), SHAPE(1, 1, 1, 1)), ACCEPTED,
           "it broadcasts the axis of cases");
}

static void pools(void **state) {
    const char *reason = "its windows do not cover the input";
    expect(pool(begin(), 3, 2), ACCEPTED, ACCEPTED);
    expect(pool(begin(), STEPS, 3), ACCEPTED, ACCEPTED); // the stride of one window does not matter
    expect(pool(begin(), 2, 2), reason, ACCEPTED);       // the last step is left out
    expect(pool(begin(), 5, 1), reason, ACCEPTED);       // 3 windows, but not at the stride 2
    expect(pool(begin(), 4, 4), reason, ACCEPTED);       // one window over a part of the input
}

static Attributes pointwise(bool is_transposed, bool is_depthwise) {
    Filter filter = {.size = 1, .dilation = 1, .transposed = is_transposed};
    return (Attributes){
        .conv = {.filter_count = 1, .filters = {filter}, .depthwise = is_depthwise}};
}

static NodeId convolve(Op op, NodeId x, bool is_depthwise, bool has_bias) {
    Attributes attributes = pointwise(op == OP_CONV_TRANSPOSE, is_depthwise);
    NodeId inputs[3] = {x, weight(SHAPE(CHANNELS, is_depthwise ? 1 : CHANNELS, 1))};
    if (has_bias)
        inputs[2] = weight(SHAPE(CHANNELS));
    return graph_add(graph, op, &attributes, inputs, has_bias ? 3 : 2);
}

static void convolutions(void **state) {
    expect(convolve(OP_CONV, begin(), false, true), ACCEPTED, ACCEPTED);
    expect(convolve(OP_CONV, begin(), false, false), "it is dense and has no bias", ACCEPTED);
    expect(convolve(OP_CONV, begin(), true, true), "it is depthwise and has a bias", ACCEPTED);
    expect(convolve(OP_CONV_TRANSPOSE, begin(), false, true), "the export has no", ACCEPTED);

    NodeId x = begin(), taps = weight(SHAPE(3, CHANNELS, CHANNELS));
    Attributes merged = {
        .conv = {.filter_count = 2,
                 .filters = {{.size = 1, .dilation = 1}, {.size = 3, .dilation = 1}}}};
    expect(GRAPH_ADD(graph, OP_TAP_CONV, &merged, x, taps), "the export has no",
           "the export has no");

    // The engine has no stride, so this imitates the shape that one would give.
    NodeId strided = convolve(OP_CONV, begin(), false, true);
    graph->nodes[strided].shape.dims[2] /= 2;
    expect(strided, "it changes the size", "it changes the size");
}

static NodeId recur(NodeId x, Recurrence recurrence, bool has_start) {
    int rows = UNIT_GATES(recurrence.unit) * 2;
    NodeId i2h = weight(SHAPE(1, rows, CHANNELS)), h2h = weight(SHAPE(1, rows, 2));
    NodeId inputs[5] = {x, i2h, h2h, weight(SHAPE(1, 2 * rows))};
    if (has_start)
        inputs[RECURRENT_START] = weight(SHAPE(1, 2));
    return graph_add(graph, OP_RECURRENT, &(Attributes){.recurrence = recurrence}, inputs,
                     has_start ? 5 : 4);
}

static void recurrent_layers(void **state) {
    expect(recur(begin(), (Recurrence){.unit = UNIT_RELU}, false), "its unit is a ReLU", ACCEPTED);
    expect(recur(begin(), (Recurrence){.unit = UNIT_GRU, .direction = RUNS_BACKWARD}, false),
           ACCEPTED, "it runs only backward");
    expect(recur(begin(), (Recurrence){.unit = UNIT_GRU}, true), "it starts from a given state",
           "it starts from a given state");
    expect(recur(begin(), (Recurrence){.unit = UNIT_LSTM, .outputs_cell_state = true}, false),
           "it outputs its cell state", "it outputs its cell state");
}

static void other_ops(void **state) {
    expect(GRAPH_ADD(graph, OP_SOFTMAX, NULL, begin()), "a case has several rows", ACCEPTED);
    expect(GRAPH_ADD(graph, OP_INSTANCE_NORM, NULL, pool(begin(), STEPS, 1)), ACCEPTED,
           "its input has only one position");
    expect(graph_transpose(graph, begin(), (int[]){0, 2, 1}), "the export has no",
           "the export has no");
}

static void inputs(void **state) {
    NodeId x = begin();
    expect(GRAPH_ADD(graph, OP_ADD, NULL, x, network->input), "it reads the input before",
           "it reads a constant, a second input, or a value from an earlier stage");
    x = begin();
    expect(GRAPH_ADD(graph, OP_MUL, NULL, x, graph_scalar(graph, TYPE_FLOAT32, 2)),
           "it reads a constant", "it reads a constant");
    begin();
    expect(graph_activation(graph, ACTIVATION_RELU, weight(SHAPE(CHANNELS))),
           "its output is not a single case", "its first input is a parameter");
    begin();
    expect(with_weight(OP_ADD, weight(SHAPE(1, 2)), SHAPE(2)), ACCEPTED,
           "it reads only parameters");
}

// A layer of PyTorch owns its weights, so they can be neither computed nor tied to another's.
static void weights(void **state) {
    Attributes attributes = pointwise(false, false);
    NodeId x = begin(), bias = weight(SHAPE(1));
    expect(GRAPH_ADD(graph, OP_CONV, &attributes, x, pool(x, STEPS, 1), bias), ACCEPTED,
           "only its first input may be a computed value");

    NodeId first = convolve(OP_CONV, begin(), false, true);
    Node node = graph->nodes[first];
    expect(GRAPH_ADD(graph, OP_CONV, &attributes, first, node.inputs[1], node.inputs[2]), ACCEPTED,
           "it shares a weight");
}

static void averaged_networks(void **state) {
    Error error;
    network->scores = network->output = pool(begin(), 3, 2);
    assert_ok(write_torch((int[]){0, 0}, 2, &error), &error);
    assert_refused(write_torch((int[]){0, 1}, 2, &error), &error, "scale their input differently");
    network->output = pool(network->scores, 3, 1);
    assert_refused(write_torch((int[]){0, 0}, 2, &error), &error,
                   "max_pool has no PyTorch form: averaged networks can share only");
    graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broadcasts),   cmocka_unit_test(pools),
        cmocka_unit_test(convolutions), cmocka_unit_test(recurrent_layers),
        cmocka_unit_test(other_ops),    cmocka_unit_test(inputs),
        cmocka_unit_test(weights),      cmocka_unit_test(averaged_networks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
