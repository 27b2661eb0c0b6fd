#include "search/train/solve.h"

#include "base/numbers.h"
#include "nn/cpu/ridge.h"
#include "search/space/candidates/banks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CASES = 8000, SAMPLED_CASES = 64, SAMPLED_RESPONSES = 15 };
// A filter's usual response is scaled to this, so that the hardsigmoid after it is nearly a step.
#define USUAL_RESPONSE 30.0
#define LEAST_RESPONSE 0.01 // a larger gain would also enlarge the rounding of the exports

typedef struct {
    float *taps; // [taps][channels]
    float threshold;
    float *shares;     // its feature, for each case
    double importance; // in the last fit
} BankFilter;

// A pruned graph starts from more filters than it has room for, and keeps the best of each bank.
typedef struct {
    Trainer *trainer;
    Banks banks; // their width is the number of filters that are still left
    int room;    // the graph's filters in each bank
    BankFilter *filters[MAX_BANKS];
    Shape view;          // [channels, steps]
    const float **cases; // in random order
    Ridge ridge;
    Rng rng;
    Pool pool;
} Solver;

static void choose_cases(Solver *s) {
    const BatchOptions *options = &s->trainer->weights.batcher.options;
    const Batcher *batcher = &s->trainer->weights.batcher;
    Ridge *ridge = &s->ridge;
    int *order = memcpy(POOL_NEW(&s->pool, int, batcher->count), batcher->cases,
                        batcher->count * sizeof(int));
    float *encoded = POOL_NEW(&s->pool, float, ridge->outputs);
    rng_shuffle(&s->rng, order, batcher->count);
    for (int i = 0; i < ridge->cases; i++) {
        int n = order[i];
        const Split *split = batcher_split(batcher, &n);
        s->cases[i] = split_values(split, n);
        batcher->task->encode(&options->encoding, split_truth(split, n), encoded);
        for (int k = 0; k < ridge->outputs; k++)
            ridge->targets[(size_t)i * ridge->outputs + k] = encoded[k];
    }
}

// Returns a node's values for the first `count` cases, or NULL. Release them with free().
static float *compute(const Solver *s, NodeId node, int count, Error *error) {
    const Trainer *trainer = s->trainer;
    Evaluator evaluator;
    float *values = NULL;
    if (evaluator_create(&evaluator, &trainer->network.graph, node, &trainer->store,
                         trainer->evaluator.batch, 1, error)) {
        evaluator.feeder.mirrors = trainer->mirrors;
        values = NEW(float, count *evaluator.width);
        evaluator_predict(&evaluator, s->cases, count, values);
    }
    evaluator_free(&evaluator);
    return values;
}

static void set_parameter(const Solver *s, int bank, const char *field, const float *values) {
    Store *store = &s->trainer->store;
    Phrase head = candidate_name(s->trainer->recipe.arch->head.candidates[0]);
    Phrase name = phrase_format("head.%s.%s%d", head.text, field, bank);
    store_write(store, store_find(store, name.text), PLANE_VALUE, values);
}

// The response of a filter [taps][channels] at a random step of a random one of the views.
static double draw_response(Solver *s, const float *filter, int dilation, const float *views,
                            int count) {
    int channels = s->view.dims[0], steps = s->view.dims[1];
    const float *view = views + rng_between(&s->rng, 0, count - 1) * shape_count(s->view);
    int first = rng_between(&s->rng, 0, steps - 1) - BANK_TAPS / 2 * dilation;
    double sum = 0;
    for (int tap = 0, t = first; tap < BANK_TAPS; tap++, t += dilation)
        for (int c = 0; t >= 0 && t < steps && c < channels; c++)
            sum += filter[tap * channels + c] * view[(size_t)c * steps + t];
    return sum;
}

// A filter reads up to three channels. For each, three taps are 2 and the other six are −1.
static void draw_taps(Solver *s, float *filter) {
    int channels = s->view.dims[0], taps[BANK_TAPS];
    memset(filter, 0, (size_t)BANK_TAPS * channels * sizeof(float));
    for (int tap = 0; tap < BANK_TAPS; tap++)
        taps[tap] = tap;
    for (int left = rng_between(&s->rng, 1, MIN(channels, 3)); left > 0; left--) {
        int c = rng_between(&s->rng, 0, channels - 1);
        rng_shuffle(&s->rng, taps, BANK_TAPS);
        for (int tap = 0; tap < BANK_TAPS; tap++)
            filter[tap * channels + c] = taps[tap] < 3 ? 2 : -1;
    }
}

