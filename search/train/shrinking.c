#include "search/train/shrinking.h"

#include "base/numbers.h"
#include "search/shrink/coarsen.h"
#include "search/shrink/scale.h"
#include "search/shrink/shrink.h"

#include <math.h>

// The stages lie evenly between these shares of the steps. That is around the peak of the learning
// rate, when a network recovers fastest.
#define FIRST_STAGE_AT 0.1
#define LAST_STAGE_AT 0.55

enum { STAGES = 12, MEASURED_BATCHES = 16, TRIED_BATCHES = 6 };
enum { STEPS_FOR_A_STAGE = 100 }; // a short job takes several stages at once

static int stages_at_once(const Job *job) {
    return divide_up(STAGES, clamp(job->steps / STEPS_FOR_A_STAGE, 1, STAGES));
}

int shrinking_stages_due(const Job *job) {
    double progress =
        ((double)job->step / job->steps - FIRST_STAGE_AT) / (LAST_STAGE_AT - FIRST_STAGE_AT);
    if (!job->recipe.shrinks || progress < 0)
        return 0;
    int stages = MIN(1 + (int)(progress * (STAGES - 1)), STAGES);
    int waiting = stages % stages_at_once(job); // for the rest of their group
    return stages == STAGES ? STAGES : stages - waiting;
}

int shrinking_fewest_steps(const Job *job) {
    bool has_cuts_left = job->recipe.shrinks && job->cuts < STAGES;
    return has_cuts_left ? MIN((int)(job->step / LAST_STAGE_AT), job->recipe.steps) : 0;
}

static void differentiate(void *argument) {
    Trainer *trainer = argument;
    trainer_differentiate(trainer, trainer->weights.plan, &trainer->weights);
}

// The batches are those of the next steps. No state outlasts the stage, so a job resumes exactly.
static void measure(Gates *gates, Trainer *trainer, int step) {
    const Backend *backend = trainer->backend;
    Recording *recording = NULL;
    for (int batch = 0; batch < MEASURED_BATCHES; batch++) {
        trainer_send_cases(trainer, &trainer->weights, step + batch);
        backend->repeat(backend, &recording, differentiate, trainer);
        gates_observe(gates, &trainer->store);
    }
    backend->forget(backend, recording);
}

// One stage's work on one network.
typedef struct {
    Trainer *trainer;
    const Job *job;
    const Ensemble *offered;
    Cost cost;
    double loss; // on the batches that try_cut uses
} Stage;

// Gives the loss of a smaller network with the trainer's weights, before any training.
static bool try_cut(const Stage *stage, const Pruned *pruned, double *loss, Error *error) {
    Trainer *trainer = stage->trainer;
    const Feeder *feeder = &trainer->weights.feeder;
    Network network;
    Store store = {0};
    Plan *plan = NULL;
    if (lower(&network, &pruned->arch, trainer->scaling, LOWER_FUSED, error) &&
        store_create(&store, &network.graph, trainer->backend, rng_seed(0), error)) {
        pruned_carry(pruned, &trainer->store, &store);
        PlanOptions options = {.output = network.loss,
                               .batch = feeder->feed.count,
                               .mode = MODE_TRAIN_UNTRACKED,
                               .threads = trainer->threads};
        plan = plan_create(&network.graph, &store, options, error);
    }
    *loss = 0;
    for (int batch = 0; plan && batch < TRIED_BATCHES; batch++) {
        float own;
        trainer_send_cases(trainer, &trainer->weights, stage->job->step + batch);
        feeder_gather(feeder, plan_input(plan, network.input), plan_input(plan, network.targets));
        plan_forward(plan, &own);
        *loss += own;
    }
    bool ok = plan != NULL;
    plan_free(plan);
    store_free(&store);
    graph_free(&network.graph);
    return ok;
}

// Gives the loss that a cut adds for each step that it brings the network nearer to its budget.
// That is infinite if it saves nothing, or so much that it leaves less than `least_usage`.
static bool judge(const Stage *stage, const Pruned *pruned, double least_usage, double *harm,
                  Error *error) {
    Budget budget = stage->job->recipe.budget;
    Cost cost;
    double loss;
    *harm = INFINITY;
    if (!cost_of_arch(&pruned->arch, &cost, error))
        return false;
    double gain = shrink_overshoot(stage->cost, budget) - shrink_overshoot(cost, budget);
    if (gain <= 0 || shrink_usage(cost, budget) < least_usage)
        return true;
    if (!try_cut(stage, pruned, &loss, error))
        return false;
    *harm = (loss - stage->loss) / gain;
    return true;
}

// Pooling more is too large a change for a gradient to judge, so it is tried, at each cell in turn.
// Sets `best` to the cell at which it does least harm, if that is less than the gates' cut does.
static bool try_pooling(Stage *stage, const Pruned *cut, int *best, Error *error) {
    const Arch *arch = job_arch(stage->job);
    Pruned whole = pruned_create(arch, stage->offered);
    double least;
    bool ok = try_cut(stage, &whole, &stage->loss, error) && judge(stage, cut, 0, &least, error);
    pruned_free(&whole);
    for (int cell = arch_first_sized_cell(arch); ok && cell < arch->cell_count; cell++) {
        Pruned pooled = pruned_create(arch, stage->offered);
        double harm = INFINITY;
        if (coarsen(&pooled.arch, cell, stage->offered) &&
            scale_can_fit(&pooled.arch, stage->job->recipe.budget))
            ok = judge(stage, &pooled, FULL_USAGE, &harm, error);
        if (ok && harm < least) {
            least = harm;
            *best = cell;
        }
        pruned_free(&pooled);
    }
    return ok;
}

bool shrinking_choose(Pruned *pruned, Cut *cut, Trainer *trainer, const Job *job,
                      const Experiment *experiment, Error *error) {
    Stage stage = {.trainer = trainer, .job = job, .offered = experiment->settings.space.ensembles};
    *pruned = pruned_create(job_arch(job), stage.offered);
    *cut = CUT_NONE;
    Cost first;
    if (!cost_of_arch(job->recipe.arch, &first, error) ||
        !cost_of_arch(&pruned->arch, &stage.cost, error))
        return false;
    Budget budget = job->recipe.budget;
    Budget waypoint = shrink_waypoint(first, budget, (double)shrinking_stages_due(job) / STAGES);
    if (budget_excess(waypoint, stage.cost) < 0)
        return true;
    *cut = CUT_GATES;
    Gates gates = gates_of(pruned, &trainer->store);
    measure(&gates, trainer, job->step);
    bool ok = shrink_to(pruned, &gates, budget, waypoint, error);
    gates_free(&gates);

    // Pooling saves weights too, by its shorter filters, but far too few to be worth it.
    int cell = -1;
    if (ok &&
        budget_excess(
            (Budget){.macs = budget.macs, .instructions = budget.instructions, .ram = budget.ram},
            stage.cost) >= 0)
        ok = try_pooling(&stage, pruned, &cell, error);
    if (cell >= 0) {
        pruned_free(pruned);
        *pruned = pruned_create(job_arch(job), stage.offered);
        coarsen(&pruned->arch, cell, stage.offered);
        *cut = CUT_POOLING;
    }
    return ok && trainer->backend->check(trainer->backend, error);
}
