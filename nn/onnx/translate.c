#include "nn/onnx/translate.h"

#include "base/numbers.h"
#include "nn/compose.h"
#include "nn/onnx/operators.h"
#include "nn/onnx/tensor.h"

#include <stdlib.h>

// A tensor gets its node when something first reads it.
static NodeId node_of(Translator *translator, const Symbol *symbol) {
    NodeId *id = &translator->translation->nodes[symbol - translator->wiring->symbols];
    Value value;
    Error error;
    if (*id != NO_NODE || !symbol->tensor)
        return *id;
    if (symbol->role == ROLE_CONSTANT)
        return *id = translator_tensor(translator, symbol->tensor);
    if (!tensor_read(symbol->tensor, &value, &error))
        return REFUSE(translator, "%s", error.message);
    *id = graph_parameter(translator->graph, symbol->name, value.shape, symbol->role,
                          (Initial){.values = value.data});
    free(value.data);
    return *id;
}

// A subgraph's names hide those outside it.
static NodeId look_up(Translator *translator, const char *name) {
    for (int i = translator->local_count - 1; i >= 0; i--)
        if (text_equal(translator->locals[i].name, name))
            return translator->locals[i].id;
    const Symbol *symbol = wiring_find(translator->wiring, name);
    NodeId id = symbol ? node_of(translator, symbol) : NO_NODE;
    return id != NO_NODE ? id : REFUSE(translator, "nothing before it yields '%.200s'", name);
}

static void name_local(Translator *translator, const char *name, NodeId id) {
    APPEND(translator->locals, translator->local_count, ((Local){or_empty(name), id}));
}

// The input that newer opsets have in place of an attribute. A real number takes x's type.
static NodeId input_from_attribute(Translator *translator, const char *name) {
    const Attribute *given = operation_attribute(translator->operation, name);
    if (given && given->type == ATTRIBUTE_TYPE(FLOAT))
        return graph_scalar(translator->graph, translator->x.type, given->f);
    if (given && given->type == ATTRIBUTE_TYPE(INT))
        return translator_constants(translator, TYPE_INT64, &given->i, 1);
    if (given && given->n_floats)
        return translator_constants(translator, TYPE_FLOAT32, given->floats, given->n_floats);
    return given && given->n_ints
               ? translator_constants(translator, TYPE_INT64, given->ints, given->n_ints)
               : NO_NODE;
}

static void find_inputs(Translator *translator) {
    const Operation *operation = translator->operation;
    const Operator *schema = translator->schema;
    for (size_t i = 0; i < operation->n_input; i++) {
        NodeId id = operation->input[i][0] ? look_up(translator, operation->input[i]) : NO_NODE;
        APPEND(translator->inputs, translator->input_count, id);
    }
    translator->x = graph_value(translator->graph, translator_input(translator, 0));
    for (int i = 0; i < COUNT_OF(schema->former_attributes); i++)
        if (schema->former_attributes[i] && translator->wiring->opset < schema->inputs_since) {
            NodeId id = input_from_attribute(translator, schema->former_attributes[i]);
            APPEND(translator->inputs, translator->input_count, id);
        }
}

static void check_types(Translator *translator) {
    DataType first = translator->x.type;
    for (int i = translator->schema->sequence_inputs; i < translator->input_count; i++)
        if (translator_sequence(translator, translator->inputs[i]))
            REFUSE(translator, "its input %d must be a tensor, not a sequence", i);
    if (translator->input_count && !(translator->schema->types & TYPE_BIT(first)))
        REFUSE(translator, "the type %s is not supported for its first input", type_names[first]);
    for (int i = 1; i < translator->input_count && i < translator->schema->same_type_inputs; i++) {
        DataType type = graph_value(translator->graph, translator->inputs[i]).type;
        if (translator->inputs[i] != NO_NODE && type != first)
            REFUSE(translator, "its inputs differ in type: %s and %s", type_names[first],
                   type_names[type]);
    }
}

static void make_present(Translator *translator, const Translator *source) {
    translator->operation = source->operation;
    translator->schema = source->schema;
    translator->inputs = source->inputs;
    translator->outputs = source->outputs;
    translator->input_count = source->input_count;
    translator->output_count = source->output_count;
    translator->x = source->x;
}

// Gives a node for each of its outputs; release the list with free(). An operation may be within
// another, so this puts the translator's present operation back as it was.
static NodeId *apply_rule(Translator *translator, const Operation *operation) {
    const Translator outer = *translator;
    const char *outer_label = translator->graph->label;
    Phrase label = operation_phrase(operation);
    NodeId *outputs = NEW(NodeId, operation->n_output);
    translator->graph->label = label.text;
    make_present(translator,
                 &(Translator){.operation = operation,
                               .schema = operator_of(translator->wiring->extensions, operation),
                               .outputs = outputs,
                               .output_count = (int)operation->n_output});
    find_inputs(translator);
    check_types(translator);
    if (!translator->graph->failed)
        outputs[0] = translator->schema->rule(translator);
    free(translator->inputs);
    make_present(translator, &outer);
    translator->graph->label = outer_label;
    translator->local_count = outer.local_count;
    return outputs;
}

