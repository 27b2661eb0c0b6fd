#include "nn/graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static NodeId reject(Graph *graph, const Node *node) {
    if (node->name)
        error_prefix(&graph->error, "%s", node->name);
    else
        error_prefix(&graph->error, "%s (node %d)", op_name(node->op), graph->count);
    graph->failed = true;
    return NO_NODE;
}

// NULL if memory is short.
static const void *keep(Graph *graph, const void *data, size_t bytes) {
    void *copy = malloc(bytes ? bytes : 1);
    return copy ? memcpy(pool_adopt(&graph->pool, copy), data, bytes) : NULL;
}

static NodeId append(Graph *graph, Node node) {
    if (graph->failed)
        return NO_NODE;
    if (!shape_fits(node.shape)) {
        error_set(&graph->error, "the shape %s has a negative size or more than 2^31 values",
                  shape_phrase(node.shape).text);
        return reject(graph, &node);
    }
    if (node.name)
        node.name = pool_adopt(&graph->pool, text_format("%s", node.name));
    size_t bytes = shape_count(node.shape) * type_size(node.type);
    if ((node.data && !(node.data = keep(graph, node.data, bytes))) ||
        (node.initial.values && !(node.initial.values = keep(graph, node.initial.values, bytes)))) {
        error_set(&graph->error, "not enough memory for %zu MiB", bytes >> 20);
        return reject(graph, &node);
    }
    APPEND(graph->nodes, graph->count, node);
    return graph->count - 1;
}

// The search's ops and the Store take no empty tensors.
static NodeId append_filled(Graph *graph, Node node) {
    if (graph->failed || !shape_fits(node.shape) || shape_count(node.shape))
        return append(graph, node);
    error_set(&graph->error, "the shape %s is empty", shape_phrase(node.shape).text);
    return reject(graph, &node);
}

NodeId graph_input(Graph *graph, const char *name, Shape shape) {
    return append_filled(graph, (Node){.op = OP_INPUT, .shape = shape, .name = name});
}

NodeId graph_typed_input(Graph *graph, const char *name, DataType type, Shape shape) {
    return append(graph, (Node){.op = OP_INPUT, .shape = shape, .type = type, .name = name});
}

NodeId graph_constant(Graph *graph, Value value) {
    return append(
        graph,
        (Node){.op = OP_CONSTANT, .shape = value.shape, .type = value.type, .data = value.data});
}

NodeId graph_parameter(Graph *graph, const char *name, Shape shape, ParameterGroup group,
                       Initial initial) {
    return append_filled(
        graph,
        (Node){
            .op = OP_PARAMETER, .shape = shape, .name = name, .group = group, .initial = initial});
}

static Signature signature_of(const Graph *graph, const Node *node) {
    Signature signature = {.attributes = &node->attributes, .count = node->input_count};
    for (int i = 0; i < node->input_count; i++) {
        signature.inputs[i] = graph->nodes[node->inputs[i]].shape;
        signature.types[i] = graph->nodes[node->inputs[i]].type;
    }
    return signature;
}

NodeId graph_add(Graph *graph, Op op, const Attributes *attributes, const NodeId *inputs,
                 int input_count) {
    if (graph->failed)
        return NO_NODE;
    const OpInfo *info = op_info(op);
    Node node = {.op = op, .input_count = input_count, .name = graph->label};
    if (input_count < info->min_inputs || input_count > info->max_inputs) {
        error_set(&graph->error, "cannot take %d inputs", input_count);
        return reject(graph, &node);
    }
    if (attributes)
        node.attributes = *attributes;
    memcpy(node.inputs, inputs, input_count * sizeof(NodeId));
    Signature signature = signature_of(graph, &node);
    if (!info->infer(&signature, &node.shape, &graph->error))
        return reject(graph, &node);
    if (!info->type)
        return append_filled(graph, node);
    node.type = info->type(&signature);
    return append(graph, node);
}

NodeId graph_activation(Graph *graph, Activation activation, NodeId x) {
    Attributes attributes = {.activation = activation};
    return GRAPH_ADD(graph, OP_ACTIVATION, &attributes, x);
}

NodeId graph_copy_node(Graph *graph, const Node *node, const NodeId *ids) {
    if (!op_info(node->op))
        return append(graph, *node);
    NodeId inputs[MAX_INPUTS];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = ids[node->inputs[i]];
    return graph_add(graph, node->op, &node->attributes, inputs, node->input_count);
}

void graph_copy_needed(Graph *graph, const Graph *source, NodeId output) {
    int *uses = graph_count_uses(source, output);
    NodeId *ids = NEW(NodeId, source->count);
    for (NodeId id = 0; id <= output; id++)
        if (uses[id])
            ids[id] = graph_copy_node(graph, &source->nodes[id], ids);
    free(uses);
    free(ids);
}

NodeId graph_fail(Graph *graph, const char *format, ...) {
    if (graph->failed)
        return NO_NODE;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(graph->error.message, sizeof graph->error.message, format, arguments);
    va_end(arguments);
    if (graph->label)
        error_prefix(&graph->error, "%s", graph->label);
    graph->failed = true;
    return NO_NODE;
}

bool graph_check(const Graph *graph, Error *error) {
    if (graph->failed)
        *error = graph->error;
    return !graph->failed;
}

Shape graph_shape(const Graph *graph, NodeId id) {
    return id == NO_NODE ? (Shape){0} : graph->nodes[id].shape;
}

Value graph_value(const Graph *graph, NodeId id) {
    if (id == NO_NODE)
        return (Value){0};
    return (Value){graph->nodes[id].type, graph->nodes[id].shape, (void *)graph->nodes[id].data};
}

int *graph_count_uses(const Graph *graph, NodeId output) {
    return graph_count_uses_of(graph, &output, 1);
}

int *graph_count_uses_of(const Graph *graph, const NodeId *outputs, int count) {
    int *uses = NEW(int, graph->count);
    for (int i = 0; i < count; i++)
        uses[outputs[i]]++;
    for (NodeId id = graph->count - 1; id >= 0; id--)
        for (int i = 0; uses[id] && i < graph->nodes[id].input_count; i++)
            uses[graph->nodes[id].inputs[i]]++;
    return uses;
}

size_t graph_count_values(const Graph *graph, ParameterGroup group) {
    size_t count = 0;
    for (NodeId id = 0; id < graph->count; id++)
        if (graph->nodes[id].op == OP_PARAMETER && graph->nodes[id].group == group)
            count += shape_count(graph->nodes[id].shape);
    return count;
}

double graph_count_macs(const Graph *graph) {
    double macs = 0;
    for (NodeId id = 0; id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        const OpInfo *info = op_info(node->op);
        if (info && info->macs) {
            Signature signature = signature_of(graph, node);
            macs += info->macs(&signature, node->shape);
        }
    }
    return macs;
}

double graph_estimate_work(const Graph *graph) {
    const double macs_per_value = 15; // the cost of reading and writing one value
    double work = graph_count_macs(graph);
    for (NodeId id = 0; id < graph->count; id++)
        if (op_info(graph->nodes[id].op) && op_info(graph->nodes[id].op)->layout != WANTS_PLAIN)
            work += macs_per_value * (double)shape_count(graph->nodes[id].shape);
    return work;
}

void graph_free(Graph *graph) {
    free(graph->nodes);
    pool_free(&graph->pool);
    *graph = (Graph){0};
}
