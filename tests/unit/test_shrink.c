// Gates against finite differences, and cuts against the network that they stand for.
#include "nn/plan.h"
#include "search/shrink/coarsen.h"
#include "search/shrink/gates.h"
#include "search/space/lower.h"
#include "search/space/space.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

#include <math.h>
#include <stdlib.h>

enum { CASES = 4, CLASSES = 3 };

// It has every kind of gate, a width that a shortcut ties, and a width that two cells read.
static const char *const cells =
    "{'head': 'bins4', 'cells': ["
    "{'id': 'a', 'channels': 3, 'left': {'from': 'in', 'chain': ['conv5', 'batch', 'tanh']},"
    " 'right': {'from': 'in', 'chain': ['conv3']}},"
    "{'id': 'b', 'left': {'from': 'a', 'chain': ['sep5', 'batch', 'tanh']},"
    " 'right': {'from': 'a', 'chain': []}},"
    "{'id': 'c', 'channels': 4, 'left': {'from': 'b', 'chain': ['sep5', 'tanh']},"
    " 'right': {'from': 'a', 'chain': ['conv1', 'batch']}}]}";

static const Shape inputs[] = {{2, {2, 16}}, {3, {2, 8, 8}}};

typedef struct {
    Network network;
    Store store;
    Plan *plan;
} Net;

static Arch read_arch(Shape input) {
    char *text = text_format("%s", cells);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    cJSON *json = cJSON_Parse(text);
    Arch arch = {.input = input, .task = &task_classification, .outputs = CLASSES};
    Error error;
    assert_ok(arch_from_json(&arch, json, &error), &error);
    cJSON_Delete(json);
    free(text);
    return arch;
}

static Space make_space(Shape input) {
    Space space = {.ensembles[KIND_CONV] =
                       ensemble_of(KIND_CONV, "conv5 conv3 conv3d2 conv1 sep5 sep3 sep3d2"),
                   .ensembles[KIND_HEAD] = ensemble_of(KIND_HEAD, "bins4 bins2")};
    space_fill_defaults(&space, input);
    return space;
}

static void open_net(Net *net, const Arch *arch, int seed) {
    Error error;
    assert_ok(lower(&net->network, arch, NULL, LOWER_FUSED, &error) &&
                  store_create(&net->store, &net->network.graph, portable_backend(), rng_seed(seed),
                               &error),
              &error);
    PlanOptions options = {.output = net->network.loss,
                           .batch = CASES,
                           .mode = MODE_TRAIN_UNTRACKED,
                           .differentiate = GROUP_BIT(GROUP_WEIGHTS),
                           .threads = 1};
    net->plan = plan_create(&net->network.graph, &net->store, options, &error);
    assert_ok(net->plan, &error);
}

static void close_net(Net *net) {
    plan_free(net->plan);
    store_free(&net->store);
    graph_free(&net->network.graph);
}

static float loss_of(Net *net) {
    size_t count = CASES * shape_count(graph_shape(&net->network.graph, net->network.input));
    float *values = NEW(float, count), targets[CASES][CLASSES] = {{1}, {0, 1}, {0, 0, 1}, {1}},
          loss;
    Rng rng = rng_seed(5);
    for (size_t i = 0; i < count; i++)
        values[i] = rng_normal(&rng);
    plan_set_input(net->plan, net->network.input, values);
    plan_set_input(net->plan, net->network.targets, targets);
    plan_forward(net->plan, &loss);
    free(values);
    return loss;
}

// The loss with a gate at the value g.
static float loss_at(Net *net, const Gate *gate, float g) {
    float *weights = store_read_plane(&net->store, GROUP_WEIGHTS, PLANE_VALUE);
    for (const Change *c = gate->changes; c < gate->changes + gate->change_count; c++)
        net->store.groups[GROUP_WEIGHTS].planes[PLANE_VALUE][c->offset] -= (1 - g) * c->amount;
    float loss = loss_of(net);
    store_write_plane(&net->store, GROUP_WEIGHTS, PLANE_VALUE, weights);
    free(weights);
    return loss;
}

