#include "nn/onnx/executor.h"

#include "base/numbers.h"
#include "nn/cpu/blas.h"
#include "nn/cpu/slices.h"
#include "nn/onnx/operators.h"
#include "nn/plan.h"

#include <stdlib.h>

// A cached plan, with the shapes, mode and gradients that it was made for.
struct Variant {
    Plan *plan; // NULL if there are slices
    Slices slices;
    Mode mode;
    GroupSet differentiate;
    bool *gradient_inputs;
    Value *inputs; // with data where it decided a shape
    NodeId *input_nodes;
    Value *outputs; // without data
    char **check_messages;
    int check_count;
    RandomMask *masks;
    int mask_count;
    Pool pool;
};

bool executor_create(Executor *executor, const Program *program, const char *const *outputs,
                     const Backend *backend, int threads, uint64_t seed, Error *error) {
    *executor = (Executor){
        .backend = backend, .threads = backend->is_host ? threads : 1, .rng = rng_seed(seed)};
    bool ok = wiring_create(&executor->wiring, program, outputs, error);
    executor->inputs = NEW(Value, executor->wiring.input_count);
    executor->gradient_inputs = NEW(bool, executor->wiring.input_count);
    return ok && blas_reserve_buffers(error);
}

bool executor_bind(Executor *executor, int input, Value value, Error *error) {
    Value *held = &executor->inputs[input], copy;
    if (!wiring_check_input(&executor->wiring.inputs[input], value, error))
        return false;
    if (held->data && value_alike(*held, value)) {
        memcpy(held->data, value.data, value_bytes(value));
        return true;
    }
    if (!value_copy(&copy, value, error))
        return false;
    free(held->data);
    *held = copy;
    return true;
}

static bool is_needed(const Executor *executor, int input) {
    return executor->wiring.symbols[executor->wiring.inputs[input].symbol].needed;
}

static bool refuse_unbound(const Executor *executor, int input, Error *error) {
    return FAIL(error, "the input '%.200s' is not bound", executor->wiring.inputs[input].name);
}

bool executor_translate(const Executor *executor, Translation *translation, Error *error) {
    const Wiring *wiring = &executor->wiring;
    Value *inputs = NEW(Value, wiring->input_count);
    bool ok = true;
    *translation = (Translation){0};
    for (int i = 0; ok && i < wiring->input_count; i++) {
        inputs[i] = executor->inputs[i].data ? executor->inputs[i] : wiring->inputs[i].declared;
        if (inputs[i].shape.dims[0] == FREE_SIZE)
            inputs[i].shape.dims[0] = 1;
        if (is_needed(executor, i) &&
            (inputs[i].shape.rank == ANY_RANK || !shape_fits(inputs[i].shape)))
            ok = refuse_unbound(executor, i, error);
    }
    ok = ok && translate(translation, wiring, inputs, MODE_EVALUATE, error);
    free(inputs);
    return ok;
}

static bool open_store(Executor *executor, const Graph *graph, Error *error) {
    return executor->store.backend ||
           store_create_values(&executor->store, graph, executor->backend, executor->rng, error);
}

static bool parameters_follow_shapes(const Wiring *wiring) {
    for (int i = 0; i < wiring->operation_count; i++)
        if (operator_of(wiring->extensions, wiring->operations[i])->creates_parameters)
            return true;
    return false;
}

bool executor_open_store(Executor *executor, Error *error) {
    if (executor->store.backend)
        return true;
    Translation translation;
    bool ok = (parameters_follow_shapes(&executor->wiring)
                   ? executor_translate(executor, &translation, error)
                   : translate_tensors(&translation, &executor->wiring, error)) &&
              open_store(executor, &translation.graph, error);
    translation_free(&translation);
    return ok;
}

