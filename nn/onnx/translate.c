#include "nn/onnx/translate.h"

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
    if (!tensor_read(symbol->tensor, &value, &error))
        return REFUSE(translator, "%s", error.message);
    *id = symbol->role == ROLE_CONSTANT
              ? graph_constant(translator->graph, value)
              : graph_parameter(translator->graph, symbol->name, value.shape, symbol->role,
                                (Initial){.values = value.data});
    free(value.data);
    return *id;
}

static void check_types(Translator *translator) {
    DataType first = translator->x.type;
    if (translator->input_count && !(translator->schema->types & TYPE_BIT(first)))
        REFUSE(translator, "the type %s is not supported for its first input", type_names[first]);
    for (int i = 1; i < translator->input_count && i < translator->schema->same_type_inputs; i++) {
        DataType type = graph_value(translator->graph, translator->inputs[i]).type;
        if (translator->inputs[i] != NO_NODE && type != first)
            REFUSE(translator, "its inputs differ in type: %s and %s", type_names[first],
                   type_names[type]);
    }
}

static void translate_operation(Translator *translator, const Operation *operation) {
    const Wiring *wiring = translator->wiring;
    Phrase label = operation_phrase(operation);
    translator->graph->label = label.text;
    translator->operation = operation;
    translator->schema = operator_of(wiring->extensions, operation);
    translator->input_count = (int)operation->n_input;
    translator->output_count = (int)operation->n_output;
    translator->inputs = NEW(NodeId, operation->n_input + operation->n_output);
    translator->outputs = translator->inputs + operation->n_input;
    for (int i = 0; i < translator->input_count; i++) {
        const Symbol *symbol = wiring_find(wiring, operation->input[i]);
        translator->inputs[i] = symbol ? node_of(translator, symbol) : NO_NODE;
    }
    translator->x = graph_value(translator->graph, translator_input(translator, 0));
    check_types(translator);
    if (!translator->graph->failed)
        translator->outputs[0] = translator->schema->rule(translator);
    for (int i = 0; i < translator->output_count; i++) {
        const Symbol *symbol = wiring_find(wiring, operation->output[i]);
        if (symbol)
            translator->translation->nodes[symbol - wiring->symbols] = translator->outputs[i];
    }
    translator->graph->label = NULL;
    free(translator->inputs);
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
