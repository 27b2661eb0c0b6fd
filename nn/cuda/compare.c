// The comparison with the CPU on a card's first use.
#include "base/numbers.h"
#include "nn/cuda/cuda.h"
#include "nn/plan.h"
#include "nn/store.h"

#include <math.h>
#include <stdlib.h>

enum { CASES = 4, CHANNELS = 8, LENGTH = 16, CLASSES = 3 };
enum { STEPS = 3 }; // a plain one, the one that is recorded, and a replay

#define TOLERANCE 0.02 // of the largest gradient; TF32 takes about a tenth of it

typedef struct {
    Graph graph;
    NodeId input, targets, loss;
} Sample;

typedef struct {
    Store store;
    Plan *plan;
    DevicePool memory;
    Feed feed;
} Trial;

static NodeId weight(Graph *graph, const char *name, Shape shape, float centre) {
    return graph_parameter(graph, name, shape, GROUP_WEIGHTS, (Initial){centre, 0.3f});
}

static NodeId statistic(Graph *graph, const char *name) {
    return graph_parameter(graph, name, SHAPE(CHANNELS), GROUP_STATISTICS, (Initial){1});
}

// Builds a network with one ensemble of each kind. No op after the convolution has a kink, where a
// rounding difference could change the gradient by a whole term.
static void build_sample(Sample *sample) {
    Graph *graph = &sample->graph;
    // Together these filters fill a box, so that cuDNN can take them.
    const Filter forward = {.size = 3, .dilation = 1};
    const Filter backward = {.size = 3, .dilation = 1, .transposed = true};
    const Attributes norms = {.mixture = {.parts = 2, .shares = {0, 1}}};
    const Attributes conv = {.conv = {.filter_count = 2, .filters = {forward, backward}}};
    Attributes pools = norms, filters = norms, activations = norms;
    pools.mixture.pool = (PoolAttributes){.window = {2}, .stride = {2}};
    filters.mixture.filters[0] = forward;
    filters.mixture.filters[1] = backward;
    activations.mixture.activations[0] = ACTIVATION_MISH;
    activations.mixture.activations[1] = ACTIVATION_GELU;
    Shape filter = SHAPE(3, CHANNELS, CHANNELS), row = SHAPE(CHANNELS);
    sample->input = graph_input(graph, "x", SHAPE(1, CHANNELS, LENGTH));
    sample->targets = graph_input(graph, "targets", SHAPE(1, CLASSES));
    NodeId p = GRAPH_ADD(graph, OP_SOFTMAX, NULL, weight(graph, "logits", SHAPE(2), 0));
    NodeId x = GRAPH_ADD(graph, OP_MIX_POOLS, &pools, sample->input, p);
    NodeId plain = weight(graph, "plain", filter, 0),
           mirrored = weight(graph, "mirrored", filter, 0);
    x = GRAPH_ADD(graph, OP_TAP_CONV, &conv, x,
                  GRAPH_ADD(graph, OP_MIX_FILTERS, &filters, plain, mirrored, p));
    NodeId scale = weight(graph, "scale", row, 1), shift = weight(graph, "shift", row, 0);
    NodeId mean = statistic(graph, "mean"), variance = statistic(graph, "variance");
    x = GRAPH_ADD(graph, OP_MIX_NORMS, &norms, x, scale, shift, mean, variance, p);
    x = GRAPH_ADD(graph, OP_FLATTEN, NULL,
                  GRAPH_ADD(graph, OP_MIX_ACTIVATIONS, &activations, x, p));
    NodeId matrix = weight(graph, "matrix", SHAPE(CHANNELS * LENGTH / 2, CLASSES), 0);
    x = GRAPH_ADD(graph, OP_GEMM, NULL, x, matrix, weight(graph, "bias", SHAPE(CLASSES), 0));
    sample->loss = GRAPH_ADD(graph, OP_CROSS_ENTROPY, NULL, x, sample->targets);
}