static bool variant_suits(const Variant *variant, const Executor *executor, Mode mode) {
    if (variant->mode != mode || variant->differentiate != executor->differentiate)
        return false;
    for (int i = 0; i < executor->wiring.input_count; i++) {
        Value made = variant->inputs[i], given = executor->inputs[i];
        if (variant->gradient_inputs[i] != executor->gradient_inputs[i] ||
            (is_needed(executor, i) && !value_alike(made, given)) ||
            (made.data && memcmp(made.data, given.data, value_bytes(made)) != 0))
            return false;
    }
    return true;
}

static bool variant_record(Variant *variant, const Executor *executor,
                           const Translation *translation, Error *error) {
    const Wiring *wiring = &executor->wiring;
    Pool *pool = &variant->pool;
    variant->differentiate = executor->differentiate;
    variant->gradient_inputs = POOL_NEW(pool, bool, wiring->input_count);
    variant->inputs = POOL_NEW(pool, Value, wiring->input_count);
    variant->input_nodes = POOL_NEW(pool, NodeId, wiring->input_count);
    variant->outputs = POOL_NEW(pool, Value, wiring->output_count);
    variant->check_messages = POOL_NEW(pool, char *, translation->check_count);
    for (int i = 0; i < wiring->input_count; i++) {
        variant->gradient_inputs[i] = executor->gradient_inputs[i];
        variant->input_nodes[i] = translation->nodes[wiring->inputs[i].symbol];
        variant->inputs[i] = (Value){executor->inputs[i].type, executor->inputs[i].shape};
        if (translation->decides_shape[i] &&
            !value_copy(&variant->inputs[i], executor->inputs[i], error))
            return false;
        pool_adopt(pool, variant->inputs[i].data);
    }
    for (int i = 0; i < wiring->output_count; i++)
        variant->outputs[i] = graph_value(&translation->graph, translation->outputs[i]);
    variant->masks = POOL_NEW(pool, RandomMask, translation->mask_count);
    for (int i = 0; i < translation->mask_count; i++)
        variant->masks[variant->mask_count++] = translation->masks[i];
    for (int i = 0; i < translation->check_count; i++)
        variant->check_messages[variant->check_count++] =
            pool_adopt(pool, text_format("%s", translation->check_messages[i]));
    return true;
}

// Only a forward pass on the CPU runs in slices. A backward pass needs all cases at once, and a GPU
// is faster with the whole batch.
static bool may_slice(const Variant *variant, const Executor *executor) {
    return executor->backend->is_host && variant->mode == MODE_EVALUATE &&
           executor->wiring.input_count == 1 && !variant->gradient_inputs[0] &&
           !variant->check_count && !variant->differentiate;
}

static bool variant_plan(Variant *variant, const Executor *executor, const Translation *translation,
                         Error *error) {
    NodeId *wanted = POOL_NEW(&variant->pool, NodeId, executor->wiring.input_count);
    PlanOptions options = {.mode = variant->mode,
                           .threads = executor->threads,
                           .outputs = translation->outputs,
                           .output_count = translation->output_count,
                           .gradient_inputs = wanted,
                           .keep_values = true};
    options.differentiate = variant->differentiate;
    for (int i = 0; i < executor->wiring.input_count; i++)
        if (variant->gradient_inputs[i] && is_needed(executor, i))
            wanted[options.gradient_input_count++] = variant->input_nodes[i];
    if (may_slice(variant, executor) &&
        !slices_create(&variant->slices, &translation->graph, variant->input_nodes[0],
                       &executor->store, options, error))
        return false;
    return variant->slices.size ||
           (variant->plan = plan_create(&translation->graph, &executor->store, options, error));
}

static void variant_free(Variant *variant) {
    if (!variant)
        return;
    plan_free(variant->plan);
    slices_free(&variant->slices);
    pool_free(&variant->pool);
    free(variant);
}

// NULL on failure.
static Variant *variant_create(Executor *executor, Mode mode, Error *error) {
    Variant *variant = NEW(Variant, 1);
    variant->mode = mode;
    Translation translation;
    bool ok = translate(&translation, &executor->wiring, executor->inputs, mode, error) &&
              open_store(executor, &translation.graph, error) &&
              (!executor->differentiate || store_add_planes(&executor->store, error)) &&
              variant_record(variant, executor, &translation, error) &&
              variant_plan(variant, executor, &translation, error);
    translation_free(&translation);
    executor->plans_made += ok;
    if (!ok)
        variant_free(variant);
    return ok ? variant : NULL;
}

