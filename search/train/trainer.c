#include "search/train/trainer.h"

#include "base/numbers.h"
#include "search/train/rounding.h"

#include <math.h>
#include <stdlib.h>

// Threads wait for each other after every node, so each needs enough work in between.
static int useful_threads(const Graph *graph, int batch, int offered) {
    const double least_work_per_node = 10000;
    double most = graph_estimate_work(graph) * batch / graph->count / least_work_per_node;
    return clamp((int)fmin(most, batch), 1, offered);
}

float *trainer_parameter(const Trainer *trainer, const char *name) {
    const Tensor *tensor = store_find(&trainer->store, name);
    return tensor ? store_address(&trainer->store, tensor, PLANE_VALUE) : NULL;
}

static bool create_batches(Trainer *trainer, Learner *learner, const Experiment *experiment,
                           BatchOptions options, Error *error) {
    const Recipe *recipe = &trainer->recipe;
    const Arch *arch = recipe->arch;
    options.size = recipe->training->batch_size;
    options.encoding = (Encoding){.width = arch->outputs,
                                  .smoothing = (float)recipe->training->label_smoothing,
                                  .scaling = trainer->scaling->targets};
    options.scaling = trainer->scaling;
    options.balances = experiment->settings.class_weights == CLASS_WEIGHTS_BALANCED;
    Rng rng = rng_fork(recipe->rng, "batches", learner == &trainer->logits);
    learner->batcher = batcher_create(arch->task, options, rng);
    bool ok = feeder_create(&learner->feeder, trainer->backend, options.size, arch->input,
                            arch->outputs, trainer_parameter(trainer, LOWER_INPUT_MEAN), error);
    learner->feeder.mirrors = trainer->mirrors;
    return ok;
}

static bool allocate_second_order(Trainer *trainer, Error *error) {
    SecondOrder *own = &trainer->second_order;
    const StoredGroup *groups = trainer->store.groups;
    DevicePool *memory = &trainer->memory;
    own->weights =
        device_pool_allocate(memory, groups[GROUP_WEIGHTS].length * sizeof(float), error);
    own->gradient =
        device_pool_allocate(memory, groups[GROUP_LOGITS].length * sizeof(float), error);
    own->factors = device_pool_allocate(memory, SECOND_ORDER_FACTORS * sizeof(float), error);
    return own->weights && own->gradient && own->factors;
}

// The plans never run at once, so they share their memory.
static bool create_plans(Trainer *trainer, Method method, Error *error) {
    Network *network = &trainer->network;
    GroupSet weights = trainer->weights.groups, logits = trainer->logits.groups;
    Mode mode = trainer->recipe.freezes_norms ? MODE_EVALUATE : MODE_TRAIN;
    PlanOptions options[] = {
        {.output = network->loss, .mode = mode, .differentiate = weights},
        {.output = network->objective, .mode = MODE_TRAIN_UNTRACKED, .differentiate = logits},
        {.output = network->objective,
         .mode = MODE_TRAIN_UNTRACKED,
         .differentiate = weights | logits}};
    for (int i = 0; i < COUNT_OF(options); i++) {
        options[i].batch = trainer->recipe.training->batch_size;
        options[i].threads = trainer->threads;
    }
    int count = !trainer->store.groups[GROUP_LOGITS].length ? 1 : method == METHOD_DARTS2 ? 3 : 2;
    bool rounds = count == 1 && trainer->recipe.arch->precision == PRECISION_INT8 &&
                  trainer->recipe.keeps_weights && !trainer->recipe.is_teacher;
    if (rounds) {
        options[count++] = options[0];
        options[1].output = rounding_add(&network->graph, network->loss);
    }
    Plan *plans[COUNT_OF(options)] = {0};
    bool ok = plan_create_group(plans, options, count, &network->graph, &trainer->store, error);
    trainer->weights.plan = plans[0];
    *(rounds ? &trainer->other_plan : &trainer->logits.plan) = plans[1];
    trainer->second_order.plan = plans[2];
    return ok;
}

// The plans are freed together, so the plain one stays.
void trainer_begin_rounding(Trainer *trainer) {
    if (!trainer->other_plan || trainer->rounds)
        return;
    trainer->backend->forget(trainer->backend, trainer->weights_step);
    trainer->weights_step = NULL;
    Plan *plain = trainer->weights.plan;
    trainer->weights.plan = trainer->other_plan;
    trainer->other_plan = plain;
    trainer->rounds = true;
}

