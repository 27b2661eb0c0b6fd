#include "search/space/lower.h"

#include "search/space/fuse.h"

#include <stdlib.h>

// The cost term is PENALTY times the shares by which the expected cost passes AIM of each limit.
#define PENALTY 2.0f
#define AIM 0.95f

typedef struct {
    Graph *graph;
    Relaxation relaxation;
    NodeId chance;
    Prices *prices;  // NULL without a budget
    int ensembles;   // so far
    NodeId expected; // the share of each limit [resources, 1] that those with a choice take
    float fixed[RESOURCE_COUNT]; // and the others
} Lowerer;

Phrase lower_logits_name(const char *ensemble_name) {
    return phrase_format("%s.logits", ensemble_name);
}

static NodeId fixed_values(Graph *graph, const char *owner, const char *field, Shape shape,
                           Initial initial) {
    return graph_parameter(graph, phrase_format("%s.%s", owner, field).text, shape,
                           GROUP_STATISTICS, initial);
}

static float share_of(const Lowerer *lowerer, Cost cost, int resource) {
    double limit = lowerer->relaxation.budget.of[resource];
    return limit ? (float)(cost.of[resource] / limit) : 0;
}

static void add_expected_cost(Lowerer *lowerer, const char *name, int count, NodeId probabilities) {
    Graph *graph = lowerer->graph;
    float shares[RESOURCE_COUNT * MAX_PARTS];
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        for (int i = 0; i < count; i++)
            shares[resource * count + i] =
                share_of(lowerer, lowerer->prices[lowerer->ensembles].of[i], resource);
    NodeId prices = fixed_values(graph, name, "prices", SHAPE(RESOURCE_COUNT, count),
                                 (Initial){.values = shares});
    NodeId column = GRAPH_ADD(graph, OP_FLATTEN, NULL, probabilities);
    NodeId own = GRAPH_ADD(graph, OP_GEMM, NULL, prices, column,
                           fixed_values(graph, name, "zero", SHAPE(1), (Initial){0}));
    lowerer->expected =
        lowerer->expected == NO_NODE ? own : GRAPH_ADD(graph, OP_ADD, NULL, lowerer->expected, own);
}

static NodeId add_penalty(Lowerer *lowerer, NodeId loss) {
    Graph *graph = lowerer->graph;
    if (lowerer->expected == NO_NODE)
        return loss;
    Shape column = SHAPE(RESOURCE_COUNT, 1);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        lowerer->fixed[resource] -= AIM;
    NodeId fixed =
        fixed_values(graph, "cost", "fixed", column, (Initial){.values = lowerer->fixed});
    NodeId over = graph_activation(graph, ACTIVATION_RELU,
                                   GRAPH_ADD(graph, OP_ADD, NULL, lowerer->expected, fixed));
    NodeId weights =
        fixed_values(graph, "cost", "weights", SHAPE(1, RESOURCE_COUNT), (Initial){PENALTY});
    NodeId penalty = GRAPH_ADD(graph, OP_GEMM, NULL, weights, over,
                               fixed_values(graph, "cost", "zero", SHAPE(1), (Initial){0}));
    return GRAPH_ADD(graph, OP_ADD, NULL, loss, penalty);
}

static NodeId lower_choice(Lowerer *lowerer, const Site *site, const Ensemble *ensemble) {
    Graph *graph = lowerer->graph;
    NodeId logits =
        graph_parameter(graph, lower_logits_name(site->name).text, SHAPE(ensemble->count),
                        GROUP_LOGITS, (Initial){.spread = 1e-3f});
    NodeId probabilities = GRAPH_ADD(graph, OP_SOFTMAX, NULL, logits);
    if (lowerer->prices)
        add_expected_cost(lowerer, site->name, ensemble->count, probabilities);
    if (lowerer->relaxation.noise != NOISE_NONE) {
        Attributes noise = {
            .perturb = {.noise = lowerer->relaxation.noise, .salt = lowerer->ensembles}};
        NodeId perturbed = GRAPH_ADD(graph, OP_PERTURB, &noise, logits, lowerer->chance);
        probabilities = GRAPH_ADD(graph, OP_SOFTMAX, NULL, perturbed);
    }
    return fuse_ensemble(site, ensemble, probabilities);
}

