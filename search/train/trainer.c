#include "search/train/trainer.h"

#include "base/numbers.h"
#include "search/schedule/effort.h"

#include <math.h>

// Gumbel's temperature falls from the first to the second, so that its draws come ever closer to
// one candidate.
#define FIRST_TEMPERATURE 4.0
#define LAST_TEMPERATURE 0.5

// Threads wait for each other after every node, so each needs enough work in between.
static int useful_threads(const Graph *graph, int batch, int offered) {
    const double least_work_per_node = 10000;
    double most = graph_estimate_work(graph) * batch / graph->count / least_work_per_node;
    return clamp((int)fmin(most, batch), 1, offered);
}

static float *values_of(const Trainer *trainer, const char *name) {
    const Tensor *tensor = store_find(&trainer->store, name);
    return tensor ? store_address(&trainer->store, tensor, PLANE_VALUE) : NULL;
}

static bool create_learner(Trainer *trainer, const Experiment *experiment, Phase phase,
                           ParameterGroup group, Error *error) {
    const Dataset *dataset = &experiment->dataset;
    const Recipe *recipe = settings_recipe(&experiment->settings, phase);
    bool is_weights = group == GROUP_WEIGHTS;
    Learner *learner = &trainer->learners[group];
    BatchOptions options = {.splits = {&dataset->splits[is_weights ? PART_TRAIN : PART_VALID],
                                       phase == PHASE_FINAL ? &dataset->splits[PART_VALID] : NULL},
                            .most = is_weights ? effort_cases(experiment, phase) : 0,
                            .size = recipe->batch_size,
                            .smoothing = (float)recipe->label_smoothing,
                            .balances =
                                experiment->settings.class_weights == CLASS_WEIGHTS_BALANCED};
    learner->batcher = batcher_create(dataset, options, rng_fork(trainer->rng, "batches", group));
    trainer->store.groups[group].optimizer =
        is_weights ? recipe->weights : experiment->settings.logits;
    return feeder_create(&learner->feeder, trainer->backend, recipe->batch_size, dataset->shape,
                         dataset_outputs(dataset), values_of(trainer, LOWER_INPUT_MEAN), error);
}

// One for the weights and, if there are logits, one for them.
static bool create_learners(Trainer *trainer, const Experiment *experiment, Phase phase,
                            Error *error) {
    const Network *network = &trainer->network;
    int batch = settings_recipe(&experiment->settings, phase)->batch_size,
        threads = trainer->threads;
    PlanOptions options[] = {
        {network->loss, batch, MODE_TRAIN, GROUP_BIT(GROUP_WEIGHTS), threads},
        {network->objective, batch, MODE_TRAIN_UNTRACKED, GROUP_BIT(GROUP_LOGITS), threads},
        {network->objective, batch, MODE_TRAIN_UNTRACKED,
         GROUP_BIT(GROUP_WEIGHTS) | GROUP_BIT(GROUP_LOGITS), threads}};
    int count = !trainer->store.groups[GROUP_LOGITS].length    ? 1
                : experiment->settings.method == METHOD_DARTS2 ? 3
                                                               : 2;
    Plan *plans[COUNT_OF(options)] = {0};
    bool ok = plan_create_group(plans, options, count, &network->graph, &trainer->store, error);
    for (ParameterGroup group = GROUP_WEIGHTS; group <= GROUP_LOGITS; group++) {
        trainer->learners[group].plan = plans[group];
        ok = ok && (!plans[group] || create_learner(trainer, experiment, phase, group, error));
    }
    trainer->second_order.plan = plans[2];
    return ok && (!plans[2] || second_order_create(trainer, error));
}

static Relaxation relaxation_of(const Settings *settings, const Arch *arch) {
    Noise noise = settings->method == METHOD_GUMBEL      ? NOISE_GUMBEL
                  : settings->method == METHOD_DIRICHLET ? NOISE_DIRICHLET
                                                         : NOISE_NONE;
    return arch_has_choices(arch) ? (Relaxation){noise, settings_network_budget(settings)}
                                  : (Relaxation){0};
}

// The host waits for a card after each batch, and a card is faster with more cases at once.
static int validation_batch(const Experiment *experiment, int batch) {
    enum { MOST_CASES = 256, MOST_VALUES = 1 << 17 }; // so that it takes little memory
    int count = experiment->dataset.splits[PART_VALID].count;
    if (experiment->backend->is_host)
        return MIN(batch, count);
    int most =
        MAX(batch, MIN(MOST_CASES, (int)(MOST_VALUES / shape_count(experiment->dataset.shape))));
    return divide_up(count, divide_up(count, most));
}

// The trials of augmentations differ in nothing else.
bool trainer_create(Trainer *trainer, const Experiment *experiment, const Arch *arch, int graph,
                    Phase phase, int threads, Error *error) {
    const Settings *settings = &experiment->settings;
    *trainer = (Trainer){.rng = rng_fork(rng_seed(settings->seed), phase_names[phase],
                                         phase == PHASE_AUGMENT ? 0 : graph),
                         .warmup = settings->warmup,
                         .steps = effort_steps(experiment, phase),
                         .steps_per_epoch = effort_steps_per_epoch(experiment, phase)};
    trainer->backend = trainer->memory.backend =
        experiment->backend->fork(experiment->backend, error);
    if (!trainer->backend)
        return false;
    trainer->loss_sum = device_pool_allocate(&trainer->memory, sizeof(float), error);
    Network *network = &trainer->network;
    if (!trainer->loss_sum ||
        !lower_relaxed(network, arch, &experiment->dataset.scaling, relaxation_of(settings, arch),
                       error) ||
        !store_create(&trainer->store, &network->graph, trainer->backend, trainer->rng, error))
        return false;
    int batch = settings_recipe(settings, phase)->batch_size;
    trainer->threads =
        trainer->backend->is_host ? useful_threads(&network->graph, batch, threads) : 1;
    return create_learners(trainer, experiment, phase, error) &&
           evaluator_create(&trainer->evaluator, &network->graph, network->probabilities,
                            &trainer->store, validation_batch(experiment, batch), trainer->threads,
                            error);
}

