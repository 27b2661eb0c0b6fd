// Building, loading and inspecting graphs.
#include "lib/handles.h"
#include "nn/onnx/tensor.h"

#include <stdlib.h>

static void release(Handle *handle) {
    program_free(&((NasGraph *)handle)->program);
    free(handle);
}

NasGraph *nas_graph_create(NasContext *context) {
    if (!context)
        return NULL;
    NasGraph *graph = NEW(NasGraph, 1);
    *graph = (NasGraph){.program = {.opset = LIBRARY_OPSET, .extensions = layer_operators},
                        .holders = 1};
    handle_attach(&graph->handle, context, release);
    return graph;
}

NasGraph *nas_graph_load(NasContext *context, const char *path) {
    NasGraph *graph = nas_graph_create(context);
    if (!graph || !import_text(path, "path", &context->error) ||
        !program_load(&graph->program, path, &context->error)) {
        nas_graph_free(graph);
        return NULL;
    }
    graph->program.extensions = layer_operators;
    return graph;
}

void nas_graph_free(NasGraph *graph) {
    if (graph && --graph->holders == 0)
        handle_free(&graph->handle);
}

bool graph_is_sound(const NasGraph *graph) {
    if (graph && graph->failed)
        *ERROR_OF(graph) = graph->cause;
    return graph && !graph->failed;
}

bool graph_conclude(NasGraph *graph, bool ok) {
    if (!ok)
        graph->cause = *ERROR_OF(graph);
    graph->failed = !ok;
    return ok;
}

static bool import_open_shape(NasShape given, Shape *shape, Error *error) {
    *shape = (Shape){ANY_RANK};
    if (given.rank == NAS_ANY)
        return true;
    NasShape smallest = given;
    for (int axis = 0; axis < MAX_RANK; axis++)
        smallest.dims[axis] = given.dims[axis] == NAS_ANY ? 1 : given.dims[axis];
    if (!import_shape(smallest, shape, error))
        return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (given.dims[axis] == NAS_ANY)
            shape->dims[axis] = FREE_SIZE;
    return true;
}

bool nas_graph_variable(NasGraph *graph, const char *name, NasType type, NasShape shape) {
    if (!graph_is_sound(graph))
        return false;
    Error *error = ERROR_OF(graph);
    Value value;
    bool ok =
        import_text(name, "variable's name", error) &&
        ((import_type(type, &value.type, error) && import_open_shape(shape, &value.shape, error)) ||
         FAIL_IN(error, "the variable '%.200s'", name));
    if (ok)
        program_add_input(&graph->program, name, value.type, value.shape);
    return graph_conclude(graph, ok);
}

static bool add_parameter(Program *program, const char *name, NasRole given, Value value,
                          Error *error) {
    int role;
    if (!import_text(name, "parameter's name", error) || !import_role(given, &role, error))
        return false;
    if (role != ROLE_CONSTANT && (value.type != TYPE_FLOAT32 || !shape_count(value.shape)))
        return FAIL(error, "the parameter '%.200s' is %s, which only a constant can be", name,
                    value_phrase(value).text);
    return program_add_tensor(program, name, value, role, error);
}

bool nas_graph_parameter(NasGraph *graph, const char *name, NasRole role, const NasArray *values) {
    return graph_is_sound(graph) &&
           graph_conclude(graph, values && add_parameter(&graph->program, name, role, values->value,
                                                         ERROR_OF(graph)));
}

bool nas_graph_add(NasGraph *graph, const char *type, const char *const *inputs,
                   const char *const *outputs, const char *attributes) {
    return graph_is_sound(graph) &&
           graph_conclude(graph, program_add_described(&graph->program, NULL, type, inputs, outputs,
                                                       attributes, ERROR_OF(graph)));
}

bool nas_graph_output(NasGraph *graph, const char *name) {
    if (!graph_is_sound(graph) ||
        !graph_conclude(graph, import_text(name, "output's name", ERROR_OF(graph))))
        return false;
    for (int i = 0; nas_graph_output_name(graph, i); i++)
        if (text_equal(nas_graph_output_name(graph, i), name))
            return true;
    program_add_output(&graph->program, name);
    return true;
}

bool nas_graph_argument(const NasGraph *graph, int index, NasInfo *info) {
    if (!graph_is_sound(graph) || index < 0)
        return false;
    const Program *program = &graph->program;
    Value value;
    if ((size_t)index < program->input_count) {
        declaration_read(program->inputs[index], &value, ERROR_OF(graph));
        return deliver_info(info, export_info(program->inputs[index]->name, NAS_VARIABLE, value));
    }
    if (index - program->input_count >= program->tensor_count)
        return false;
    const Onnx__TensorProto *tensor = program->tensors[index - program->input_count];
    tensor_check(tensor, &value, ERROR_OF(graph));
    return deliver_info(info, export_info(tensor->name, export_role(tensor_role(tensor)), value));
}

const char *nas_graph_output_name(const NasGraph *graph, int index) {
    return graph && index >= 0 && (size_t)index < graph->program.output_count
               ? graph->program.outputs[index]->name
               : NULL;
}

const char *nas_graph_metadata(const NasGraph *graph, const char *key) {
    for (size_t i = 0; graph && key && i < graph->program.metadata_count; i++)
        if (text_equal(or_empty(graph->program.metadata[i]->key), key))
            return or_empty(graph->program.metadata[i]->value);
    return NULL;
}

static bool assume_shapes(const Wiring *wiring, const char *const *variables,
                          const NasShape *shapes, Value *inputs, Error *error) {
    for (int i = 0; i < wiring->input_count; i++)
        inputs[i] = wiring->inputs[i].declared;
    for (int i = 0; variables && shapes && variables[i]; i++) {
        const Symbol *symbol = wiring_find(wiring, variables[i]);
        if (!symbol || symbol->input == NO_SOURCE)
            return FAIL(error, "there is no variable '%.200s'", variables[i]);
        if (!import_shape(shapes[i], &inputs[symbol->input].shape, error) ||
            !wiring_check_input(&wiring->inputs[symbol->input], inputs[symbol->input], error))
            return false;
    }
    for (int i = 0; i < wiring->input_count; i++)
        if (wiring->symbols[wiring->inputs[i].symbol].needed &&
            (inputs[i].shape.rank == ANY_RANK || !shape_fits(inputs[i].shape)))
            return FAIL(error, "the variable '%.200s' needs a shape", wiring->inputs[i].name);
    return true;
}

bool nas_graph_infer(NasGraph *graph, const char *name, const char *const *variables,
                     const NasShape *shapes, NasInfo *info) {
    if (!graph_is_sound(graph) || !import_text(name, "name", ERROR_OF(graph)))
        return false;
    Error *error = ERROR_OF(graph);
    Wiring wiring;
    Translation translation = {0};
    Value *inputs = NEW(Value, graph->program.input_count);
    bool ok = wiring_create(&wiring, &graph->program, NAS_NAMES(name), error) &&
              assume_shapes(&wiring, variables, shapes, inputs, error) &&
              translate(&translation, &wiring, inputs, MODE_EVALUATE, error);
    if (ok) {
        const Symbol *symbol = wiring_find(&wiring, name);
        NasRole role = symbol->tensor               ? export_role(symbol->role)
                       : symbol->input != NO_SOURCE ? NAS_VARIABLE
                                                    : 0;
        Value value = graph_value(&translation.graph, translation.outputs[0]);
        deliver_info(info, export_info(symbol->name, role, value));
    }
    free(inputs);
    translation_free(&translation);
    wiring_free(&wiring);
    return ok;
}