static NodeId lower_step(Lowerer *lowerer, const Site *site, const Ensemble *ensemble) {
    for (int resource = 0; lowerer->prices && ensemble->count == 1 && resource < RESOURCE_COUNT;
         resource++)
        lowerer->fixed[resource] +=
            share_of(lowerer, lowerer->prices[lowerer->ensembles].of[0], resource);
    NodeId output = ensemble->count == 1 ? candidate_build(site, ensemble->candidates[0])
                                         : lower_choice(lowerer, site, ensemble);
    lowerer->ensembles++;
    return output;
}

NodeId lower_ensemble(const Site *site, const Ensemble *ensemble) {
    return lower_step(&(Lowerer){site->graph}, site, ensemble);
}

// `values` holds the input's node, and then each earlier cell's.
static NodeId lower_cell(Lowerer *lowerer, Site site, const Cell *cell, const NodeId *values) {
    site.channels = cell->shape.dims[0];
    site.size = shape_tail(cell->shape, 1);
    NodeId ends[2];
    for (int side = 0; side < 2; side++) {
        const Chain *chain = &cell->chains[side];
        site.x = values[chain->from - FROM_INPUT];
        for (int step = 0; step < chain->count; step++) {
            Phrase name = arch_step_name(cell, side, step);
            site.name = name.text;
            site.x = lower_step(lowerer, &site, &chain->steps[step]);
        }
        ends[side] = site.x;
    }
    return graph_add(site.graph, cell->join == JOIN_SUM ? OP_ADD : OP_MUL, NULL, ends, 2);
}

static NodeId scaling_values(Graph *graph, const char *name, Shape shape, const float *values) {
    return graph_parameter(graph, name, shape, GROUP_STATISTICS, (Initial){.values = values});
}

static NodeId scale_input(Graph *graph, NodeId input, Shape shape, const Scaling *scaling) {
    for (int axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = 1;
    NodeId mean = scaling_values(graph, LOWER_INPUT_MEAN, shape, scaling->mean);
    NodeId factor = scaling_values(graph, LOWER_INPUT_FACTOR, shape, scaling->factor);
    NodeId centred = GRAPH_ADD(graph, OP_SUB, NULL, input, mean);
    return GRAPH_ADD(graph, OP_MUL, NULL, centred, factor);
}

static bool lower_with(Network *network, const Arch *arch, const Scaling *scaling,
                       Lowering lowering, Relaxation relaxation, Error *error) {
    *network = (Network){0};
    Graph *graph = &network->graph;
    Site site = {.graph = graph, .fused = lowering == LOWER_FUSED};
    network->input = graph_input(graph, "input", shape_join(SHAPE(1), arch->input));
    Lowerer lowerer = {graph, relaxation, .expected = NO_NODE};
    if (relaxation.noise != NOISE_NONE)
        lowerer.chance = graph_parameter(graph, LOWER_CHANCE, SHAPE(CHANCE_COUNT), GROUP_STATISTICS,
                                         (Initial){1});
    if (budget_is_set(relaxation.budget))
        lowerer.prices = pool_adopt(&graph->pool, cost_prices(arch));
    NodeId values[1 + MAX_CELLS] = {
        scaling ? scale_input(graph, network->input, arch->input, scaling) : network->input};
    for (int i = 0; i < arch->cell_count; i++)
        values[1 + i] = lower_cell(&lowerer, site, &arch->cells[i], values);

    site.x = network->features = values[arch->cell_count];
    site.name = "head";
    site.channels = arch->outputs;
    NodeId scores = lower_step(&lowerer, &site, &arch->head);
    network->output = arch->task->add_output(graph, scores, scaling ? &scaling->targets : NULL);
    network->targets = graph_input(graph, "targets", SHAPE(1, arch->outputs));
    network->loss = GRAPH_ADD(graph, arch->task->loss, NULL, scores, network->targets);
    network->objective = add_penalty(&lowerer, network->loss);
    return graph_check(graph, error);
}

bool lower(Network *network, const Arch *arch, const Scaling *scaling, Lowering lowering,
           Error *error) {
    return lower_with(network, arch, scaling, lowering, (Relaxation){0}, error);
}

bool lower_relaxed(Network *network, const Arch *arch, const Scaling *scaling,
                   Relaxation relaxation, Error *error) {
    return lower_with(network, arch, scaling, LOWER_FUSED, relaxation, error);
}