// Puts the variant that suits the inputs first.
static bool choose_variant(Executor *executor, Mode mode, Error *error) {
    Variant **variants = executor->variants;
    int at = 0;
    while (at < MAX_PLANS - 1 && variants[at] && !variant_suits(variants[at], executor, mode))
        at++;
    Variant *chosen = variants[at];
    if (!chosen || !variant_suits(chosen, executor, mode)) {
        if (!(chosen = variant_create(executor, mode, error)))
            return false;
        variant_free(variants[at]);
    }
    memmove(variants + 1, variants, at * sizeof *variants);
    variants[0] = chosen;
    return true;
}

// They are drawn on the host, so that every device gets the same.
static bool draw_masks(Executor *executor, const Variant *variant, Error *error) {
    Rng pass = rng_fork(executor->rng, "masks", executor->masked_passes);
    executor->masked_passes += variant->mask_count > 0;
    for (int i = 0; i < variant->mask_count; i++) {
        RandomMask mask = variant->masks[i];
        Value value = {TYPE_FLOAT32, SHAPE((int)mask.count)};
        if (!value_allocate(&value, error))
            return false;
        Rng rng = rng_fork(pass, "mask", i);
        for (size_t k = 0; k < mask.count; k++)
            ((float *)value.data)[k] = rng_uniform(&rng) < mask.rate ? 0 : mask.kept;
        plan_set_input(variant->plan, mask.node, value.data);
        free(value.data);
    }
    return true;
}

static bool run_whole(Executor *executor, const Variant *variant, Error *error) {
    for (int i = 0; i < executor->wiring.input_count; i++)
        if (is_needed(executor, i))
            plan_set_input(variant->plan, variant->input_nodes[i], executor->inputs[i].data);
    if (!draw_masks(executor, variant, error))
        return false;
    plan_run_forward(variant->plan);
    return true;
}

bool executor_forward(Executor *executor, Mode mode, Error *error) {
    const Wiring *wiring = &executor->wiring;
    executor->ran = RAN_NOTHING;
    for (int i = 0; i < wiring->input_count; i++)
        if (is_needed(executor, i) && !executor->inputs[i].data)
            return refuse_unbound(executor, i, error);
    if (!choose_variant(executor, mode, error))
        return false;
    const Variant *variant = executor->variants[0];
    if (variant->slices.size)
        slices_run(&variant->slices, executor->inputs[0]);
    else if (!run_whole(executor, variant, error))
        return false;
    for (int i = 0; i < variant->check_count; i++) {
        uint8_t is_faulty;
        plan_get_output(variant->plan, wiring->output_count + i, &is_faulty);
        if (is_faulty)
            return FAIL(error, "%s", variant->check_messages[i]);
    }
    executor->ran = RAN_FORWARD;
    executor->parameters_changed = false;
    return executor->backend->check(executor->backend, error);
}

// Releases what was downloaded if the device has failed.
static bool check_download(const Executor *executor, Value *value, Error *error) {
    if (executor->backend->check(executor->backend, error))
        return true;
    free(value->data);
    value->data = NULL;
    return false;
}

bool executor_output(const Executor *executor, int output, Value *value, Error *error) {
    if (executor->ran == RAN_NOTHING)
        return FAIL(error, "there are no outputs before a forward pass");
    const Variant *variant = executor->variants[0];
    if (variant->slices.size)
        return value_copy(value, variant->slices.outputs[output], error);
    *value = variant->outputs[output];
    if (!value_allocate(value, error))
        return false;
    plan_get_output(variant->plan, output, value->data);
    return check_download(executor, value, error);
}

