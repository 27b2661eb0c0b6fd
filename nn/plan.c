// With n nodes, node i runs forward at moment i and backward at moment 2n − 1 − i. Buffer i holds
// its value, and buffer n + i its gradient.
#include "nn/plan.h"

#include "base/numbers.h"
#include "nn/arena.h"
#include "nn/layout.h"

#include <stdlib.h>

typedef struct {
    bool differentiated;   // it depends on a parameter or input whose gradient is wanted
    NodeId gradient_owner; // itself, or a later node whose gradient is also this one's
    bool gradient_written; // by the backward steps bound so far
    float *data, *gradient;
} Slot;

struct Plan {
    const Store *store;
    PlanOptions options;
    LaidOut laid_out;
    Slot *slots; // by node
    Buffer *buffers;
    Call *calls; // by node
    Step *forward, *backward;
    int forward_count, backward_count;
    Pool pool;
    DevicePool memory;
};

static const Node *node_at(const Plan *plan, NodeId id) {
    return &plan->laid_out.graph.nodes[id];
}

// A sum passes its gradient on unchanged, so an input that nothing else reads can share the buffer.
static bool shares_gradient(const Plan *plan, NodeId id, NodeId input, const int *uses) {
    return node_at(plan, id)->op == OP_ADD && uses[input] == 1 &&
           op_info(node_at(plan, input)->op) &&
           shape_equal(node_at(plan, input)->shape, node_at(plan, id)->shape);
}

// Unmarks the nodes that no gradient reaches, such as those that only a comparison reads.
static void drop_unreached(Plan *plan) {
    const LaidOut *laid_out = &plan->laid_out;
    bool *reached = NEW(bool, laid_out->graph.count);
    for (int i = 0; i < laid_out->output_count; i++)
        reached[laid_out->outputs[i]] = true;
    for (NodeId id = laid_out->graph.count - 1; id >= 0; id--) {
        plan->slots[id].differentiated &= reached[id];
        for (int i = 0; i < node_at(plan, id)->input_count; i++)
            reached[node_at(plan, id)->inputs[i]] |= plan->slots[id].differentiated;
    }
    free(reached);
}

static void trace_gradients(Plan *plan) {
    const LaidOut *laid_out = &plan->laid_out;
    const Graph *graph = &laid_out->graph;
    for (int i = 0; i < plan->options.gradient_input_count; i++)
        if (laid_out->ids[plan->options.gradient_inputs[i]] != NO_NODE)
            plan->slots[laid_out->ids[plan->options.gradient_inputs[i]]].differentiated = true;
    for (int i = 0; i < laid_out->output_count; i++)
        plan->slots[laid_out->outputs[i]].gradient_written = true; // by the caller
    for (NodeId id = 0; id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        Slot *slot = &plan->slots[id];
        slot->gradient_owner = id;
        slot->differentiated |=
            node->op == OP_PARAMETER && plan->options.differentiate & GROUP_BIT(node->group);
        for (int i = 0; i < node->input_count; i++)
            slot->differentiated |= plan->slots[node->inputs[i]].differentiated;
        slot->differentiated &= node->type == TYPE_FLOAT32;
    }
    drop_unreached(plan);
    int *uses = graph_count_uses_of(graph, laid_out->outputs, laid_out->output_count);
    for (NodeId id = graph->count - 1; id >= 0; id--)
        for (int i = 0; i < graph->nodes[id].input_count; i++)
            if (shares_gradient(plan, id, graph->nodes[id].inputs[i], uses))
                plan->slots[graph->nodes[id].inputs[i]].gradient_owner =
                    plan->slots[id].gradient_owner;
    free(uses);
}

static size_t bytes_of(const Plan *plan, NodeId id) {
    return value_bytes(graph_value(&plan->laid_out.graph, id));
}

// Even an empty tensor has an address.
static size_t floats_of(const Plan *plan, NodeId id) {
    return MAX(1, round_up(bytes_of(plan, id), sizeof(float)) / sizeof(float));
}

// The floats that a node saves for its backward pass follow its output in one buffer. Returns their
// offset, or 0 if it saves none.
static size_t saved_offset(const Plan *plan, NodeId id) {
    const OpInfo *info = op_info(node_at(plan, id)->op);
    return info && info->saved && plan->slots[id].differentiated ? round_up(floats_of(plan, id), 16)
                                                                 : 0;
}