static const Pick *send_cases(DevicePool *memory, Error *error) {
    float values[CASES * CHANNELS * LENGTH];
    Rng rng = rng_seed(1);
    for (int i = 0; i < COUNT_OF(values); i++)
        values[i] = rng_normal(&rng);
    const float *sent = device_pool_copy(memory, values, sizeof values, error);
    Pick picks[CASES];
    for (int n = 0; sent && n < CASES; n++)
        picks[n] = (Pick){sent + n * CHANNELS * LENGTH};
    return sent ? device_pool_copy(memory, picks, sizeof picks, error) : NULL;
}

static bool prepare_trial(Trial *trial, const Sample *sample, Error *error) {
    PlanOptions options = {.output = sample->loss,
                           .batch = CASES,
                           .mode = MODE_TRAIN,
                           .differentiate = GROUP_BIT(GROUP_WEIGHTS),
                           .threads = 1};
    if (!store_create(&trial->store, &sample->graph, trial->memory.backend, rng_seed(0), error))
        return false;
    trial->plan = plan_create(&sample->graph, &trial->store, options, error);
    if (!trial->plan)
        return false;
    const float targets[CASES][CLASSES] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
    trial->feed =
        (Feed){.picks = send_cases(&trial->memory, error),
               .count = CASES,
               .length = CHANNELS * LENGTH,
               .target_length = CLASSES,
               .size = {1, 1, LENGTH},
               .given_targets = device_pool_copy(&trial->memory, targets, sizeof targets, error),
               .inputs = plan_input(trial->plan, sample->input),
               .targets = plan_input(trial->plan, sample->targets)};
    trial->store.groups[GROUP_WEIGHTS].optimizer =
        (Optimizer){.kind = OPTIMIZER_SGD, .rate = 0.02, .momentum = 0.9};
    store_send_rates(&trial->store, GROUP_BIT(GROUP_WEIGHTS), 0, 1);
    return trial->feed.picks && trial->feed.given_targets;
}

static void take_step(void *argument) {
    Trial *trial = argument;
    const Backend *backend = trial->memory.backend;
    backend->feed(backend, &trial->feed);
    plan_forward(trial->plan, NULL);
    plan_backward(trial->plan, NULL);
    store_update(&trial->store, GROUP_BIT(GROUP_WEIGHTS), NULL, NULL, 1);
}

// Trains for a few steps, and returns the optimiser's momentum, which sums up the gradients of all
// of them. Returns NULL on failure.
static float *run_trial(const Sample *sample, const Backend *backend, size_t *count, Error *error) {
    Trial trial = {.memory = {backend}};
    float *momentum = NULL;
    if (prepare_trial(&trial, sample, error)) {
        Recording *recording = NULL;
        for (int step = 0; step < STEPS; step++)
            backend->repeat(backend, &recording, take_step, &trial);
        *count = trial.store.groups[GROUP_WEIGHTS].length;
        momentum = store_read_plane(&trial.store, GROUP_WEIGHTS, PLANE_FIRST_MOMENT);
        backend->forget(backend, recording);
    }
    plan_free(trial.plan);
    store_free(&trial.store);
    device_pool_free(&trial.memory);
    return momentum;
}

// NaN if any value is.
static double relative_difference(const float *actual, const float *expected, size_t count) {
    double largest = 0, worst = 0;
    for (size_t i = 0; i < count && !isnan(worst); i++) {
        double difference = fabsf(actual[i] - expected[i]);
        largest = fmax(largest, fabsf(expected[i]));
        worst = difference <= worst ? worst : difference;
    }
    return worst / largest;
}

bool cuda_compare(const Backend *device, const Backend *host, Error *error) {
    Sample sample = {0};
    build_sample(&sample);
    size_t count = 0;
    float *expected = run_trial(&sample, host, &count, error);
    float *actual = expected ? run_trial(&sample, device, &count, error) : NULL;
    bool ran = actual && device->check(device, error);
    double difference = ran ? relative_difference(actual, expected, count) : 0;
    free(actual);
    free(expected);
    graph_free(&sample.graph);
    return ran && (difference <= TOLERANCE ||
                   FAIL(error,
                        "%s (%s) computes a test step wrongly: it differs from the CPU by %.2g of "
                        "the largest gradient; use --device cpu, and please report this with the "
                        "output of `nas devices`",
                        device->device, device->variant, difference));
}