static bool send_seed(const Executor *executor, int index, const Value *seed, Error *error) {
    const Variant *variant = executor->variants[0];
    const char *name = executor->wiring.outputs[index].name;
    Value output = variant->outputs[index];
    if (output.type != TYPE_FLOAT32)
        return !seed || FAIL(error, "gradients need float32, and the output '%.200s' is %s", name,
                             type_names[output.type]);
    if (seed && value_alike(*seed, output)) {
        plan_set_output_gradient(variant->plan, index, seed->data);
        return true;
    }
    if (seed && (seed->type != TYPE_FLOAT32 || seed->shape.rank))
        return FAIL(error, "the gradient of '%.200s' must be %s, not %s", name,
                    value_phrase(output).text, value_phrase(*seed).text);
    if (!value_allocate(&output, error))
        return false;
    for (size_t i = 0; seed && i < shape_count(output.shape); i++)
        ((float *)output.data)[i] = *(float *)seed->data;
    plan_set_output_gradient(variant->plan, index, output.data);
    free(output.data);
    return true;
}

bool executor_backward(Executor *executor, const Value *const *seeds, Error *error) {
    if (executor->ran == RAN_NOTHING || executor->parameters_changed)
        return FAIL(error, "a backward pass needs a forward pass with the present parameters");
    const Variant *variant = executor->variants[0];
    if (!variant->differentiate &&
        !memchr(variant->gradient_inputs, true, executor->wiring.input_count))
        return FAIL(error, "no gradients were chosen before the forward pass");
    for (int i = 0; i < executor->wiring.output_count; i++)
        if (!send_seed(executor, i, seeds[i], error))
            return false;
    plan_run_backward(variant->plan);
    executor->ran = RAN_BACKWARD;
    executor->has_gradients = variant->differentiate;
    return executor->backend->check(executor->backend, error);
}

bool executor_input_gradient(const Executor *executor, int input, Value *value, Error *error) {
    const Variant *variant = executor->variants[0];
    if (executor->ran != RAN_BACKWARD || !variant->gradient_inputs[input])
        return FAIL(error, "no backward pass has given the gradient of '%.200s'",
                    executor->wiring.inputs[input].name);
    bool is_read = is_needed(executor, input);
    if (!is_read && !executor->inputs[input].data)
        return refuse_unbound(executor, input, error);
    *value = is_read ? variant->inputs[input] : executor->inputs[input];
    if (!value_allocate(value, error))
        return false;
    if (is_read)
        plan_get_input_gradient(variant->plan, variant->input_nodes[input], value->data);
    return check_download(executor, value, error);
}

bool executor_parameter(const Executor *executor, const Tensor *tensor, Plane plane, Value *value,
                        Error *error) {
    *value = (Value){TYPE_FLOAT32, tensor->shape};
    if (!value_allocate(value, error))
        return false;
    executor->backend->download(executor->backend, value->data,
                                store_address(&executor->store, tensor, plane),
                                value_bytes(*value));
    return check_download(executor, value, error);
}

bool executor_step(Executor *executor, ParameterGroup group, Optimizer optimizer, Error *error) {
    const Backend *backend = executor->backend;
    if (!(executor->has_gradients & GROUP_BIT(group)))
        return FAIL(error, "the last backward pass did not give the gradients to step along");
    optimizer.schedule = SCHEDULE_CONSTANT;
    executor->store.groups[group].optimizer = optimizer;
    store_send_rates(&executor->store, GROUP_BIT(group), executor->steps[group]++, 1);
    store_update(&executor->store, GROUP_BIT(group), NULL, NULL, executor->threads);
    executor->parameters_changed = true;
    return backend->check(backend, error);
}

void executor_free(Executor *executor) {
    for (int i = 0; i < MAX_PLANS; i++)
        variant_free(executor->variants[i]);
    for (int i = 0; executor->inputs && i < executor->wiring.input_count; i++)
        free(executor->inputs[i].data);
    free(executor->inputs);
    free(executor->gradient_inputs);
    store_free(&executor->store);
    wiring_free(&executor->wiring);
    *executor = (Executor){0};
}