static void use_value(const Plan *plan, Buffer *buffers, NodeId id, int moment) {
    const Node *node = node_at(plan, id);
    size_t count = floats_of(plan, id);
    if (saved_offset(plan, id))
        count = saved_offset(plan, id) + op_info(node->op)->saved(&node->attributes, node->shape);
    if (node->op != OP_PARAMETER && node->op != OP_CONSTANT)
        buffer_use(&buffers[id], count, moment);
}

static void use_gradient(const Plan *plan, Buffer *buffers, NodeId id, int moment) {
    if (node_at(plan, id)->op != OP_PARAMETER && plan->slots[id].differentiated)
        buffer_use(&buffers[plan->laid_out.graph.count + plan->slots[id].gradient_owner],
                   floats_of(plan, id), moment);
}

static void trace_lifetimes(const Plan *plan, Buffer *buffers) {
    int count = plan->laid_out.graph.count;
    for (int i = 0; i < plan->laid_out.output_count; i++) {
        use_value(plan, buffers, plan->laid_out.outputs[i], 2 * count);
        use_gradient(plan, buffers, plan->laid_out.outputs[i], count);
    }
    for (NodeId id = 0; id < count; id++) {
        const Node *node = node_at(plan, id);
        const OpInfo *info = op_info(node->op);
        if (!info) { // an input stays as it was set, for any number of runs
            use_value(plan, buffers, id, 0);
            use_value(plan, buffers, id, 2 * count);
            use_gradient(plan, buffers, id, 2 * count);
            continue;
        }
        use_value(plan, buffers, id, id);
        for (int i = 0; i < node->input_count; i++)
            use_value(plan, buffers, node->inputs[i], id);
        if (!plan->slots[id].differentiated)
            continue;
        int backward = 2 * count - 1 - id;
        int last_read = plan->options.keep_values ? 2 * count : backward;
        use_gradient(plan, buffers, id, backward);
        if (info->backward_reads_output)
            use_value(plan, buffers, id, last_read);
        for (int i = 0; i < node->input_count; i++) {
            use_gradient(plan, buffers, node->inputs[i], backward);
            if (info->backward_reads_inputs)
                use_value(plan, buffers, node->inputs[i], last_read);
        }
    }
}

static float *allocate(Plan *plan, size_t count, Error *error) {
    float *block = device_pool_allocate(&plan->memory, count * sizeof(float), error);
    if (!block && plan->options.batch)
        error_prefix(error, "with a batch_size of %d", plan->options.batch);
    return block;
}

// Returns the floats that the arena needs.
static size_t place_tensors(Plan *plan) {
    int count = plan->laid_out.graph.count;
    plan->buffers = POOL_NEW(&plan->pool, Buffer, 2 * (size_t)count);
    trace_lifetimes(plan, plan->buffers);
    plan->buffers[count + plan->laid_out.outputs[0]].count = 0; // see bind_output_gradient
    if (plan->options.isolate)
        return 0;
    size_t apart = arena_place_apart(plan->buffers, 2 * count);
    return apart * sizeof(float) <= plan->store->backend->spare_bytes
               ? apart
               : arena_place(plan->buffers, 2 * count);
}

static bool bind_tensors(Plan *plan, float *arena, Error *error) {
    int count = plan->laid_out.graph.count;
    for (int i = 0; i < 2 * count; i++) {
        const Buffer *buffer = &plan->buffers[i];
        if (!buffer->count)
            continue;
        float *memory =
            plan->options.isolate ? allocate(plan, buffer->count, error) : arena + buffer->offset;
        if (!memory)
            return false;
        *(i < count ? &plan->slots[i].data : &plan->slots[i - count].gradient) = memory;
    }
    return true;
}

// The output's gradient lies outside the arena, so that it keeps its values from one run to the
// next.
static bool bind_output_gradient(Plan *plan, Error *error) {
    Slot *slot = &plan->slots[plan->laid_out.outputs[0]];
    size_t count = shape_count(node_at(plan, plan->laid_out.outputs[0])->shape);
    if (!slot->differentiated || slot->gradient)
        return true;
    slot->gradient = allocate(plan, count, error);
    if (slot->gradient && count == 1)
        plan->memory.backend->upload(plan->memory.backend, slot->gradient, &(float){1},
                                     sizeof(float));
    return slot->gradient != NULL;
}

