#include "tests/support/pass.h"

#include "nn/cpu/cpu.h"
#include "tests/support/check.h"

#include <stdlib.h>

static float *random_values(size_t count, const char *purpose) {
    Rng rng = rng_fork(rng_seed(2), purpose, 0);
    float *values = NEW(float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = rng_normal(&rng);
    return values;
}

static size_t count_at_batch(const Graph *graph, NodeId id, int batch) {
    Shape shape = graph_shape(graph, id);
    bool has_cases = graph->nodes[0].op == OP_INPUT && shape.rank > 0;
    return shape_count(shape) * (has_cases ? batch : 1);
}

void pass_run(Pass *pass, const Graph *graph, const Backend *backend, PlanOptions options) {
    Error error;
    assert_ok(store_create(&pass->store, graph, backend, rng_seed(3), &error), &error);
    for (int i = 0; i < pass->store.count; i++) {
        const Tensor *tensor = &pass->store.tensors[i];
        if (tensor->group != GROUP_LOGITS)
            continue;
        float *logits = random_values(shape_count(tensor->shape), tensor->name);
        store_write(&pass->store, tensor, PLANE_VALUE, logits);
        free(logits);
    }
    options.differentiate = GROUP_BIT(GROUP_WEIGHTS) | GROUP_BIT(GROUP_LOGITS);
    pass->plan = plan_create(graph, &pass->store, options, &error);
    assert_ok(pass->plan, &error);
    for (NodeId id = 0; id < graph->count; id++) {
        if (graph->nodes[id].op != OP_INPUT)
            continue;
        float *values =
            random_values(count_at_batch(graph, id, options.batch), graph->nodes[id].name);
        plan_set_input(pass->plan, id, values);
        free(values);
    }
    pass->count = count_at_batch(graph, options.output, options.batch);
    pass->output = NEW(float, pass->count);
    pass->output_gradient = random_values(pass->count, "output gradient");
    for (int run = 0; run < 2; run++) { // the second finds the first one's leftovers in memory
        plan_forward(pass->plan, pass->output);
        plan_backward(pass->plan, pass->output_gradient);
    }
}

void assert_passes_agree(const char *what, const Pass *actual, const Pass *expected,
                         double tolerance, double floor) {
    assert_int_equal(actual->count, expected->count);
    assert_int_equal(actual->store.count, expected->store.count);
    assert_values(what, actual->output, expected->output, expected->count, tolerance, floor);
    for (int i = 0; i < expected->store.count; i++) {
        const Tensor *tensor = &expected->store.tensors[i],
                     *counterpart = &actual->store.tensors[i];
        assert_string_equal(counterpart->name, tensor->name);
        Plane plane = tensor->group == GROUP_STATISTICS ? PLANE_VALUE : PLANE_GRADIENT;
        float *a = store_read(&actual->store, counterpart, plane);
        float *b = store_read(&expected->store, tensor, plane);
        assert_values(phrase_format("%s, parameter %s", what, tensor->name).text, a, b,
                      shape_count(tensor->shape), tolerance, floor);
        free(a);
        free(b);
    }
}

void pass_free(Pass *pass) {
    plan_free(pass->plan);
    store_free(&pass->store);
    free(pass->output);
    free(pass->output_gradient);
}

const Backend *portable_backend(void) {
    int last = 0;
    while (cpu_variant(last + 1))
        last++;
    return cpu_variant(last);
}