void translate_subgraph_tensors(Translator *translator, const Subgraph *graph) {
    for (size_t i = 0; i < graph->n_initializer; i++)
        name_local(translator, graph->initializer[i]->name,
                   translator_tensor(translator, graph->initializer[i]));
}

void translate_subgraph(Translator *translator, const Subgraph *graph, const NodeId *inputs,
                        NodeId *outputs) {
    int outer_locals = translator->local_count;
    for (size_t i = 0; i < graph->n_input; i++)
        name_local(translator, graph->input[i]->name, inputs[i]);
    for (size_t i = 0; i < graph->n_node && !translator->graph->failed; i++) {
        NodeId *results = apply_rule(translator, graph->node[i]);
        for (size_t k = 0; k < graph->node[i]->n_output; k++)
            name_local(translator, graph->node[i]->output[k], results[k]);
        free(results);
    }
    for (size_t i = 0; i < graph->n_output; i++)
        outputs[i] = look_up(translator, or_empty(graph->output[i]->name));
    translator->local_count = outer_locals;
}

static void translate_operation(Translator *translator, const Operation *operation) {
    const Wiring *wiring = translator->wiring;
    // The store is made from one translation, so it needs the parameters of both branches of an If.
    Reads reads = operation_reads(operation, &translator->pool);
    for (size_t i = operation->n_input; i < reads.count; i++)
        if (reads.names[i][0])
            look_up(translator, reads.names[i]);
    NodeId *results = apply_rule(translator, operation);
    for (size_t i = 0; i < operation->n_output; i++) {
        const Symbol *symbol = wiring_find(wiring, operation->output[i]);
        if (symbol)
            translator->translation->nodes[symbol - wiring->symbols] = results[i];
    }
    free(results);
}

// A Plan wants distinct outputs, and an output that is a leaf has no gradient of its own.
static void collect_outputs(Translator *translator) {
    const Wiring *wiring = translator->wiring;
    Graph *graph = translator->graph;
    NodeId *outputs = translator->translation->outputs;
    for (int i = 0; i < wiring->output_count; i++)
        outputs[i] = node_of(translator, &wiring->symbols[wiring->outputs[i].symbol]);
    bool *taken = NEW(bool, graph->count);
    for (int i = 0; i < wiring->output_count && !graph->failed; i++) {
        NodeId id = outputs[i];
        Value value = graph_value(graph, id), declared = wiring->outputs[i].declared;
        if (translator_sequence(translator, id))
            REFUSE(translator, "the output '%.200s' is a sequence, and only tensors are supported",
                   wiring->outputs[i].name);
        if (declared.type != TYPE_COUNT && declared.type != value.type)
            REFUSE(translator, "the output '%.200s' is declared as %s, but is %s",
                   wiring->outputs[i].name, type_names[declared.type], type_names[value.type]);
        if (taken[id] || !op_info(graph->nodes[id].op))
            outputs[i] = graph_is_native(graph, id)
                             ? graph_activation(graph, ACTIVATION_IDENTITY, id)
                             : graph_reshape(graph, id, value.shape);
        taken[id] = true;
    }
    free(taken);
}

bool translate(Translation *translation, const Wiring *wiring, const Value *inputs, Mode mode,
               Error *error) {
    *translation = (Translation){.nodes = NEW(NodeId, wiring->symbol_count),
                                 .decides_shape = NEW(bool, wiring->input_count)};
    Graph *graph = &translation->graph;
    Translator translator = {.graph = graph,
                             .wiring = wiring,
                             .mode = mode,
                             .translation = translation,
                             .given = inputs};
    for (int i = 0; i < wiring->symbol_count; i++)
        translation->nodes[i] = NO_NODE;
    while (translation->output_count < wiring->output_count)
        APPEND(translation->outputs, translation->output_count, NO_NODE);
    for (int i = 0; i < wiring->input_count; i++)
        if (wiring->symbols[wiring->inputs[i].symbol].needed)
            translation->nodes[wiring->inputs[i].symbol] =
                graph_typed_input(graph, wiring->inputs[i].name, inputs[i].type, inputs[i].shape);
    for (int i = 0; i < wiring->operation_count && !graph->failed; i++)
        translate_operation(&translator, wiring->operations[i]);
    collect_outputs(&translator);
    free(translator.data);
    free(translator.locals);
    free(translator.sequences);
    pool_free(&translator.pool);
    return graph_check(graph, error);
}

bool translate_tensors(Translation *translation, const Wiring *wiring, Error *error) {
    *translation = (Translation){.nodes = NEW(NodeId, wiring->symbol_count)};
    Translator translator = {
        .graph = &translation->graph, .wiring = wiring, .translation = translation};
    for (int i = 0; i < wiring->symbol_count; i++) {
        translation->nodes[i] = NO_NODE;
        if (wiring->symbols[i].needed)
            node_of(&translator, &wiring->symbols[i]);
    }
    return graph_check(&translation->graph, error);
}