static bool bind_parameters(Plan *plan, Error *error) {
    for (NodeId id = 0; id < plan->laid_out.graph.count; id++) {
        const Node *node = node_at(plan, id);
        if (node->op == OP_CONSTANT && !(plan->slots[id].data = device_pool_copy(
                                             &plan->memory, node->data, bytes_of(plan, id), error)))
            return false;
        if (node->op != OP_PARAMETER)
            continue;
        const Tensor *tensor = store_expect(plan->store, node, error);
        if (!tensor)
            return false;
        plan->slots[id].data = store_address(plan->store, tensor, PLANE_VALUE);
        if (plan->slots[id].differentiated)
            plan->slots[id].gradient = store_address(plan->store, tensor, PLANE_GRADIENT);
    }
    return true;
}

static Operand operand_of(const Plan *plan, NodeId id) {
    const Slot *slot = &plan->slots[id];
    return (Operand){.shape = node_at(plan, id)->shape,
                     .type = node_at(plan, id)->type,
                     .layout = plan->laid_out.layouts[id],
                     .data = slot->data,
                     .gradient = slot->gradient,
                     .accumulate = slot->gradient_written};
}

// Calls are bound from last to first, the order in which they write gradients.
static void bind_call(Plan *plan, NodeId id, const Kernel *kernel) {
    const Node *node = node_at(plan, id);
    Call *call = &plan->calls[id];
    *call = (Call){.op = node->op,
                   .attributes = &node->attributes,
                   .input_count = node->input_count,
                   .inputs = POOL_NEW(&plan->pool, Operand, node->input_count),
                   .output = operand_of(plan, id),
                   .mode = plan->options.mode,
                   .threads = plan->options.threads,
                   .memory = &plan->memory};
    if (saved_offset(plan, id))
        call->saved = call->output.data + saved_offset(plan, id);
    bool writes_gradient = false;
    for (int i = 0; i < node->input_count; i++) {
        Slot *input = &plan->slots[node->inputs[i]];
        call->inputs[i] = operand_of(plan, node->inputs[i]);
        if (!plan->slots[id].differentiated)
            continue;
        writes_gradient |= call->inputs[i].gradient != NULL;
        input->gradient_written = true;
        if (input->differentiated && input->gradient_owner != node->inputs[i])
            input->gradient = call->output.gradient;
    }
    if (writes_gradient)
        plan->backward[plan->backward_count++] = (Step){kernel->backward, call};
}

// Raises `scratch_count` to the floats that the kernels need.
static bool bind_kernels(Plan *plan, size_t *scratch_count, Error *error) {
    int count = plan->laid_out.graph.count;
    const Kernel *const *kernels = plan->store->backend->kernels;
    for (NodeId id = count - 1; id >= 0; id--) {
        const Kernel *kernel = kernels[node_at(plan, id)->op];
        const Node *node = node_at(plan, id);
        if (!kernel)
            continue;
        if (!kernel->backward && plan->slots[id].differentiated)
            return FAIL(error, "%s has no gradient", op_name(node->op));
        bind_call(plan, id, kernel);
        if (kernel->prepare && !kernel->prepare(&plan->calls[id], &plan->pool, error))
            return false;
        *scratch_count = MAX(*scratch_count, plan->calls[id].scratch_count * plan->options.threads);
    }
    for (NodeId id = 0; id < count; id++) {
        const Kernel *kernel = kernels[node_at(plan, id)->op];
        if (kernel)
            plan->forward[plan->forward_count++] = (Step){kernel->forward, &plan->calls[id]};
    }
    return true;
}

static bool trace(Plan *plan, const Graph *graph, Error *error) {
    const PlanOptions *options = &plan->options;
    if (!layout_assign(&plan->laid_out, graph,
                       options->outputs ? options->outputs : &options->output,
                       options->outputs ? options->output_count : 1, options->batch, error))
        return false;
    int count = plan->laid_out.graph.count;
    plan->slots = POOL_NEW(&plan->pool, Slot, count);
    plan->calls = POOL_NEW(&plan->pool, Call, count);
    plan->forward = POOL_NEW(&plan->pool, Step, count);
    plan->backward = POOL_NEW(&plan->pool, Step, count);
    trace_gradients(plan);
    return true;
}