static float loss_after_cut(const Net *net, const Arch *arch, const Space *space,
                            const Gate *gate) {
    Pruned pruned = pruned_create(arch, space->ensembles);
    assert_true(gate_close(gate, &pruned, &pruned.arch));
    if (gate->kind == GATE_CHANNEL)
        pruned.closed[gate->width][gate->channel] = true;
    Net smaller;
    open_net(&smaller, &pruned.arch, 2);
    pruned_carry(&pruned, &net->store, &smaller.store);
    assert_true(graph_count_values(&smaller.network.graph, GROUP_WEIGHTS) <
                graph_count_values(&net->network.graph, GROUP_WEIGHTS));
    float loss = loss_of(&smaller);
    close_net(&smaller);
    pruned_free(&pruned);
    return loss;
}

static void gates_measure_their_slope_and_cuts_compute_what_closed_gates_do(void **state) {
    const float h = 0.01f;
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        Arch arch = read_arch(inputs[i]);
        Space space = make_space(inputs[i]);
        Pruned whole = pruned_create(&arch, space.ensembles);
        Net net;
        open_net(&net, &arch, 1);
        Gates gates = gates_of(&whole, &net.store);
        // 3 + 4 channels, two for each filter of 5 taps, one for conv3 and the head, and two
        // chains.
        assert_int_equal(gates.count, 7 + 6 + 2 + 2);
        loss_of(&net);
        plan_backward(net.plan, NULL);
        gates_observe(&gates, &net.store);
        for (const Gate *gate = gates.items; gate < gates.items + gates.count; gate++) {
            float slope = fabsf(loss_at(&net, gate, 1 + h) - loss_at(&net, gate, 1 - h)) / (2 * h);
            assert_values("slope", &(float){(float)sqrt(gate->saliency)}, &slope, 1, 0.01, 0.005);
            float closed = loss_at(&net, gate, 0), cut = loss_after_cut(&net, &arch, &space, gate);
            assert_values("loss", &cut, &closed, 1, 1e-5, 0);
        }
        gates_free(&gates);
        close_net(&net);
        pruned_free(&whole);
        arch_free(&arch);
    }
}

static void pooling_more_keeps_each_filters_reach_and_sum(void **state) {
    Arch arch = read_arch(inputs[0]);
    Space space = make_space(inputs[0]);
    Pruned pooled = pruned_create(&arch, space.ensembles);
    assert_true(coarsen(&pooled.arch, 1, space.ensembles));
    Net net, smaller;
    open_net(&net, &arch, 1);
    open_net(&smaller, &pooled.arch, 2);
    pruned_carry(&pooled, &net.store, &smaller.store);
    const int sizes[] = {16, 8, 8};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(pooled.arch.cells[i].shape.dims[1], sizes[i]);
    // The pool takes the chain's first place. Both filters are [taps][3 channels].
    float *old =
        store_read(&net.store, store_find(&net.store, "b.left.0.sep5.depthwise"), PLANE_VALUE);
    float *new = store_read(&smaller.store, store_find(&smaller.store, "b.left.1.sep3.depthwise"),
                            PLANE_VALUE);
    const float expected[] = {old[0] + old[3] / 2, old[3] / 2 + old[6] + old[9] / 2,
                              old[9] / 2 + old[12]};
    assert_values("taps", (float[]){new[0], new[3], new[6]}, expected, 3, 1e-6, 0);
    free(old);
    free(new);
    close_net(&net);
    close_net(&smaller);
    pruned_free(&pooled);
    arch_free(&arch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gates_measure_their_slope_and_cuts_compute_what_closed_gates_do),
        cmocka_unit_test(pooling_more_keeps_each_filters_reach_and_sum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
