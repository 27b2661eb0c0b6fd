// The real cuDNN plans every convolution that it could get, at any size, for a card that is only
// described to it. `test_planning describe` prints the description of the machine's own card
// instead.
#include "cli/config/config.h"
#include "gpu/conv_plan.h"
#include "search/schedule/effort.h"
#include "search/space/lower.h"
#include "tests/support/check.h"
#include "tests/support/op_cases.h"

#include <stdio.h>
#include <stdlib.h>

// From the H100's published figures, not from a card.
static const char h100[] =
    "{\"deviceName\": \"NVIDIA H100 80GB HBM3\", \"deviceVer\": 900, \"driverVer\": 13000,"
    "\"cudaDeviceId\": 0, \"pciDeviceId\": 0, \"isTccDriver\": 0, \"supportCoopLaunch\": 1,"
    "\"multiProcessorCount\": 132, \"warpSize\": 32, \"maxCtasPerSM\": 32,"
    "\"maxThreadsPerBlock\": 1024, \"maxThreadsPerSM\": 2048,"
    "\"maxBlockSize\": [1024, 1024, 64], \"maxGridSize\": [2147483647, 65535, 65535],"
    "\"regsPerBlock\": 65536, \"maxRegistersPerSM\": 65536, \"maxSharedMemoryPerBlock\": 49152,"
    "\"maxSharedMemoryPerBlockOptin\": 232448, \"reservedSharedMemoryPerBlock\": 1024,"
    "\"totalGlobalMem\": 85017493504, \"l2CacheSize\": 52428800,"
    "\"smClockRateKHz\": 1980000, \"memClockRateKHz\": 2619000}";

static ConvTarget target;
static ConvProblem *planned;
static int planned_count;

static void plan_once(ConvProblem problem) {
    for (int i = 0; i < planned_count; i++)
        if (conv_problem_equal(&planned[i], &problem))
            return;
    ConvPlan plan;
    Error error;
    assert_ok(conv_plan_create(&plan, &problem, target, &error), &error);
    conv_plan_free(&plan);
    APPEND(planned, planned_count, problem);
}

// A strict plan is also allowed under TF32, so that finds one whenever this does.
static void plan_graph(const Graph *graph, int batch, bool tf32) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->op != OP_TAP_CONV && node->op != OP_CONV && node->op != OP_CONV_TRANSPOSE)
            continue;
        Shape x = graph_shape(graph, node->inputs[0]);
        x.dims[0] = batch;
        ConvProblem problem;
        bool fills_a_box =
            conv_problem_of(&problem, &node->attributes.conv, x, node->shape.dims[1], true);
        problem.tf32 = tf32;
        for (; fills_a_box && problem.pass < CONV_PASSES; problem.pass++)
            plan_once(problem);
    }
}

static void plan_config(const char *name, char *const *overrides, int count, bool tf32) {
    Config config;
    Experiment experiment = {0};
    Error error;
    assert_ok(config_load(&config, phrase_format("configs/%s.yaml", name).text, overrides, count,
                          false, &error) &&
                  experiment_load(&experiment, &config.settings, &error) &&
                  effort_plan(&experiment, &error) &&
                  experiment_draw_graphs(&experiment, &(Fault){&error}),
              &error);
    for (int id = PLAIN_GRAPH + 1; id < experiment.graph_count; id++) {
        Network network;
        assert_ok(lower(&network, &experiment.graphs[id], NULL, LOWER_FUSED, &error), &error);
        plan_graph(&network.graph, experiment.settings.search.batch_size, tf32);
        graph_free(&network.graph);
    }
    experiment_free(&experiment);
    config_free(&config);
}

static void the_op_cases_have_plans(void **state) {
    for (const OpCase *op_case = op_cases; op_case < op_cases + op_case_count; op_case++) {
        Graph graph = {0};
        op_case_build(op_case, false, &graph);
        plan_graph(&graph, op_case->inputs[0].dims[0], false);
        graph_free(&graph);
    }
    assert_true(planned_count > 0);
}

static void the_bench_configs_have_plans(void **state) {
    const char *names[] = {"tiny",      "signal",         "image",        "odd-signal",
                           "odd-image", "derived-signal", "derived-image"};
    int before = planned_count;
    for (int i = 0; i < COUNT_OF(names); i++)
        for (int tf32 = 0; tf32 < 2; tf32++)
            plan_config(phrase_format("bench/%s", names[i]).text, NULL, 0, tf32);
    assert_true(planned_count > before);
}

static void two_hundred_random_graphs_have_plans(void **state) {
    const char *shapes[] = {"[1, 300]", "[9, 47]", "[1, 28, 28]", "[3, 19, 32]", "[2, 6, 9, 7]"};
    int before = planned_count;
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        Phrase data = phrase_format("data.synthetic.shape=%s", shapes[i]);
        plan_config("waves", (char *[]){data.text, "search.graphs=40"}, 2, false);
    }
    print_message("%d distinct convolutions and gradients\n", planned_count - before);
    assert_true(planned_count > before);
}

static bool describe_card(cudnnBackendDescriptor_t description) {
    char json[8192] = "";
    int64_t length;
    bool ok = !cudnnBackendSetAttribute(description, CUDNN_ATTR_DEVICEPROP_DEVICE_ID,
                                        CUDNN_TYPE_INT32, 1, &(int32_t){0}) &&
              !cudnnBackendFinalize(description) &&
              !cudnnBackendGetAttribute(description, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                        CUDNN_TYPE_CHAR, sizeof json - 1, &length, json);
    printf("cuDNN %zu: %s\n", cudnnGetVersion(), ok ? json : "cannot describe the card");
    return ok;
}

int main(int argc, char **argv) {
    if (cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &target.description))
        return 1;
    if (argc > 1)
        return !describe_card(target.description);
    if (cudnnBackendSetAttribute(target.description, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                 CUDNN_TYPE_CHAR, sizeof h100 - 1, h100) ||
        cudnnBackendFinalize(target.description))
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_op_cases_have_plans),
                                       cmocka_unit_test(the_bench_configs_have_plans),
                                       cmocka_unit_test(two_hundred_random_graphs_have_plans)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
