// Parameter groups learn independently, each by its own optimiser.
#include "nn/plan.h"
#include "tests/support/check.h"
#include "tests/support/pass.h"

#include <math.h>
#include <stdlib.h>

enum { COUNT = 5, STEPS = 3 };

typedef struct {
    const char *name;
    ParameterGroup group;
    Optimizer optimizer;
} Learner;

static const Learner learners[] = {
    {.name = "weights",
     .group = GROUP_WEIGHTS,
     .optimizer = {.kind = OPTIMIZER_SGD, .rate = 0.05, .momentum = 0.9, .weight_decay = 0.1}},
    {.name = "logits",
     .group = GROUP_LOGITS,
     .optimizer = {.kind = OPTIMIZER_ADAMW, .rate = 0.02, .momentum = 0.5, .weight_decay = 0.3}},
    {.name = "further",
     .group = STANDARD_GROUPS,
     .optimizer = {.kind = OPTIMIZER_SGD, .rate = 0.2, .weight_decay = 0.7, .clip = 0.25}},
};
enum { LEARNERS = COUNT_OF(learners) };

// What one group should hold.
typedef struct {
    float values[COUNT];
    double m[COUNT], v[COUNT];
} Reference;

// The formulas of nn/optim.h, at the step t from 1.
static void step_reference(Reference *r, const Optimizer *o, const double *gradient, int t) {
    double norm = 0;
    for (int i = 0; i < COUNT; i++)
        norm = hypot(norm, gradient[i]);
    for (int i = 0; i < COUNT; i++) {
        double g = gradient[i] * (o->clip ? fmin(1, o->clip / norm) : 1);
        r->m[i] = o->momentum * r->m[i] + (o->kind == OPTIMIZER_SGD ? g : (1 - o->momentum) * g);
        r->v[i] = 0.999 * r->v[i] + 0.001 * g * g;
        double m_hat = r->m[i] / (1 - pow(o->momentum, t)), v_hat = r->v[i] / (1 - pow(0.999, t));
        double direction = o->kind == OPTIMIZER_SGD ? r->m[i] : m_hat / (sqrt(v_hat) + 1e-8);
        r->values[i] -= (float)(o->rate * (direction + o->weight_decay * r->values[i]));
    }
}

// The output is the product of the three parameters, so the gradient of its sum with respect to
// one of them is the product of the other two.
static void step_references(Reference *references, GroupSet moving, int t) {
    double gradients[LEARNERS][COUNT];
    for (int k = 0; k < LEARNERS; k++)
        for (int i = 0; i < COUNT; i++)
            gradients[k][i] = (double)references[(k + 1) % LEARNERS].values[i] *
                              references[(k + 2) % LEARNERS].values[i];
    for (int k = 0; k < LEARNERS; k++)
        if (moving & GROUP_BIT(learners[k].group))
            step_reference(&references[k], &learners[k].optimizer, gradients[k], t);
}

// Differentiates all three groups with one plan, and updates those in `moving`.
static void train_and_compare(GroupSet moving) {
    Graph graph = {0};
    Reference references[LEARNERS] = {0};
    PlanOptions options = {.mode = MODE_TRAIN, .threads = 1};
    for (int k = 0; k < LEARNERS; k++) {
        for (int i = 0; i < COUNT; i++)
            references[k].values[i] = 0.7f * (float)i - 0.4f * (float)k - 1;
        NodeId factor = graph_parameter(&graph, learners[k].name, SHAPE(COUNT), learners[k].group,
                                        (Initial){.values = references[k].values});
        options.output = k ? GRAPH_ADD(&graph, OP_MUL, NULL, options.output, factor) : factor;
        options.differentiate |= GROUP_BIT(learners[k].group);
    }
    Store store;
    Error error;
    assert_ok(store_create(&store, &graph, portable_backend(), rng_seed(1), &error), &error);
    for (int k = 0; k < LEARNERS; k++)
        store.groups[learners[k].group].optimizer = learners[k].optimizer;
    Plan *plan = plan_create(&graph, &store, options, &error);
    assert_ok(plan, &error);

    for (int step = 0; step < STEPS; step++) {
        plan_forward(plan, NULL);
        plan_backward(plan, (float[COUNT]){1, 1, 1, 1, 1});
        // Every group has rates and a gradient, so only the set can keep one from moving.
        store_send_rates(&store, options.differentiate, step, STEPS);
        store_update(&store, moving, NULL, NULL, 1);
        step_references(references, moving, step + 1);
        for (int k = 0; k < LEARNERS; k++) {
            float *values = store_read(&store, store_find(&store, learners[k].name), PLANE_VALUE);
            double tolerance = moving & GROUP_BIT(learners[k].group) ? 1e-5 : 0;
            assert_values(learners[k].name, values, references[k].values, COUNT, tolerance, 0);
            free(values);
        }
    }
    plan_free(plan);
    store_free(&store);
    graph_free(&graph);
}

static const GroupSet all =
    GROUP_BIT(GROUP_WEIGHTS) | GROUP_BIT(GROUP_LOGITS) | GROUP_BIT(STANDARD_GROUPS);

static void each_group_follows_its_own_optimizer(void **state) {
    train_and_compare(all);
}

static void a_group_outside_the_set_does_not_move(void **state) {
    for (int k = 0; k < LEARNERS; k++)
        train_and_compare(all & ~GROUP_BIT(learners[k].group));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_group_follows_its_own_optimizer),
                                       cmocka_unit_test(a_group_outside_the_set_does_not_move)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