// A filter's threshold is one of its own responses, and so a random quantile of them.
static BankFilter draw_filter(Solver *s, int dilation, const float *views, int count) {
    int size = BANK_TAPS * s->view.dims[0];
    BankFilter filter = {.taps = POOL_NEW(&s->pool, float, size),
                         .shares = POOL_NEW(&s->pool, float, s->ridge.cases)};
    double responses[SAMPLED_RESPONSES];
    draw_taps(s, filter.taps);
    for (int i = 0; i < SAMPLED_RESPONSES; i++)
        responses[i] = fabs(draw_response(s, filter.taps, dilation, views, count));
    qsort(responses, SAMPLED_RESPONSES, sizeof(double), compare_doubles);
    double gain = USUAL_RESPONSE / fmax(responses[SAMPLED_RESPONSES / 2], LEAST_RESPONSE);
    filter.threshold = (float)(-gain * draw_response(s, filter.taps, dilation, views, count));
    for (int i = 0; i < size; i++)
        filter.taps[i] *= (float)gain;
    return filter;
}

// Fills one of the graph's banks with as many of the filters as it has room for.
static void set_filters(const Solver *s, int bank, const BankFilter *filters) {
    size_t size = (size_t)BANK_TAPS * s->view.dims[0];
    float *taps = NEW(float, size * s->room), *thresholds = NEW(float, s->room);
    for (int f = 0; f < s->room; f++) {
        thresholds[f] = filters[f].threshold;
        for (size_t i = 0; i < size; i++)
            taps[i * s->room + f] = filters[f].taps[i];
    }
    set_parameter(s, bank, "filters", taps);
    set_parameter(s, bank, "thresholds", thresholds);
    free(taps);
    free(thresholds);
}

// Draws a bank's filters, and has the graph's node `features` compute their shares, in turns.
static bool draw_bank(Solver *s, int bank, NodeId features, const float *views, int count,
                      Error *error) {
    BankFilter *filters = s->filters[bank] = POOL_NEW(&s->pool, BankFilter, s->banks.width);
    for (int f = 0; f < s->banks.width; f++)
        filters[f] = draw_filter(s, s->banks.dilations[bank], views, count);
    for (; filters < s->filters[bank] + s->banks.width; filters += s->room) {
        set_filters(s, bank, filters);
        float *shares = compute(s, features, s->ridge.cases, error);
        if (!shares)
            return false;
        for (size_t i = 0; i < (size_t)s->ridge.cases * s->room; i++)
            filters[i % s->room].shares[i / s->room] = shares[i];
        free(shares);
    }
    return true;
}

// The head's linear layers come in the order of the banks, and each reads its bank's features.
static bool draw_banks(Solver *s, Error *error) {
    const Network *network = &s->trainer->network;
    int count = MIN(s->ridge.cases, SAMPLED_CASES), bank = 0;
    const float *views = pool_adopt(&s->pool, compute(s, network->features, count, error));
    bool ok = views != NULL;
    for (NodeId id = network->features; ok && id <= network->scores; id++)
        if (network->graph.nodes[id].op == OP_GEMM)
            ok = draw_bank(s, bank++, network->graph.nodes[id].inputs[0], views, count, error);
    return ok && s->trainer->backend->check(s->trainer->backend, error);
}

// The filter that gives the ridge's feature i.
static BankFilter *filter_at(const Solver *s, int i) {
    return &s->filters[i / s->banks.width][i % s->banks.width];
}

static bool fit(Solver *s, Error *error) {
    Ridge *ridge = &s->ridge;
    ridge->width = s->banks.count * s->banks.width;
    for (int i = 0; i < ridge->width; i++)
        for (int n = 0; n < ridge->cases; n++)
            ridge->features[(size_t)n * ridge->width + i] = filter_at(s, i)->shares[n];
    return ridge_fit(ridge, error);
}

// The variance that a feature adds to the scores, times the number of cases.
static double importance_of(const Solver *s, int i) {
    const Ridge *ridge = &s->ridge;
    const float *shares = filter_at(s, i)->shares;
    double mean = 0, squares = 0, weights = 0;
    for (int n = 0; n < ridge->cases; n++)
        mean += (double)shares[n] / ridge->cases;
    for (int n = 0; n < ridge->cases; n++)
        squares += pow(shares[n] - mean, 2);
    for (int k = 0; k < ridge->outputs; k++)
        weights += pow(ridge->weights[(size_t)i * ridge->outputs + k], 2);
    return squares * weights;
}

