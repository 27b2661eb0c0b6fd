#include "search/space/lower.h"

#include "search/space/candidates/fuse.h"

#include <stdlib.h>

// Under a budget, each resource's expected cost is measured as a share of its limit. Whatever lies
// above the share AIM is multiplied by PENALTY and added to the loss.
#define PENALTY 2.0f
#define AIM 0.95f

typedef struct {
    Graph *graph;
    Relaxation relaxation;
    bool keeps_skips; // see LOWER_PLAIN_WITH_SKIPS
    NodeId chance;    // the parameter LOWER_CHANCE, if there is noise
    Prices *prices;   // of each ensemble's candidates; NULL without a budget
    int resources;    // how many of the resources the penalty covers
    int ensembles;    // how many have been lowered so far
    // The share of each limit that the ensembles take. For those with a choice it is a node of the
    // shape [resources, 1], which depends on their logits. For the others it is constant.
    NodeId expected;
    float fixed[RESOURCE_COUNT];
    Scope *scopes;
    int scope_count;
} Lowerer;

// The nodes that are added from now on belong to a new scope.
static void begin_scope(Lowerer *lowerer, const char *name) {
    Scope scope = {.name = pool_adopt(&lowerer->graph->pool, text_format("%s", name)),
                   .first = lowerer->graph->count};
    APPEND(lowerer->scopes, lowerer->scope_count, scope);
}

const Scope *network_scope(const Network *network, NodeId id) {
    const Scope *scope = network->scopes + network->scope_count - 1;
    while (scope->first > id)
        scope--;
    return scope;
}

Phrase lower_logits_name(const char *ensemble_name) {
    return phrase_format("%s.logits", ensemble_name);
}

static float share_of(const Lowerer *lowerer, Cost cost, int resource) {
    double limit = lowerer->relaxation.budget.of[resource];
    return limit ? (float)(cost.of[resource] / limit) : 0;
}

// Adds an ensemble's expected cost, which is its candidates' prices weighted by their
// probabilities.
static void add_expected_cost(Lowerer *lowerer, const Site *site, int count, NodeId probabilities) {
    Graph *graph = lowerer->graph;
    float shares[RESOURCE_COUNT * MAX_PARTS];
    for (int resource = 0; resource < lowerer->resources; resource++)
        for (int i = 0; i < count; i++)
            shares[resource * count + i] =
                share_of(lowerer, lowerer->prices[lowerer->ensembles].of[i], resource);
    NodeId prices =
        site_fixed(site, "prices", SHAPE(lowerer->resources, count), (Initial){.values = shares});
    NodeId column = GRAPH_ADD(graph, OP_FLATTEN, NULL, probabilities);
    NodeId own = GRAPH_ADD(graph, OP_GEMM, NULL, prices, column,
                           site_fixed(site, "zero", SHAPE(1), (Initial){0}));
    lowerer->expected =
        lowerer->expected == NO_NODE ? own : GRAPH_ADD(graph, OP_ADD, NULL, lowerer->expected, own);
}

// Returns loss + PENALTY · Σ relu(share − AIM), summed over the resources.
static NodeId add_penalty(Lowerer *lowerer, NodeId loss) {
    Graph *graph = lowerer->graph;
    if (lowerer->expected == NO_NODE)
        return loss;
    Site cost = {.graph = graph, .name = "cost"};
    Shape column = SHAPE(lowerer->resources, 1);
    for (int resource = 0; resource < lowerer->resources; resource++)
        lowerer->fixed[resource] -= AIM;
    NodeId fixed = site_fixed(&cost, "fixed", column, (Initial){.values = lowerer->fixed});
    NodeId over = graph_activation(graph, ACTIVATION_RELU,
                                   GRAPH_ADD(graph, OP_ADD, NULL, lowerer->expected, fixed));
    NodeId weights =
        site_fixed(&cost, "weights", SHAPE(1, lowerer->resources), (Initial){.centre = PENALTY});
    NodeId penalty = GRAPH_ADD(graph, OP_GEMM, NULL, weights, over,
                               site_fixed(&cost, "zero", SHAPE(1), (Initial){0}));
    return GRAPH_ADD(graph, OP_ADD, NULL, loss, penalty);
}

// Mixes an ensemble's candidates by the softmax of its logits. The expected cost is taken before
// any noise is added to them.
static NodeId lower_choice(Lowerer *lowerer, const Site *site, const Ensemble *ensemble) {
    Graph *graph = lowerer->graph;
    NodeId logits =
        graph_parameter(graph, lower_logits_name(site->name).text, SHAPE(ensemble->count),
                        GROUP_LOGITS, (Initial){.spread = 1e-3f});
    NodeId probabilities = GRAPH_ADD(graph, OP_SOFTMAX, NULL, logits);
    if (lowerer->prices)
        add_expected_cost(lowerer, site, ensemble->count, probabilities);
    if (lowerer->relaxation.noise != NOISE_NONE) {
        Attributes noise = {
            .perturb = {.noise = lowerer->relaxation.noise, .salt = lowerer->ensembles}};
        NodeId perturbed = GRAPH_ADD(graph, OP_PERTURB, &noise, logits, lowerer->chance);
        probabilities = GRAPH_ADD(graph, OP_SOFTMAX, NULL, perturbed);
    }
    return fuse_ensemble(site, ensemble, probabilities);
}

