#include "nn/onnx/translator.h"

#include "base/numbers.h"
#include "nn/compose.h"
#include "nn/cpu/blas.h"
#include "nn/cpu/cpu.h"
#include "nn/onnx/tensor.h"
#include "nn/plan.h"

#include <inttypes.h>
#include <stdlib.h>

NodeId translator_input(const Translator *translator, int index) {
    return index < translator->input_count ? translator->inputs[index] : NO_NODE;
}

static int compare_handles(const void *a, const void *b) {
    return ((const Sequence *)a)->handle - ((const Sequence *)b)->handle;
}

const Sequence *translator_sequence(const Translator *translator, NodeId id) {
    return translator->sequence_count
               ? bsearch(&(Sequence){id}, translator->sequences, translator->sequence_count,
                         sizeof(Sequence), compare_handles)
               : NULL;
}

// Runs one node on the CPU, once its inputs have their data.
static bool run_node(Translator *translator, const Node *node, void *result, Error *error) {
    Graph graph = {0};
    NodeId inputs[MAX_INPUTS];
    for (int i = 0; i < node->input_count; i++) {
        Value value = graph_value(translator->graph, node->inputs[i]);
        value.data = (void *)translator->data[node->inputs[i]];
        inputs[i] = graph_constant(&graph, value);
    }
    PlanOptions options = {
        .output = graph_add(&graph, node->op, &node->attributes, inputs, node->input_count),
        .threads = 1};
    Store store = {.backend = cpu_variant(0)};
    Plan *plan = blas_reserve_buffers(error) ? plan_create(&graph, &store, options, error) : NULL;
    bool ok = plan != NULL;
    if (ok)
        plan_forward(plan, result);
    plan_free(plan);
    graph_free(&graph);
    return ok;
}

static void obtain_data(Translator *translator, NodeId id) {
    const Node *node = &translator->graph->nodes[id];
    Value value = graph_value(translator->graph, id);
    Error error;
    if (node->op == OP_INPUT && node->name) { // a mask has none
        int input = wiring_find(translator->wiring, node->name)->input;
        translator->translation->decides_shape[input] = true;
        translator->data[id] = translator->given[input].data;
        translator->translation->lacks_values = !translator->data[id];
    } else if (!op_info(node->op)) {
        translator->data[id] = node->data ? node->data : node->initial.values;
    } else if (value_allocate(&value, &error) &&
               run_node(translator, node, pool_adopt(&translator->pool, value.data), &error)) {
        translator->data[id] = value.data;
    } else {
        REFUSE(translator, "%s", error.message);
    }
    if (!translator->data[id])
        REFUSE(translator, "a shape depends on the values of '%.200s', which are not known yet",
               or_empty(node->name));
}

// Computes a node and whatever it depends on, each once. NULL after a failure.
static const void *data_of(Translator *translator, NodeId target) {
    const Graph *graph = translator->graph;
    while (translator->data_count < graph->count)
        APPEND(translator->data, translator->data_count, NULL);
    NodeId *stack = NULL;
    int depth = 0;
    APPEND(stack, depth, target);
    while (depth > 0 && !graph->failed) {
        NodeId id = stack[depth - 1];
        const Node *node = &graph->nodes[id];
        int ready = 0;
        while (ready < node->input_count && translator->data[node->inputs[ready]])
            ready++;
        if (ready < node->input_count) {
            APPEND(stack, depth, node->inputs[ready]);
            continue;
        }
        if (!translator->data[id])
            obtain_data(translator, id);
        depth--;
    }
    free(stack);
    return graph->failed ? NULL : translator->data[target];
}

Integers translator_list(Translator *translator, int index) {
    NodeId id = translator_input(translator, index);
    if (id == NO_NODE)
        return (Integers){0};
    Value list = graph_value(translator->graph, id);
    size_t count = shape_count(list.shape);
    if ((list.type != TYPE_INT64 && list.type != TYPE_INT32) || list.shape.rank > 1 ||
        count > VARIADIC)
        REFUSE(translator, "its input %d must be a short list of integers, not %s", index,
               value_phrase(list).text);
    const void *data = data_of(translator, id);
    if (!data)
        return (Integers){0};
    int64_t *values = POOL_NEW(&translator->pool, int64_t, count);
    for (size_t i = 0; i < count; i++)
        values[i] = element_integer(data, list.type, i);
    return (Integers){values, count};
}

Value translator_value(Translator *translator, NodeId id) {
    Value value = graph_value(translator->graph, id);
    value.data = id == NO_NODE ? NULL : (void *)data_of(translator, id);
    return value;
}

NodeId translator_scalar(Translator *translator, int index, DataType type, double fallback) {
    NodeId id = translator_input(translator, index);
    Value value = graph_value(translator->graph, id);
    if (id == NO_NODE)
        return graph_scalar(translator->graph, type, fallback);
    if (value.type != type || shape_count(value.shape) != 1)
        return REFUSE(translator, "its input %d must be a single %s, not %s", index,
                      type_names[type], value_phrase(value).text);
    return value.shape.rank ? graph_reshape(translator->graph, id, (Shape){0}) : id;
}

double translator_number(Translator *translator, NodeId id, double fallback) {
    Value value = graph_value(translator->graph, id);
    if (shape_count(value.shape) != 1)
        REFUSE(translator, "needs a single value, not %s", value_phrase(value).text);
    value = translator_value(translator, id);
    return value.data ? element_real(value.data, value.type, 0) : fallback;
}

