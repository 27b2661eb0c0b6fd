#include "search/space/candidates/fuse.h"

#include "base/numbers.h"

// The inputs of a mixture, gathered one part at a time.
typedef struct {
    Attributes attributes;
    NodeId inputs[MAX_INPUTS];
} Mixture;

static void add_part(Mixture *mixture, NodeId input, int share) {
    mixture->inputs[mixture->attributes.mixture.parts] = input;
    mixture->attributes.mixture.shares[mixture->attributes.mixture.parts++] = share;
}

static NodeId finish(Graph *graph, Op op, Mixture *mixture, NodeId probabilities) {
    int parts = mixture->attributes.mixture.parts;
    mixture->inputs[parts] = probabilities;
    return graph_add(graph, op, &mixture->attributes, mixture->inputs, parts + 1);
}

static NodeId mix_plainly(const Site *site, const Ensemble *ensemble, NodeId probabilities) {
    Mixture outputs = {0};
    for (int i = 0; i < ensemble->count; i++)
        add_part(&outputs, candidate_build(site, ensemble->candidates[i]), i);
    return finish(site->graph, OP_MIX, &outputs, probabilities);
}

static bool is_dense(Candidate candidate) {
    return candidate.family == FAMILY_CONV || candidate.family == FAMILY_TCONV;
}

// A separable filter merges as the dense one that equals it. That pays only if a dense candidate
// is already about as wide.
static bool merges(const Ensemble *ensemble, Candidate candidate) {
    for (int i = 0; candidate.family == FAMILY_SEP && i < ensemble->count; i++)
        if (is_dense(ensemble->candidates[i]) &&
            ensemble->candidates[i].dilation == candidate.dilation &&
            ensemble->candidates[i].size >= candidate.size)
            return true;
    return is_dense(candidate);
}

// Convolution is linear in its weights: Σ pᵢ·conv(x, Wᵢ) = conv(x, Σ pᵢ·Wᵢ).
static NodeId mix_convs(const Site *site, const Ensemble *ensemble, NodeId probabilities) {
    int merging = 0;
    for (int i = 0; i < ensemble->count; i++)
        merging += merges(ensemble, ensemble->candidates[i]);
    if (merging < 2)
        return mix_plainly(site, ensemble, probabilities);

    Graph *graph = site->graph;
    Mixture weights = {0}, biases = {0}, outputs = {0};
    Attributes attributes = {0};
    for (int i = 0; i < ensemble->count; i++) {
        Candidate candidate = ensemble->candidates[i];
        if (!merges(ensemble, candidate)) {
            add_part(&outputs, candidate_build(site, candidate), i);
            continue;
        }
        ConvParameters own = candidate_conv_parameters(site, candidate);
        if (candidate.family ==
            FAMILY_SEP) // W[tap][in][out] = depthwise[tap][in]·pointwise[in][out]
            own.weight = GRAPH_ADD(graph, OP_MUL, NULL, own.depthwise, own.weight);
        weights.attributes.mixture.filters[weights.attributes.mixture.parts] =
            candidate_filter(candidate);
        attributes.conv.filters[attributes.conv.filter_count++] = candidate_filter(candidate);
        add_part(&weights, own.weight, i);
        add_part(&biases, own.bias, i);
    }
    NodeId weight = finish(graph, OP_MIX_FILTERS, &weights, probabilities);
    NodeId bias = finish(graph, OP_MIX, &biases, probabilities);
    NodeId merged = GRAPH_ADD(graph, OP_TAP_CONV, &attributes, site->x, weight, bias);
    if (outputs.attributes.mixture.parts == 0)
        return merged;
    add_part(&outputs, merged, WHOLE_SHARE);
    return finish(graph, OP_MIX, &outputs, probabilities);
}

static NodeId mix_activations(const Site *site, const Ensemble *ensemble, NodeId probabilities) {
    Attributes attributes = {.mixture.parts = ensemble->count};
    for (int i = 0; i < ensemble->count; i++) {
        attributes.mixture.activations[i] = ensemble->candidates[i].size;
        attributes.mixture.shares[i] = i;
    }
    return GRAPH_ADD(site->graph, OP_MIX_ACTIVATIONS, &attributes, site->x, probabilities);
}

// The fused ops of pools and norms take just two candidates.
static bool is_pair(const Ensemble *ensemble, Family a, Family b) {
    return ensemble->count == 2 && ensemble_find(ensemble, (Candidate){a, 1, 1}) >= 0 &&
           ensemble_find(ensemble, (Candidate){b, 1, 1}) >= 0;
}

// The fused ops take their two candidates in a fixed order. Records where each is in the ensemble,
// and returns the index of `first`.
static int share_pair(Attributes *attributes, const Ensemble *ensemble, Family first) {
    attributes->mixture.parts = 2;
    attributes->mixture.shares[0] = ensemble->candidates[0].family != first;
    attributes->mixture.shares[1] = !attributes->mixture.shares[0];
    return attributes->mixture.shares[0];
}

static NodeId mix_pools(const Site *site, const Ensemble *ensemble, NodeId probabilities) {
    if (!is_pair(ensemble, FAMILY_MAX_POOL, FAMILY_MEAN_POOL))
        return mix_plainly(site, ensemble, probabilities);
    if (shape_equal(site->size, shape_tail(graph_shape(site->graph, site->x), 2)))
        return site->x; // both pools are the identity, and the probabilities add up to 1
    Attributes attributes = {.mixture.pool = site_pool_attributes(site, site->x, site->size).pool};
    share_pair(&attributes, ensemble, FAMILY_MAX_POOL);
    return GRAPH_ADD(site->graph, OP_MIX_POOLS, &attributes, site->x, probabilities);
}

static NodeId mix_norms(const Site *site, const Ensemble *ensemble, NodeId probabilities) {
    if (!is_pair(ensemble, FAMILY_BATCH_NORM, FAMILY_INSTANCE_NORM))
        return mix_plainly(site, ensemble, probabilities);
    Attributes attributes = {0};
    NodeId inputs[6] = {site->x, [5] = probabilities};
    int batch = share_pair(&attributes, ensemble, FAMILY_BATCH_NORM);
    candidate_norm_parameters(site, ensemble->candidates[batch], inputs + 1);
    return graph_add(site->graph, OP_MIX_NORMS, &attributes, inputs, COUNT_OF(inputs));
}

NodeId fuse_ensemble(const Site *site, const Ensemble *ensemble, NodeId probabilities) {
    static NodeId (*const fused[KIND_COUNT])(const Site *, const Ensemble *, NodeId) = {
        [KIND_CONV] = mix_convs,       [KIND_ACTIVATION] = mix_activations,
        [KIND_POOL] = mix_pools,       [KIND_NORM] = mix_norms,
        [KIND_RECURRENT] = mix_convs,  [KIND_HEAD] = mix_plainly,
        [KIND_FEATURES] = mix_plainly,
    };
    if (site->graph->failed)
        return NO_NODE;
    return (site->fused ? fused[ensemble->kind] : mix_plainly)(site, ensemble, probabilities);
}