void trainer_augment(Trainer *trainer, AugmentSet augment) {
    trainer->learners[GROUP_WEIGHTS].batcher.options.augment = augment;
}

void trainer_damp(Trainer *trainer, const Dataset *dataset, float damping) {
    for (int k = 0; damping > 0 && k < dataset->target_count; k++) {
        float deviation = (1 - damping) * dataset->scaling.target_deviation[k];
        trainer->backend->upload(trainer->backend, values_of(trainer, LOWER_OUTPUT_DEVIATION) + k,
                                 &deviation, sizeof deviation);
    }
}

static int first_step_of(const Trainer *trainer, ParameterGroup group) {
    return group == GROUP_WEIGHTS ? 0 : (int)(trainer->warmup * trainer->steps);
}

// Sends the device what changes from step to step.
static void send_step(Trainer *trainer, ParameterGroup group, int step) {
    Learner *learner = &trainer->learners[group];
    int first = first_step_of(trainer, group);
    batcher_load(&learner->batcher, step - first, &learner->feeder);
    feeder_send(&learner->feeder);
    store_send_rates(&trainer->store, GROUP_BIT(group), step - first, trainer->steps - first);
    if (group == GROUP_WEIGHTS && trainer->second_order.plan)
        second_order_send(
            trainer,
            optimizer_rates(&trainer->store.groups[group].optimizer, step, trainer->steps).rate);
}

static void send_chance(Trainer *trainer, int step) {
    float *chance = values_of(trainer, LOWER_CHANCE);
    if (!chance)
        return;
    Rng rng = rng_fork(trainer->rng, "chance", step);
    double cooling = pow(LAST_TEMPERATURE / FIRST_TEMPERATURE, (double)step / trainer->steps);
    float values[CHANCE_COUNT] = {[CHANCE_DRAW] = (float)rng_between(&rng, 0, (1 << 24) - 1),
                                  [CHANCE_TEMPERATURE] = (float)(FIRST_TEMPERATURE * cooling)};
    trainer->backend->upload(trainer->backend, chance, values, sizeof values);
}

void trainer_differentiate(Trainer *trainer, Plan *plan, ParameterGroup batch) {
    feeder_gather(&trainer->learners[batch].feeder, plan_input(plan, trainer->network.input),
                  plan_input(plan, trainer->network.targets));
    plan_forward(plan, NULL);
    plan_backward(plan, NULL);
}

static void update(Trainer *trainer, ParameterGroup group) {
    store_update(&trainer->store, GROUP_BIT(group), trainer->loss_sum,
                 group == GROUP_WEIGHTS ? plan_output(trainer->learners[group].plan) : NULL,
                 trainer->threads);
}

static void learn(Trainer *trainer, ParameterGroup group) {
    trainer_differentiate(trainer, trainer->learners[group].plan, group);
    update(trainer, group);
}

static void learn_weights(void *trainer) {
    learn(trainer, GROUP_WEIGHTS);
}

static void learn_both(void *argument) {
    Trainer *trainer = argument;
    if (trainer->second_order.plan) {
        second_order_differentiate(trainer);
        update(trainer, GROUP_LOGITS);
    } else {
        learn(trainer, GROUP_LOGITS);
    }
    learn(trainer, GROUP_WEIGHTS);
}

void trainer_step(Trainer *trainer, int step) {
    const Backend *backend = trainer->backend;
    send_chance(trainer, step);
    send_step(trainer, GROUP_WEIGHTS, step);
    if (trainer->learners[GROUP_LOGITS].plan && step >= first_step_of(trainer, GROUP_LOGITS)) {
        send_step(trainer, GROUP_LOGITS, step);
        backend->repeat(backend, &trainer->whole_step, learn_both, trainer);
    } else {
        backend->repeat(backend, &trainer->weights_step, learn_weights, trainer);
    }
}

static float read_float(const Trainer *trainer, const float *address) {
    float value;
    trainer->backend->download(trainer->backend, &value, address, sizeof value);
    return value;
}

float trainer_update(Trainer *trainer, ParameterGroup group, int step) {
    send_chance(trainer, step);
    send_step(trainer, group, step);
    learn(trainer, group);
    return read_float(trainer, plan_output(trainer->learners[group].plan));
}

float trainer_loss_sum(const Trainer *trainer) {
    return read_float(trainer, trainer->loss_sum);
}

void trainer_set_loss_sum(Trainer *trainer, float sum) {
    trainer->backend->upload(trainer->backend, trainer->loss_sum, &sum, sizeof sum);
}

void trainer_free(Trainer *trainer) {
    const Backend *backend = trainer->backend;
    if (!backend)
        return;
    backend->forget(backend, trainer->weights_step);
    backend->forget(backend, trainer->whole_step);
    for (int group = 0; group < COUNT_OF(trainer->learners); group++) {
        plan_free(trainer->learners[group].plan);
        batcher_free(&trainer->learners[group].batcher);
        feeder_free(&trainer->learners[group].feeder);
    }
    plan_free(trainer->second_order.plan);
    evaluator_free(&trainer->evaluator);
    store_free(&trainer->store);
    graph_free(&trainer->network.graph);
    device_pool_free(&trainer->memory);
    backend->close(backend);
}
