// What the search methods add to first-order DARTS, against their definitions.
#include "cli/config/config.h"
#include "search/schedule/effort.h"
#include "search/space/derive.h"
#include "search/train/second_order.h"
#include "search/train/train.h"
#include "tests/support/check.h"

#include <stdlib.h>

#define FORMULA static inline
#include "nn/formulas/perturb.h"

enum { DRAWS = 40000 };

static const float logits[] = {1.2f, 0, -1};

static void draw_probabilities(Noise noise, int draw, float temperature, double *p) {
    Perturbation perturbation = {noise, 3, MODE_TRAIN, (float[]){(float)draw, temperature}};
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += p[i] = exp((double)perturb(perturbation, logits[i], i).value);
    for (int i = 0; i < 3; i++)
        p[i] /= sum;
}

// Cold Gumbel draws are one-hot, so their mean is the softmax. A Dirichlet has that mean too, and
// the variance m·(1 − m)/(Σβ + 1).
static void draws_have_the_right_moments(void **state) {
    double total = expf(logits[0]) + expf(logits[1]) + expf(logits[2]), p[3];
    float cold[3] = {0}, means[3] = {0}, variances[3] = {0}, m[3], v[3];
    for (int i = 0; i < 3; i++) {
        m[i] = (float)(expf(logits[i]) / total);
        v[i] = (float)(m[i] * (1 - m[i]) / (total + 1));
    }
    for (int draw = 0; draw < DRAWS; draw++) {
        draw_probabilities(NOISE_GUMBEL, draw, 0.05f, p);
        for (int i = 0; i < 3; i++)
            cold[i] += (float)p[i] / DRAWS;
        draw_probabilities(NOISE_DIRICHLET, draw, 1, p);
        for (int i = 0; i < 3; i++) {
            means[i] += (float)p[i] / DRAWS;
            variances[i] += (float)pow(p[i] - m[i], 2) / DRAWS;
        }
    }
    assert_values("Gumbel's mean", cold, m, 3, 0.015, 0);
    assert_values("Dirichlet's mean", means, m, 3, 0.01, 0);
    assert_values("Dirichlet's variance", variances, v, 3, 0.04, 0);
}

typedef struct {
    Config config;
    Experiment experiment;
    Trainer trainer;
} Search;

static void open_search(Search *search, char *setting, char *another) {
    char *overrides[] = {
        "data.synthetic={shape: [2, 12], classes: 3, cases: 40}",
        "space={depth: 2, ensembles: {activation: [gelu, tanh], pool: mean, head: mean}}",
        "search={batch_size: 8, warmup: 0, logits: {lr: 0}}",
        "search.weights={optimizer: sgd, lr: 0.3, schedule: constant}",
        "space.ensembles.conv=[conv1, conv3, conv9]",
        setting,
        another};
    Error error;
    Experiment *experiment = &search->experiment;
    assert_ok(config_load(&search->config, CONFIGS "/waves.yaml", overrides, COUNT_OF(overrides),
                          false, &error) &&
                  experiment_load(experiment, &search->config.settings, &error) &&
                  effort_plan(experiment, &error) &&
                  experiment_draw_graphs(experiment, &(Fault){&error}),
              &error);
    Recipe recipe = effort_search_recipe(experiment, 1);
    assert_ok(trainer_create(&search->trainer, experiment, &recipe, experiment->devices, 1, &error),
              &error);
}

static void close_search(Search *search) {
    trainer_free(&search->trainer);
    experiment_free(&search->experiment);
    config_free(&search->config);
}

// The validation loss after a plain step of the weights, which is then taken back.
static double loss_ahead(Trainer *trainer, const float *weights) {
    float *const *planes = trainer->store.groups[GROUP_WEIGHTS].planes;
    Plan *plan = trainer->second_order.plan;
    trainer_differentiate(trainer, plan, &trainer->weights);
    for (size_t i = 0; i < trainer->store.groups[GROUP_WEIGHTS].length; i++)
        planes[PLANE_VALUE][i] -= 0.3f * planes[PLANE_GRADIENT][i];
    trainer_differentiate(trainer, plan, &trainer->logits);
    memcpy(planes[PLANE_VALUE], weights,
           trainer->store.groups[GROUP_WEIGHTS].length * sizeof(float));
    return *plan_output(plan);
}

static void darts2_differentiates_through_the_weights_step(void **state) {
    Search search;
    open_search(&search, "search.method=darts2", "device=cpu");
    Trainer *trainer = &search.trainer;
    train_step(trainer, 0); // sends both batches
    size_t count = trainer->store.groups[GROUP_LOGITS].length,
           bytes = trainer->store.groups[GROUP_WEIGHTS].length * sizeof(float);
    float *weights =
        memcpy(NEW(char, bytes), trainer->store.groups[GROUP_WEIGHTS].planes[PLANE_VALUE], bytes);
    float *values = trainer->store.groups[GROUP_LOGITS].planes[PLANE_VALUE],
          *numeric = NEW(float, count);
    const float *gradient = trainer->store.groups[GROUP_LOGITS].planes[PLANE_GRADIENT],
                step = 0.05f;
    for (size_t i = 0; i < count; i++) {
        float before = values[i];
        values[i] = before + step;
        double above = loss_ahead(trainer, weights);
        values[i] = before - step;
        numeric[i] = (float)((above - loss_ahead(trainer, weights)) / (2 * step));
        values[i] = before;
    }
    loss_ahead(trainer, weights);
    assert_false(
        values_agree(gradient, numeric, count, 0.1, 0)); // the first term alone is not enough
    second_order_differentiate(trainer);
    assert_values("the logits' gradient", gradient, numeric, count, 0.02, 0);
    assert_memory_equal(trainer->store.groups[GROUP_WEIGHTS].planes[PLANE_VALUE], weights, bytes);
    free(weights);
    free(numeric);
    close_search(&search);
}

// With nearly equal logits, the expected cost is the mean of the candidates' costs.
static void the_cost_term_grows_with_the_expected_excess(void **state) {
    Search search;
    // Given cells cannot shrink, so their logits must meet the budget.
    open_search(
        &search,
        "space.cells=[{id: a, channels: 16, left: {from: in, chain: [conv]}, right: {from: in, "
        "chain: [conv1]}}, "
        "{id: b, channels: 32, left: {from: a, chain: [conv]}, right: {from: a, chain: [conv1]}}]",
        "budget.params=2000");
    Trainer *trainer = &search.trainer;
    const Arch *arch = &search.experiment.graphs[1];
    double mean = 0;
    for (int draw = 0; draw < 400; draw++) {
        cJSON *probabilities = derive_random(arch, rng_seed(draw));
        Arch derived = derive_arch(arch, probabilities, (Budget){0});
        Prices *prices = cost_prices(&derived);
        for (int i = 0; i < derived.cell_count * 2 * MAX_CHAIN + 1; i++)
            mean += prices[i].of[0].params / 400;
        free(prices);
        arch_free(&derived);
        cJSON_Delete(probabilities);
    }
    float objective = train_half_step(trainer, &trainer->logits, 0);
    trainer_differentiate(trainer, trainer->weights.plan, &trainer->logits);
    float penalty = objective - *plan_output(trainer->weights.plan);
    assert_true(mean > 0.95 * 2000);
    assert_values("penalty", &penalty, &(float){(float)(2 * (mean / 2000 - 0.95))}, 1, 0.08, 1);
    close_search(&search);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_have_the_right_moments),
        cmocka_unit_test(darts2_differentiates_through_the_weights_step),
        cmocka_unit_test(the_cost_term_grows_with_the_expected_excess)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
