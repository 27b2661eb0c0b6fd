// Rewrites a copy of the graph's nodes in place, then keeps those that the output still needs.
#include "nn/fold.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Node *nodes;
    int *uses;
    Pool pool; // the parameters' values
} Folding;

// True for a parameter that one node alone reads, and so may change.
static bool is_private(const Folding *folding, NodeId id) {
    return folding->nodes[id].op == OP_PARAMETER && folding->uses[id] == 1;
}

// NULL if only the shapes are being folded.
static float *values_of(const Folding *folding, NodeId id) {
    return (float *)folding->nodes[id].initial.values;
}

static void permute(Folding *folding, Node *parameter, const int *permutation) {
    const Shape shape = parameter->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        parameter->shape.dims[axis] = shape.dims[permutation[axis]];
    if (!parameter->initial.values)
        return;
    float *values = POOL_NEW(&folding->pool, float, shape_count(shape));
    shape_transpose(shape, permutation, parameter->initial.values, values);
    parameter->initial.values = values;
}

static void fold_transpose(Folding *folding, Node *node) {
    if (!is_private(folding, node->inputs[0]))
        return;
    Node parameter = folding->nodes[node->inputs[0]];
    permute(folding, &parameter, node->attributes.transpose.permutation);
    *node = parameter;
}

// Turns a transposed convolution into a plain one. At stride 1 the two are equal, once the channel
// axes of the weight are exchanged and its taps are reversed.
static void fold_conv_transpose(Folding *folding, Node *node) {
    if (!is_private(folding, node->inputs[1]) || node->attributes.conv.depthwise)
        return;
    Node *weight = &folding->nodes[node->inputs[1]];
    permute(folding, weight, (int[MAX_RANK]){1, 0, 2, 3, 4, 5});
    float *values = values_of(folding, node->inputs[1]);
    size_t taps = shape_count_from(weight->shape, 2), count = shape_count(weight->shape);
    for (float *filter = values; values && filter < values + count; filter += taps)
        for (size_t i = 0; i < taps / 2; i++) {
            float first = filter[i];
            filter[i] = filter[taps - 1 - i];
            filter[taps - 1 - i] = first;
        }
    node->op = OP_CONV;
    node->attributes.conv.filters[0].transposed = false;
}

// γ·(W·x + b − μ)/σ + β = (γ/σ·W)·x + (γ/σ·(b − μ) + β)
static void fold_batch_norm(Folding *folding, Node *node) {
    const Node *conv = &folding->nodes[node->inputs[0]];
    if (conv->op != OP_CONV || conv->input_count != 3 || folding->uses[node->inputs[0]] != 1)
        return;
    for (int i = 1; i < node->input_count; i++)
        if (!is_private(folding, node->inputs[i]) ||
            (i < conv->input_count && !is_private(folding, conv->inputs[i])))
            return;
    float *weight = values_of(folding, conv->inputs[1]);
    float *bias = values_of(folding, conv->inputs[2]);
    const float *scale = values_of(folding, node->inputs[1]);
    const float *shift = values_of(folding, node->inputs[2]);
    const float *mean = values_of(folding, node->inputs[3]);
    const float *variance = values_of(folding, node->inputs[4]);
    size_t per_channel = shape_count_from(folding->nodes[conv->inputs[1]].shape, 1);
    for (int c = 0; weight && c < node->shape.dims[1]; c++) {
        float factor = scale[c] / sqrtf(variance[c] + NORM_EPSILON);
        for (size_t i = 0; i < per_channel; i++)
            weight[c * per_channel + i] *= factor;
        bias[c] = factor * (bias[c] - mean[c]) + shift[c];
    }
    *node = *conv;
}

// Lets a spectrogram of (input − mean) · factor read the input itself.
static void fold_scaling(Folding *folding, Node *node) {
    const Node *scaled = &folding->nodes[node->inputs[SPECTROGRAM_X]];
    const Node *centred = &folding->nodes[scaled->inputs[0]];
    if (scaled->op != OP_MUL || centred->op != OP_SUB || centred->inputs[0] != 0 ||
        folding->nodes[scaled->inputs[1]].op != OP_PARAMETER)
        return;
    node->inputs[SPECTROGRAM_X] = 0;
    node->inputs[SPECTROGRAM_MEAN] = centred->inputs[1];
    node->inputs[SPECTROGRAM_FACTOR] = scaled->inputs[1];
    node->input_count = SPECTROGRAM_FACTOR + 1;
}

static bool load_values(Folding *folding, Node *node, const Store *store, Error *error) {
    node->initial.values = NULL;
    if (!store)
        return true;
    const Tensor *tensor = store_expect(store, node, error);
    if (tensor)
        node->initial.values = pool_adopt(&folding->pool, store_read(store, tensor, PLANE_VALUE));
    return tensor != NULL;
}

bool graph_fold(Graph *folded, const Graph *graph, NodeId output, const Store *store,
                Error *error) {
    *folded = (Graph){0};
    if (!graph_check(graph, error))
        return false;
    Folding folding = {NEW(Node, graph->count), graph_count_uses(graph, output), {0}};
    bool ok = true;
    for (NodeId id = 0; ok && id < graph->count; id++) {
        Node *node = &folding.nodes[id];
        *node = graph->nodes[id];
        if (node->op == OP_PARAMETER)
            ok = load_values(&folding, node, store, error);
        else if (node->op == OP_TRANSPOSE)
            fold_transpose(&folding, node);
        else if (node->op == OP_CONV_TRANSPOSE)
            fold_conv_transpose(&folding, node);
        else if (node->op == OP_BATCH_NORM)
            fold_batch_norm(&folding, node);
        else if (node->op == OP_SPECTROGRAM)
            fold_scaling(&folding, node);
    }
    if (ok)
        graph_copy_needed(folded, &(Graph){.nodes = folding.nodes, .count = graph->count}, output);
    free(folding.nodes);
    free(folding.uses);
    pool_free(&folding.pool);
    return ok && graph_check(folded, error);
}