static bool create_learners(Trainer *trainer, const Experiment *experiment, Error *error) {
    const Recipe *recipe = &trainer->recipe;
    const Split *valid = &experiment->folds.items[0].valid;
    BatchOptions for_weights = {
        .splits = {&trainer->fold->train, recipe->includes_valid || recipe->fold ? valid : NULL},
        .most = recipe->cases,
        .augment = recipe->augment,
        .mixes = recipe->mixes,
        .withheld = recipe->teacher_count ? TEACHER_SHARE : 0};
    BatchOptions for_logits = {.splits = {valid}};
    return create_batches(trainer, &trainer->weights, experiment, for_weights, error) &&
           teachers_open(&trainer->teachers, experiment, recipe, &trainer->weights.feeder,
                         trainer->offered_threads, error) &&
           (!trainer->logits.plan ||
            create_batches(trainer, &trainer->logits, experiment, for_logits, error)) &&
           (!trainer->second_order.plan || allocate_second_order(trainer, error));
}

static Relaxation relaxation_of(const Settings *settings, const Arch *arch) {
    Noise noise = settings->method == METHOD_GUMBEL      ? NOISE_GUMBEL
                  : settings->method == METHOD_DIRICHLET ? NOISE_DIRICHLET
                                                         : NOISE_NONE;
    // A lean graph meets its budget later, by shrinking.
    Budget budget = settings->space.is_lean ? (Budget){0} : settings->space.budget;
    return arch_has_choices(arch) ? (Relaxation){noise, budget} : (Relaxation){0};
}

// Lowers the recipe's Arch to a graph. Damping shrinks the deviation by which the outputs are
// scaled. The loss is taken before that scaling, so damping does not change what the network
// learns.
static bool lower_recipe(Network *network, const Recipe *recipe, const Experiment *experiment,
                         Error *error) {
    Scaling scaling = experiment->partition.scaling;
    float *damped = NEW(float, recipe->arch->outputs);
    for (int k = 0; recipe->damping > 0 && k < recipe->arch->outputs; k++)
        damped[k] = (1 - recipe->damping) * scaling.targets.deviation[k];
    if (recipe->damping > 0)
        scaling.targets.deviation = damped;
    bool ok = lower_relaxed(network, recipe->arch, &scaling,
                            relaxation_of(&experiment->settings, recipe->arch), error);
    free(damped);
    return ok;
}

// Chooses the batch size for validation. A GPU gets larger batches, since the host waits for it
// after each one.
static int validation_batch(const Trainer *trainer) {
    enum { MAX_CASES = 256, MAX_VALUES = 1 << 17 }; // these keep its memory small
    const Recipe *recipe = &trainer->recipe;
    int count = trainer->fold->scored.count, batch = recipe->training->batch_size;
    if (trainer->backend->is_host)
        return evaluator_cached_batch(&trainer->network.graph, MIN(batch, count));
    int most = MAX(batch, MIN(MAX_CASES, (int)(MAX_VALUES / shape_count(recipe->arch->input))));
    return divide_up(count, divide_up(count, most));
}

// A small student is short of capacity and not of cases, so it learns faster and forgets no faster.
static Optimizer optimizer_for(const Recipe *recipe, const Graph *graph) {
    const double most = 3;
    Optimizer optimizer = recipe->training->weights;
    if (recipe->teacher_count && optimizer.kind == OPTIMIZER_MUON) {
        double smallness = USUAL_PARAMS / (double)graph_count_values(graph, GROUP_WEIGHTS);
        double factor = fmin(fmax(sqrt(smallness), 1), most);
        optimizer.rate *= factor;
        optimizer.weight_decay /= factor;
    }
    return optimizer;
}

// Creates all that depends on the recipe's Arch.
static bool build_network(Trainer *trainer, const Experiment *experiment, Error *error) {
    const Recipe *recipe = &trainer->recipe;
    Network *network = &trainer->network;
    if (!lower_recipe(network, recipe, experiment, error) ||
        !store_create(&trainer->store, &network->graph, trainer->backend, recipe->rng, error))
        return false;
    trainer->store.groups[GROUP_WEIGHTS].optimizer = optimizer_for(recipe, &network->graph);
    trainer->store.groups[GROUP_LOGITS].optimizer = experiment->settings.logits;
    trainer->threads =
        useful_threads(&network->graph, recipe->training->batch_size, trainer->offered_threads);
    bool ok = create_plans(trainer, experiment->settings.method, error) &&
              evaluator_create(&trainer->evaluator, &network->graph, network->output,
                               &trainer->store, validation_batch(trainer), trainer->threads, error);
    trainer->evaluator.feeder.mirrors = trainer->mirrors;
    return ok;
}

