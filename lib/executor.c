// Executors: the engine's, with values found by name.
#include "lib/handles.h"
#include "nn/onnx/tensor.h"

#include <math.h>
#include <stdlib.h>

static void release(Handle *handle) {
    NasExecutor *executor = (NasExecutor *)handle;
    executor_free(&executor->executor);
    if (executor->queue)
        executor->queue->close(executor->queue);
    nas_graph_free(executor->graph);
    free(executor);
}

NasExecutor *nas_executor_create(NasGraph *graph, const char *const *outputs, uint64_t seed) {
    if (!graph_is_sound(graph))
        return NULL;
    NasContext *context = CONTEXT_OF(graph);
    NasExecutor *executor = NEW(NasExecutor, 1);
    handle_attach(&executor->handle, context, release);
    executor->graph = graph;
    graph->holders++;
    executor->queue = context->device->fork(context->device, &context->error);
    if (executor->queue &&
        executor_create(&executor->executor, &graph->program, outputs, executor->queue,
                        context->threads, seed, &context->error))
        return executor;
    nas_executor_free(executor);
    return NULL;
}

void nas_executor_free(NasExecutor *executor) {
    if (executor)
        handle_free(&executor->handle);
}

// These two give NO_SOURCE if there is none.
static int find_variable(const NasExecutor *executor, const char *name) {
    const Symbol *symbol = wiring_find(&executor->executor.wiring, or_empty(name));
    return symbol ? symbol->input : NO_SOURCE;
}

static int find_output(const NasExecutor *executor, const char *name) {
    const Wiring *wiring = &executor->executor.wiring;
    for (int i = 0; i < wiring->output_count; i++)
        if (text_equal(wiring->outputs[i].name, or_empty(name)))
            return i;
    return NO_SOURCE;
}

// `other` says what else the name might have been.
static const Tensor *expect_parameter(NasExecutor *executor, const char *name, const char *other) {
    if (!executor_open_store(&executor->executor, ERROR_OF(executor)))
        return NULL;
    const Tensor *tensor = store_find(&executor->executor.store, or_empty(name));
    if (!tensor)
        error_set(ERROR_OF(executor), "the executor has no %s, weight, logit or statistic '%.200s'",
                  other, or_empty(name));
    return tensor;
}

static NasArray *read_plane(NasExecutor *executor, const Tensor *tensor, Plane plane) {
    Value value;
    return executor_parameter(&executor->executor, tensor, plane, &value, ERROR_OF(executor))
               ? array_adopt(CONTEXT_OF(executor), value)
               : NULL;
}

bool nas_executor_bind(NasExecutor *executor, const char *name, const NasArray *array) {
    if (!executor || !array)
        return false;
    int input = find_variable(executor, name);
    if (input != NO_SOURCE)
        return executor_bind(&executor->executor, input, array->value, ERROR_OF(executor));
    const Tensor *tensor = expect_parameter(executor, name, "variable");
    if (!tensor)
        return false;
    Value expected = {TYPE_FLOAT32, tensor->shape};
    if (!value_alike(array->value, expected))
        return FAIL(ERROR_OF(executor), "the parameter '%.200s' must be %s, not %s", name,
                    value_phrase(expected).text, value_phrase(array->value).text);
    store_write(&executor->executor.store, tensor, PLANE_VALUE, array->value.data);
    executor->executor.parameters_changed = true;
    return true;
}

bool nas_executor_forward(NasExecutor *executor, NasMode mode) {
    static const Mode modes[] = {[NAS_EVALUATE] = MODE_EVALUATE,
                                 [NAS_TRAIN] = MODE_TRAIN,
                                 [NAS_TRAIN_UNTRACKED] = MODE_TRAIN_UNTRACKED};
    if (!executor)
        return false;
    return (unsigned)mode <= NAS_TRAIN_UNTRACKED
               ? executor_forward(&executor->executor, modes[mode], ERROR_OF(executor))
               : FAIL(ERROR_OF(executor), "there is no mode %d", (int)mode);
}

NasArray *nas_executor_get(NasExecutor *executor, const char *name) {
    if (!executor)
        return NULL;
    Value value;
    int output = find_output(executor, name);
    if (output != NO_SOURCE)
        return executor_output(&executor->executor, output, &value, ERROR_OF(executor))
                   ? array_adopt(CONTEXT_OF(executor), value)
                   : NULL;
    const Tensor *tensor = expect_parameter(executor, name, "output");
    return tensor ? read_plane(executor, tensor, PLANE_VALUE) : NULL;
}