static int compare_importances(const void *left, const void *right) {
    const BankFilter *a = left, *b = right;
    return compare_doubles(&b->importance, &a->importance)
               ?: (a->threshold > b->threshold) - (a->threshold < b->threshold);
}

// Filters that are alike share their weight. So only a third are dropped at a time, and a new fit
// then shows which of the others have taken over their work.
static bool fit_and_prune(Solver *s, Error *error) {
    bool ok = fit(s, error);
    for (; ok && s->banks.width > s->room; ok = fit(s, error)) {
        for (int i = 0; i < s->ridge.width; i++)
            filter_at(s, i)->importance = importance_of(s, i);
        for (int bank = 0; bank < s->banks.count; bank++) {
            qsort(s->filters[bank], s->banks.width, sizeof(BankFilter), compare_importances);
            set_filters(s, bank, s->filters[bank]);
        }
        s->banks.width = MAX(2 * s->banks.width / 3, s->room);
    }
    return ok;
}

static double left_out_loss(const Ridge *ridge, bool has_targets, double factor) {
    double loss = 0;
    for (size_t first = 0; first < (size_t)ridge->cases * ridge->outputs; first += ridge->outputs) {
        const double *scores = ridge->left_out + first, *targets = ridge->targets + first;
        double exponentials = 0;
        for (int k = 0; k < ridge->outputs; k++) {
            loss += has_targets ? pow(scores[k] - targets[k], 2) / ridge->outputs
                                : -targets[k] * factor * scores[k];
            exponentials += has_targets ? 0 : exp(factor * scores[k]);
        }
        loss += has_targets ? 0 : log(exponentials);
    }
    return loss / ridge->cases;
}

// A ridge's scores for classes lie near 0 and 1. Returns the factor that makes them good logits.
static double calibrate(const Ridge *ridge) {
    const double step = 1.15, most = 100;
    double factor = 1;
    while (factor < most &&
           left_out_loss(ridge, false, step * factor) < left_out_loss(ridge, false, factor))
        factor *= step;
    return factor;
}

static void set_weights(Solver *s, double factor) {
    const Ridge *ridge = &s->ridge;
    size_t count = (size_t)s->banks.width * ridge->outputs;
    float *values = POOL_NEW(&s->pool, float, count);
    for (int bank = 0; bank < s->banks.count; bank++) {
        for (size_t i = 0; i < count; i++)
            values[i] = (float)(factor * ridge->weights[bank * count + i]);
        set_parameter(s, bank, "weight", values);
        for (int k = 0; k < ridge->outputs; k++)
            values[k] = (float)(factor * ridge->biases[k] / s->banks.count);
        set_parameter(s, bank, "bias", values);
    }
}

bool solve_ridge(Trainer *trainer, Error *error) {
    const Arch *arch = trainer->recipe.arch;
    Solver s = {.trainer = trainer,
                .view = arch->cells[0].shape,
                .banks = banks_for(arch->cells[0].shape.dims[1]),
                .rng = rng_fork(trainer->recipe.rng, "ridge", 0)};
    Candidate head = arch->head.candidates[0];
    s.room = head.family == FAMILY_RIDGE_HEAD ? s.banks.width : head.size;
    s.banks.width = divide_up(s.banks.width, s.room) * s.room;
    size_t cases = MIN(trainer->weights.batcher.count, MOST_CASES), outputs = arch->outputs;
    size_t width = (size_t)s.banks.count * s.banks.width;
    s.cases = POOL_NEW(&s.pool, const float *, cases);
    s.ridge = (Ridge){.cases = (int)cases,
                      .outputs = (int)outputs,
                      .features = POOL_NEW(&s.pool, double, cases *width),
                      .targets = POOL_NEW(&s.pool, double, cases *outputs),
                      .weights = POOL_NEW(&s.pool, double, width *outputs),
                      .biases = POOL_NEW(&s.pool, double, outputs),
                      .left_out = POOL_NEW(&s.pool, double, cases *outputs)};
    choose_cases(&s);
    bool ok = draw_banks(&s, error) && fit_and_prune(&s, error);
    if (ok) {
        double factor = arch->task->has_targets ? 1 : calibrate(&s.ridge);
        set_weights(&s, factor);
        trainer_set_loss_sum(trainer,
                             (float)left_out_loss(&s.ridge, arch->task->has_targets, factor));
    }
    pool_free(&s.pool);
    return ok;
}