// Releases what build_network made, except for the store.
static void free_network(Trainer *trainer) {
    const Backend *backend = trainer->backend;
    backend->forget(backend, trainer->weights_step);
    backend->forget(backend, trainer->whole_step);
    plan_free(trainer->weights.plan);
    plan_free(trainer->other_plan);
    plan_free(trainer->logits.plan);
    plan_free(trainer->second_order.plan);
    evaluator_free(&trainer->evaluator);
    graph_free(&trainer->network.graph);
    trainer->weights_step = trainer->whole_step = NULL;
    trainer->weights.plan = trainer->logits.plan = trainer->second_order.plan = NULL;
    trainer->other_plan = NULL;
    trainer->rounds = false;
    trainer->evaluator = (Evaluator){0};
}

bool trainer_create(Trainer *trainer, const Experiment *experiment, const Recipe *recipe,
                    const Device *device, int threads, Error *error) {
    *trainer = (Trainer){.recipe = *recipe,
                         .fold = &experiment->folds.items[recipe->fold],
                         .scaling = &experiment->partition.scaling,
                         .offered_threads = device->backend->is_host ? threads : 1,
                         .mirrors = device->mirrors,
                         .weights.groups = GROUP_BIT(GROUP_WEIGHTS),
                         .logits.groups = GROUP_BIT(GROUP_LOGITS),
                         .warmup = experiment->settings.warmup,
                         .steps = recipe->steps};
    trainer->backend = trainer->memory.backend = device->backend->fork(device->backend, error);
    if (!trainer->backend)
        return false;
    trainer->tally = tally_create(recipe->arch->task, recipe->arch->outputs);
    trainer->loss_sum = device_pool_allocate(&trainer->memory, sizeof(float), error);
    return trainer->loss_sum && build_network(trainer, experiment, error) &&
           create_learners(trainer, experiment, error);
}

bool trainer_shrink(Trainer *trainer, const Experiment *experiment, const Pruned *pruned,
                    const Arch *arch, Error *error) {
    free_network(trainer);
    Store larger = trainer->store;
    trainer->store = (Store){0};
    trainer->recipe.arch = arch;
    bool ok = build_network(trainer, experiment, error);
    if (ok) {
        pruned_carry(pruned, &larger, &trainer->store);
        trainer->weights.feeder.feed.means = trainer_parameter(trainer, LOWER_INPUT_MEAN);
    }
    store_free(&larger);
    return ok;
}

void trainer_send_cases(Trainer *trainer, Learner *learner, int step) {
    batcher_load(&learner->batcher, step, &learner->feeder);
    feeder_send(&learner->feeder);
    if (learner == &trainer->weights)
        teachers_mark(&trainer->teachers, step);
}

void trainer_differentiate(Trainer *trainer, Plan *plan, const Learner *batch) {
    feeder_gather(&batch->feeder, plan_input(plan, trainer->network.input),
                  plan_input(plan, trainer->network.targets));
    plan_forward(plan, NULL);
    plan_backward(plan, NULL);
}

Score trainer_validate(Trainer *trainer) {
    return evaluator_score(&trainer->evaluator, &trainer->fold->scored, &trainer->tally);
}

float trainer_loss_sum(const Trainer *trainer) {
    float sum;
    trainer->backend->download(trainer->backend, &sum, trainer->loss_sum, sizeof sum);
    return sum;
}

void trainer_set_loss_sum(Trainer *trainer, float sum) {
    trainer->backend->upload(trainer->backend, trainer->loss_sum, &sum, sizeof sum);
}

static void free_learner(Learner *learner) {
    batcher_free(&learner->batcher);
    feeder_free(&learner->feeder);
}

void trainer_free(Trainer *trainer) {
    const Backend *backend = trainer->backend;
    if (!backend)
        return;
    free_network(trainer);
    teachers_free(&trainer->teachers);
    free_learner(&trainer->weights);
    free_learner(&trainer->logits);
    tally_free(&trainer->tally);
    store_free(&trainer->store);
    device_pool_free(&trainer->memory);
    backend->close(backend);
}