bool nas_executor_differentiate(NasExecutor *executor, unsigned roles,
                                const char *const *variables) {
    if (!executor)
        return false;
    Executor *engine = &executor->executor;
    if (roles & ~(unsigned)(NAS_WEIGHT | NAS_LOGIT))
        return FAIL(ERROR_OF(executor), "among the roles, only weights and logits have gradients");
    for (int i = 0; variables && variables[i]; i++) {
        int input = find_variable(executor, variables[i]);
        if (input == NO_SOURCE || engine->wiring.inputs[input].declared.type != TYPE_FLOAT32)
            return FAIL(ERROR_OF(executor), "there is no float32 variable '%.200s'", variables[i]);
    }
    engine->differentiate = (roles & NAS_WEIGHT ? GROUP_BIT(GROUP_WEIGHTS) : 0) |
                            (roles & NAS_LOGIT ? GROUP_BIT(GROUP_LOGITS) : 0);
    memset(engine->gradient_inputs, 0, engine->wiring.input_count * sizeof(bool));
    for (int i = 0; variables && variables[i]; i++)
        engine->gradient_inputs[find_variable(executor, variables[i])] = true;
    return true;
}

bool nas_executor_backward(NasExecutor *executor, const char *const *outputs,
                           const NasArray *const *gradients) {
    outputs = outputs ?: (const char *const[]){NULL};
    if (!executor || !import_text(outputs[0], "output", ERROR_OF(executor)))
        return false;
    const Value one = {TYPE_FLOAT32, {0}, &(float){1}};
    const Value **seeds = NEW(const Value *, executor->executor.wiring.output_count);
    bool ok = true;
    for (int i = 0; ok && outputs[i]; i++) {
        int output = find_output(executor, outputs[i]);
        ok = (!gradients || gradients[i]) &&
             ((output != NO_SOURCE && !seeds[output]) ||
              FAIL(ERROR_OF(executor), "'%.200s' is not an output, or is given twice", outputs[i]));
        if (ok)
            seeds[output] = gradients ? &gradients[i]->value : &one;
    }
    ok = ok && executor_backward(&executor->executor, seeds, ERROR_OF(executor));
    free(seeds);
    return ok;
}

NasArray *nas_executor_gradient(NasExecutor *executor, const char *name) {
    if (!executor)
        return NULL;
    Value value;
    int input = find_variable(executor, name);
    if (input != NO_SOURCE)
        return executor_input_gradient(&executor->executor, input, &value, ERROR_OF(executor))
                   ? array_adopt(CONTEXT_OF(executor), value)
                   : NULL;
    const Tensor *tensor = expect_parameter(executor, name, "variable");
    if (tensor && executor->executor.has_gradients & GROUP_BIT(tensor->group))
        return read_plane(executor, tensor, PLANE_GRADIENT);
    if (tensor)
        error_set(ERROR_OF(executor), "no backward pass has given the gradient of '%.200s'", name);
    return NULL;
}

bool nas_executor_parameter(NasExecutor *executor, unsigned roles, int index, NasInfo *info) {
    if (!executor || index < 0 || !executor_open_store(&executor->executor, ERROR_OF(executor)))
        return false;
    const Store *store = &executor->executor.store;
    for (const Tensor *tensor = store->tensors; tensor < store->tensors + store->count; tensor++)
        if ((roles & export_role(tensor->group)) && index-- == 0)
            return deliver_info(info, export_info(tensor->name, export_role(tensor->group),
                                                  (Value){TYPE_FLOAT32, tensor->shape}));
    return false;
}

bool nas_executor_step(NasExecutor *executor, NasRole role, NasOptimizer optimizer) {
    if (!executor)
        return false;
    Error *error = ERROR_OF(executor);
    if (role != NAS_WEIGHT && role != NAS_LOGIT)
        return FAIL(error, "a step moves either the weights or the logits");
    if ((unsigned)optimizer.method > NAS_SGD || !(optimizer.momentum >= 0) ||
        optimizer.momentum >= 1 ||
        !isfinite(optimizer.rate + optimizer.weight_decay + optimizer.clip) || optimizer.rate < 0 ||
        optimizer.weight_decay < 0 || optimizer.clip < 0)
        return FAIL(error, "an optimizer needs a method, a momentum from 0 to below 1, and a rate, "
                           "weight decay and clip that are finite and not negative");
    return executor_step(
        &executor->executor, role == NAS_WEIGHT ? GROUP_WEIGHTS : GROUP_LOGITS,
        (Optimizer){.kind = optimizer.method == NAS_SGD ? OPTIMIZER_SGD : OPTIMIZER_ADAMW,
                    .rate = optimizer.rate,
                    .momentum = optimizer.momentum,
                    .weight_decay = optimizer.weight_decay,
                    .clip = optimizer.clip},
        error);
}

int nas_executor_plan_count(const NasExecutor *executor) {
    return executor ? executor->executor.plans_made : 0;
}
