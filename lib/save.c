// Saving graphs and executors as ONNX. What is written is a new Program that borrows from the
// graph's.
#include "lib/handles.h"
#include "nn/fold.h"
#include "nn/onnx/encode.h"
#include "nn/onnx/tensor.h"

#include <stdlib.h>

typedef struct {
    Program program;
    Wiring wiring;
    Executor *executor; // NULL where the graph's own values are saved
    Translation shapes; // for the executor's inputs, once a layer has needed them
    Error *error;
} Saver;

// Lowers a layer on its own, in ONNX's ops, and folds the store's values into it.
static bool expand_layer(Saver *saver, Operation *layer) {
    const Executor *executor = saver->executor;
    if (saver->program.opset < 13)
        return FAIL(saver->error, "it cannot be saved in opset %d", saver->program.opset);
    if (!saver->shapes.nodes && !executor_translate(executor, &saver->shapes, saver->error))
        return false;
    Program alone = {.opset = LIBRARY_OPSET, .extensions = layer_operators};
    APPEND(alone.operations, alone.operation_count, layer);
    Value inputs[2];
    for (size_t i = 0; i < layer->n_input; i++) {
        const Symbol *symbol = wiring_find(&executor->wiring, layer->input[i]);
        inputs[i] = graph_value(&saver->shapes.graph,
                                saver->shapes.nodes[symbol - executor->wiring.symbols]);
        if (i == 0 || !text_equal(layer->input[i], layer->input[0]))
            program_add_input(&alone, layer->input[i], inputs[i].type, inputs[i].shape);
    }
    Wiring wiring;
    Translation plain = {0};
    Graph folded = {0};
    char *prefix = text_format("%s/", layer->output[0]);
    bool ok = wiring_create(&wiring, &alone, NAS_NAMES(layer->output[0]), saver->error);
    wiring.is_plain = true;
    ok = ok && translate(&plain, &wiring, inputs, MODE_EVALUATE, saver->error) &&
         graph_fold(&folded, &plain.graph, plain.outputs[0], &executor->store, saver->error) &&
         program_add_graph(&saver->program, &folded, NULL, prefix, layer->output[0], saver->error);
    free(prefix);
    graph_free(&folded);
    translation_free(&plain);
    wiring_free(&wiring);
    program_free(&alone);
    return ok;
}

static bool add_trained(Saver *saver, const Tensor *tensor) {
    Value value;
    bool ok = executor_parameter(saver->executor, tensor, PLANE_VALUE, &value, saver->error) &&
              program_add_tensor(&saver->program, tensor->name, value, tensor->group, saver->error);
    free(value.data);
    return ok;
}

// Writes one of the library's own operations in ONNX's, as it is in evaluation.
static bool add_own(Saver *saver, Operation *operation) {
    Program *program = &saver->program;
    bool drops = text_equal(operation->op_type, "Dropout");
    if (drops || operation_attribute(operation, "zoneout")) {
        Operation *plain = POOL_NEW(&program->pool, Operation, 1);
        *plain = *operation;
        plain->op_type = drops ? "Identity" : plain->op_type;
        plain->domain = NULL;
        plain->n_attribute--; // the rate
        APPEND(program->operations, program->operation_count, plain);
        return true;
    }
    if (!saver->executor)
        return FAIL(saver->error, "its parameters belong to an executor, so save that");
    if (!text_equal(operation->op_type, RECURRENT_PARAMETERS))
        return expand_layer(saver, operation);
    for (size_t i = 0; i < operation->n_output; i++)
        if (!add_trained(saver, store_find(&saver->executor->store, operation->output[i])))
            return false;
    return true;
}

static bool add_tensor(Saver *saver, const Symbol *symbol) {
    Program *program = &saver->program;
    const Store *store = saver->executor ? &saver->executor->store : NULL;
    const Tensor *trained = store ? store_find(store, symbol->name) : NULL;
    if (trained)
        return add_trained(saver, trained);
    APPEND(program->tensors, program->tensor_count, (Onnx__TensorProto *)symbol->tensor);
    return true;
}

// A graph keeps all its variables, since callers count on their order.
static bool gather(Saver *saver, const Program *source) {
    Program *program = &saver->program;
    const Wiring *wiring = &saver->wiring;
    for (size_t i = 0; i < source->metadata_count; i++)
        APPEND(program->metadata, program->metadata_count, source->metadata[i]);
    for (const Port *input = wiring->inputs; input < wiring->inputs + wiring->input_count; input++)
        if (!saver->executor || wiring->symbols[input->symbol].needed)
            APPEND(program->inputs, program->input_count, input->declaration);
    for (int i = 0; i < wiring->output_count; i++)
        if (wiring->outputs[i].declaration)
            APPEND(program->outputs, program->output_count, wiring->outputs[i].declaration);
        else
            program_add_output(program, wiring->outputs[i].name);
    for (int i = 0; i < wiring->symbol_count; i++)
        if (wiring->symbols[i].tensor && wiring->symbols[i].needed &&
            !add_tensor(saver, &wiring->symbols[i]))
            return false;
    for (int i = 0; i < wiring->operation_count; i++) {
        Operation *operation = wiring->operations[i];
        if (domain_is_onnx(operation->domain))
            APPEND(program->operations, program->operation_count, operation);
        else if (!add_own(saver, operation))
            return FAIL_IN(saver->error, "%s", operation_phrase(operation).text);
    }
    return true;
}

static bool save(const NasGraph *graph, Executor *executor, const char *const *outputs,
                 const char *path) {
    Error *error = ERROR_OF(graph);
    Saver saver = {
        .program = {.opset = graph->program.opset}, .executor = executor, .error = error};
    Bytes bytes = {0};
    bool ok = import_text(path, "path", error) &&
              wiring_create(&saver.wiring, &graph->program, outputs, error) &&
              gather(&saver, &graph->program) &&
              (!executor || executor->backend->check(executor->backend, error)) &&
              program_declare_outputs(&saver.program, error) &&
              program_pack(&saver.program, &bytes, error) &&
              file_replace(path, bytes.data, bytes.size, error);
    free(bytes.data);
    translation_free(&saver.shapes);
    wiring_free(&saver.wiring);
    program_free(&saver.program);
    return ok;
}

bool nas_graph_save(NasGraph *graph, const char *path) {
    return graph_is_sound(graph) && save(graph, NULL, NULL, path);
}

bool nas_executor_save(NasExecutor *executor, const char *path, const char *const *outputs) {
    if (!executor || !graph_is_sound(executor->graph) ||
        !executor_open_store(&executor->executor, ERROR_OF(executor)))
        return false;
    const Wiring *wiring = &executor->executor.wiring;
    for (int i = 0; outputs && outputs[i]; i++) {
        const Symbol *symbol = wiring_find(wiring, outputs[i]);
        if (!symbol || !symbol->needed)
            return FAIL(ERROR_OF(executor), "the executor does not compute '%.200s'", outputs[i]);
    }
    const char **own = NEW(const char *, wiring->output_count + 1);
    for (int i = 0; i < wiring->output_count; i++)
        own[i] = wiring->outputs[i].name;
    bool ok = save(executor->graph, &executor->executor, outputs ? outputs : own, path);
    free(own);
    return ok;
}