// Builds plans that share one arena and one scratch block. The first plan owns both.
static bool build(Plan **plans, int count, const Graph *graph, Error *error) {
    size_t arena_count = 0, scratch_count = 0;
    for (int i = 0; i < count; i++) {
        if (!trace(plans[i], graph, error))
            return false;
        size_t own_count = place_tensors(plans[i]);
        arena_count = MAX(arena_count, own_count);
    }
    float *arena = allocate(plans[0], arena_count, error);
    for (int i = 0; i < count; i++)
        if (!arena || !bind_tensors(plans[i], arena, error) || !bind_parameters(plans[i], error) ||
            !bind_output_gradient(plans[i], error) ||
            !bind_kernels(plans[i], &scratch_count, error))
            return false;
    float *scratch = allocate(plans[0], scratch_count, error);
    for (int i = 0; i < count; i++)
        for (NodeId id = 0; id < plans[i]->laid_out.graph.count; id++)
            plans[i]->calls[id].scratch = scratch;
    return scratch != NULL;
}

bool plan_create_group(Plan **plans, const PlanOptions *options, int count, const Graph *graph,
                       const Store *store, Error *error) {
    for (int i = 0; i < count; i++) {
        plans[i] = NEW(Plan, 1);
        *plans[i] = (Plan){.store = store, .options = options[i], .memory = {store->backend}};
    }
    if (build(plans, count, graph, error))
        return true;
    for (int i = 0; i < count; i++) {
        plan_free(plans[i]);
        plans[i] = NULL;
    }
    return false;
}

Plan *plan_create(const Graph *graph, const Store *store, PlanOptions options, Error *error) {
    Plan *plan;
    plan_create_group(&plan, &options, 1, graph, store, error);
    return plan;
}

float *plan_input(const Plan *plan, NodeId input) {
    NodeId id = plan->laid_out.ids[input];
    return id == NO_NODE ? NULL : plan->slots[id].data;
}

const float *plan_output(const Plan *plan) {
    return plan->slots[plan->laid_out.outputs[0]].data;
}

void plan_set_input(Plan *plan, NodeId input, const void *values) {
    const Backend *backend = plan->store->backend;
    NodeId id = plan->laid_out.ids[input];
    if (id != NO_NODE)
        backend->upload(backend, plan->slots[id].data, values, bytes_of(plan, id));
}

void plan_run_forward(Plan *plan) {
    plan->store->backend->run(plan->store->backend, plan->forward, plan->forward_count,
                              plan->options.threads);
}

void plan_get_output(const Plan *plan, int index, void *values) {
    NodeId id = plan->laid_out.outputs[index];
    plan->store->backend->download(plan->store->backend, values, plan->slots[id].data,
                                   bytes_of(plan, id));
}

void plan_set_output_gradient(Plan *plan, int index, const float *gradient) {
    NodeId id = plan->laid_out.outputs[index];
    if (plan->slots[id].differentiated)
        plan->store->backend->upload(plan->store->backend, plan->slots[id].gradient, gradient,
                                     bytes_of(plan, id));
}

void plan_run_backward(Plan *plan) {
    if (plan->backward_count)
        plan->store->backend->run(plan->store->backend, plan->backward, plan->backward_count,
                                  plan->options.threads);
}

void plan_get_input_gradient(const Plan *plan, NodeId input, float *gradient) {
    NodeId id = plan->laid_out.ids[input];
    if (id != NO_NODE && plan->slots[id].differentiated)
        plan->store->backend->download(plan->store->backend, gradient, plan->slots[id].gradient,
                                       bytes_of(plan, id));
}

void plan_forward(Plan *plan, float *output) {
    plan_run_forward(plan);
    if (output)
        plan_get_output(plan, 0, output);
}

void plan_backward(Plan *plan, const float *output_gradient) {
    if (output_gradient)
        plan_set_output_gradient(plan, 0, output_gradient);
    plan_run_backward(plan);
}

void plan_free(Plan *plan) {
    if (!plan)
        return;
    device_pool_free(&plan->memory);
    layout_free(&plan->laid_out);
    pool_free(&plan->pool);
    free(plan);
}