static NodeId lower_step(Lowerer *lowerer, const Site *site, const Ensemble *ensemble) {
    for (int resource = 0; lowerer->prices && ensemble->count == 1 && resource < lowerer->resources;
         resource++)
        lowerer->fixed[resource] +=
            share_of(lowerer, lowerer->prices[lowerer->ensembles].of[0], resource);
    NodeId output = ensemble->count == 1 ? candidate_build(site, ensemble->candidates[0])
                                         : lower_choice(lowerer, site, ensemble);
    lowerer->ensembles++;
    return output;
}

NodeId lower_ensemble(const Site *site, const Ensemble *ensemble) {
    return lower_step(&(Lowerer){.graph = site->graph}, site, ensemble);
}

// The name of a cell's scope. An id such as c3 is kept. Any other could be a keyword or begin with
// a digit, so it follows the cell's position, as in cell3_my_id.
static Phrase cell_scope_name(const Cell *cell, int index) {
    const char *id = cell->id;
    if (id[0] == 'c' && !id[1 + strspn(id + 1, "0123456789")])
        return phrase_format("%s", id);
    Phrase name = phrase_format("cell%d_%s", index + 1, id);
    for (char *dash; (dash = strchr(name.text, '-'));)
        *dash = '_';
    return name;
}

// `values` holds the node of the scaled input, and then that of each earlier cell.
static NodeId lower_cell(Lowerer *lowerer, Site site, const Cell *cell, int index,
                         const NodeId *values) {
    Phrase scope = cell_scope_name(cell, index);
    site.channels = cell->shape.dims[0];
    site.size = shape_tail(cell->shape, 1);
    NodeId ends[2] = {0};
    for (int side = 0; side < cell_sides(cell); side++) {
        const Chain *chain = &cell->chains[side];
        NodeId source = site.x = values[chain->from - FROM_INPUT];
        begin_scope(lowerer, phrase_format("%s_%s", scope.text, side_names[side]).text);
        for (int step = 0; step < chain->count; step++) {
            Phrase name = arch_step_name(cell, side, step);
            site.name = name.text;
            site.x = lower_step(lowerer, &site, &chain->steps[step]);
        }
        if (lowerer->keeps_skips && chain->count && site.x == source)
            site.x = graph_activation(site.graph, ACTIVATION_IDENTITY, source);
        ends[side] = site.x;
    }
    if (cell->is_single)
        return ends[0];
    begin_scope(lowerer, scope.text);
    return graph_add(site.graph, cell->join == JOIN_SUM ? OP_ADD : OP_MUL, NULL, ends, 2);
}

static NodeId scaling_values(Graph *graph, const char *name, Shape shape, const float *values) {
    return graph_parameter(graph, name, shape, GROUP_STATISTICS, (Initial){.values = values});
}

// Returns (input − mean) · factor, where both parameters have one value for each channel.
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
    Site site = {
        .graph = graph, .fused = lowering == LOWER_FUSED, .rate = arch->rate, .scaling = scaling};
    Lowerer lowerer = {.graph = graph,
                       .relaxation = relaxation,
                       .keeps_skips = lowering == LOWER_PLAIN_WITH_SKIPS,
                       .expected = NO_NODE};
    // The prices are in checkpoints, and those of the first release have no row for instructions.
    lowerer.resources = RESOURCE_COUNT - !relaxation.budget.instructions;
    begin_scope(&lowerer, "input");
    network->input = graph_input(graph, "input", shape_join(SHAPE(1), arch->input));
    if (relaxation.noise != NOISE_NONE)
        lowerer.chance = graph_parameter(graph, LOWER_CHANCE, SHAPE(CHANCE_COUNT), GROUP_STATISTICS,
                                         (Initial){.centre = 1});
    if (budget_is_set(relaxation.budget))
        lowerer.prices = pool_adopt(&graph->pool, cost_prices(arch));
    network->scaled =
        scaling ? scale_input(graph, network->input, arch->input, scaling) : network->input;

    NodeId values[1 + MAX_CELLS] = {network->scaled};
    for (int i = 0; i < arch->cell_count; i++)
        values[1 + i] = lower_cell(&lowerer, site, &arch->cells[i], i, values);

    begin_scope(&lowerer, "head");
    site.x = network->features = values[arch->cell_count];
    site.name = "head";
    site.channels = arch->outputs;
    NodeId scores = network->scores = lower_step(&lowerer, &site, &arch->head);

    begin_scope(&lowerer, "output");
    network->output = arch->task->add_output(graph, scores, scaling ? &scaling->targets : NULL);
    network->targets = graph_input(graph, "targets", SHAPE(1, arch->outputs));
    network->loss = GRAPH_ADD(graph, arch->task->loss, NULL, scores, network->targets);
    network->objective = add_penalty(&lowerer, network->loss);
    network->scopes = pool_adopt(&graph->pool, lowerer.scopes);
    network->scope_count = lowerer.scope_count;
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