bool translator_shape(Translator *translator, Integers sizes, Shape *shape) {
    Error error;
    if (!shape_from_sizes(shape, sizes.values, sizes.count, &error))
        REFUSE(translator, "%s", error.message);
    return !translator->graph->failed;
}

NodeId translator_expect_shape(Translator *translator, NodeId y, Shape shape) {
    Shape found = graph_shape(translator->graph, y);
    return shape_equal(found, shape)
               ? y
               : REFUSE(translator, "an input does not broadcast to %s, but stretches that to %s",
                        shape_phrase(shape).text, shape_phrase(found).text);
}

NodeId translator_constants(Translator *translator, DataType type, const void *values,
                            size_t count) {
    return graph_constant(translator->graph,
                          (Value){type, SHAPE((int)count), count ? (void *)values : ""});
}

NodeId translator_tensor(Translator *translator, const Onnx__TensorProto *tensor) {
    Value value;
    Error error;
    if (!tensor_read(tensor, &value, &error))
        return REFUSE(translator, "%s", error.message);
    NodeId id = graph_constant(translator->graph, value);
    free(value.data);
    return id;
}

NodeId translator_count(Translator *translator, int count) {
    Value list = {TYPE_INT64, SHAPE(count)};
    Error error;
    if (!value_allocate(&list, &error))
        return REFUSE(translator, "%s", error.message);
    for (int i = 0; i < count; i++)
        ((int64_t *)list.data)[i] = i;
    NodeId id = graph_constant(translator->graph, list);
    free(list.data);
    return id;
}

void translator_forbid(Translator *translator, NodeId faults, const char *message) {
    Translation *translation = translator->translation;
    Graph *graph = translator->graph;
    APPEND(translation->outputs, translation->output_count,
           graph_reduce_from(graph, REDUCE_MAX, faults, 0));
    APPEND(translation->check_messages, translation->check_count,
           pool_adopt(&graph->pool, text_format("%s: %s", graph->label, message)));
}

NodeId translator_mask(Translator *translator, Shape shape, float rate, float kept) {
    RandomMask mask = {.node = graph_input(translator->graph, NULL, shape),
                       .count = shape_count(shape),
                       .rate = rate,
                       .kept = kept};
    APPEND(translator->translation->masks, translator->translation->mask_count, mask);
    return mask.node;
}

int64_t attribute_integer(const Translator *translator, const char *name, int64_t fallback) {
    const Attribute *attribute = operation_attribute(translator->operation, name);
    return attribute ? attribute->i : fallback;
}

float attribute_real(const Translator *translator, const char *name, float fallback) {
    const Attribute *attribute = operation_attribute(translator->operation, name);
    return !attribute                               ? fallback
           : attribute->type == ATTRIBUTE_TYPE(INT) ? (float)attribute->i
                                                    : attribute->f;
}

Integers attribute_list(const Translator *translator, const char *name) {
    const Attribute *attribute = operation_attribute(translator->operation, name);
    return attribute && attribute->n_ints ? (Integers){attribute->ints, attribute->n_ints}
                                          : (Integers){0};
}

DataType attribute_type(Translator *translator, const char *name, DataType fallback) {
    int64_t code = attribute_integer(translator, name, 0);
    DataType type = fallback;
    Error error;
    if (!code || tensor_type_of((int)MIN(MAX(code, -1), INT_MAX), &type, &error))
        return type;
    REFUSE(translator, "%s", error.message);
    return fallback;
}

int attribute_choice(Translator *translator, const char *name, const char *const *choices) {
    const Attribute *attribute = operation_attribute(translator->operation, name);
    if (!attribute || !attribute->s.len)
        return 0;
    int length = attribute->s.len < 60 ? (int)attribute->s.len : 60;
    Phrase given = phrase_format("%.*s", length, (const char *)attribute->s.data);
    int choice = text_find(choices, given.text);
    if (choice < 0)
        REFUSE(translator, "the %s '%s' is not supported, only %s", name, given.text,
               phrase_of_words(choices).text);
    return choice < 0 ? 0 : choice;
}

bool translator_axis(Translator *translator, int64_t given, int rank, int *axis) {
    bool inside = given >= -rank && given < rank;
    *axis = !inside ? 0 : (int)(given < 0 ? given + rank : given);
    if (!inside)
        REFUSE(translator, "there is no axis %" PRId64 " among %d", given, rank);
    return inside;
}

bool translator_axes(Translator *translator, Integers given, int rank, bool chosen[MAX_RANK]) {
    memset(chosen, 0, MAX_RANK * sizeof(bool));
    int axis;
    for (size_t i = 0; given.values && i < given.count; i++) {
        if (!translator_axis(translator, given.values[i], rank, &axis))
            break;
        if (chosen[axis])
            REFUSE(translator, "axis %d is given twice", axis);
        chosen[axis] = true;
    }
    return !translator->graph->failed;
}

int translator_axis_list(Translator *translator, Integers given, int axes[MAX_RANK]) {
    int rank = translator->x.shape.rank, count = given.values ? (int)given.count : rank;
    if (!translator_axes(translator, given, rank, (bool[MAX_RANK]){0}))
        return 0;
    for (int i = 0; i < count; i++)
        translator_axis(translator, given.values ? given.values[i] : i, rank, &axes[i]);
    return count;
}
