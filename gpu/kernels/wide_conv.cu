// The convolution ops. Wide ones go to cuDNN, with tasks that arrange its filter and add the bias.
// All others are left to conv.cu.
#include "gpu/kernels/conv.cuh"

extern "C" {
#include "gpu/conv_plan.h"
}

namespace {

// The plan's scratch memory holds cuDNN's workspace, and then a ∂x that is to be added to another.
struct WideConv {
    Conv conv;
    ConvPlan plans[CONV_PASSES];
    size_t workspace_count;
    float *filter, *filter_gradient; // [out][taps][in]
    float *partials;                 // of the bias's gradient, [cases][out]
};

} // namespace

static bool is_wide(const Call *call, ConvProblem *problem) {
    return conv_problem_of(problem, &call->attributes->conv, call->inputs[0].shape,
                           call->output.shape.dims[1], options_of(call).prefers_libraries);
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    constexpr size_t ALIGNMENT = 64; // floats
    ConvProblem problem;
    if (!is_wide(call, &problem))
        return conv_prepare(call, pool, error);
    const Operand &x = call->inputs[0], &weight = call->inputs[1];
    WideConv &wide = create_state<WideConv>(call, pool) = {conv_describe(call)};
    const bool wanted[CONV_PASSES] = {true, x.gradient != nullptr, weight.gradient != nullptr};
    problem.tf32 = wide.conv.tf32;
    for (ConvPass pass : {CONV_FORWARD, CONV_INPUT_GRADIENT, CONV_FILTER_GRADIENT}) {
        problem.pass = pass;
        if (wanted[pass] &&
            !conv_plan_find(&wide.plans[pass], queue_enter(call->memory->backend), &problem, error))
            return false;
        size_t floats = wide.plans[pass].workspace_bytes / sizeof(float) + 1;
        wide.workspace_count = std::max(wide.workspace_count, round_up(floats, ALIGNMENT));
    }
    call->scratch_count = wide.workspace_count + (gradient_of(x).accumulate ? count_of(x) : 0);
    return call_allocate(call, wide.filter, count_of(weight), error) &&
           (!weight.gradient ||
            call_allocate(call, wide.filter_gradient, count_of(weight), error)) &&
           (!optional_input(call, 2).gradient ||
            call_allocate(call, wide.partials, size_t{wide.conv.cases} * wide.conv.out, error));
}

static FilterOrder cudnn_order(const Conv &conv) {
    return {conv.in, 1, conv.taps * conv.in};
}

// For a gradient, y is ∂y.
static void add_pass(const Call *call, const Queue *queue, ConvPass pass, float *x, float *filter,
                     float *y) {
    const WideConv &wide = state_of<WideConv>(call);
    const ConvPlan plan = wide.plans[pass];
    float *workspace = call->scratch;
    // In the order of ConvPass, each of which writes one of them.
    const Accesses tensors = {all_of(y, count_of(call->output)),
                              all_of(x, count_of(call->inputs[0])),
                              all_of(filter, wide.conv.filter_count())};
    add_call(queue, "cuDNN",
             [=](const Queue *own) { conv_plan_run(own, &plan, x, filter, y, workspace); }, tensors,
             {tensors[pass], all_of(workspace, wide.workspace_count)});
}

// y += x, where x repeats for each row of y unless it `has_rows`.
static void add_to(const Queue *queue, const Operand &tensor, float *y, const float *x,
                   bool has_rows) {
    const Tiles tiles = tiles_of(tensor.shape);
    const unsigned count = count_of(tensor), channels = size_of(tensor, 1);
    const Axes axes = has_rows ? axes_of({{count, {1, 1}}})
                               : axes_of({{count / channels, {channels, 0}}, {channels, {1, 1}}});
    add_task(queue, Map{.tiling = tiles.values(), .y = {y, true}, .term = copy_of(x), .axes = axes},
             tiles.grid, {all_of(x, has_rows ? count : channels)}, {tile_of(y, tiles)});
}

static void forward(const Call *call, const Queue *queue) {
    ConvProblem problem;
    if (!is_wide(call, &problem))
        return conv_forward(call, queue);
    const WideConv &wide = state_of<WideConv>(call);
    add_map(queue, {wide.filter}, copy_of(call->inputs[1].data),
            wide.conv.filter_axes(cudnn_order(wide.conv), wide.conv.order));
    add_pass(call, queue, CONV_FORWARD, call->inputs[0].data, wide.filter, call->output.data);
    if (const float *bias = optional_input(call, 2).data)
        add_to(queue, call->output, call->output.data, bias, false);
}

// Over each case's positions, and then over the cases.
static void add_bias_gradient(const Call *call, const Queue *queue) {
    const WideConv &wide = state_of<WideConv>(call);
    const unsigned cases = wide.conv.cases, positions = wide.conv.positions, out = wide.conv.out;
    const Axis channels = {out, {1, 1}};
    add_reduce(queue, {wide.partials}, copy_of(call->output.gradient),
               {{cases, {out, positions * out}}, channels}, {{positions, {0, out}}});
    add_reduce(queue, gradient_of(call->inputs[2]), copy_of(wide.partials), {channels},
               {{cases, {0, out}}});
}

static void backward(const Call *call, const Queue *queue) {
    ConvProblem problem;
    if (!is_wide(call, &problem))
        return conv_backward(call, queue);
    const WideConv &wide = state_of<WideConv>(call);
    const Operand &x = call->inputs[0], &weight = call->inputs[1];
    float *dy = call->output.gradient;
    if (x.gradient) {
        float *dx = x.accumulate ? call->scratch + wide.workspace_count : x.gradient;
        add_pass(call, queue, CONV_INPUT_GRADIENT, dx, wide.filter, dy);
        if (x.accumulate)
            add_to(queue, x, x.gradient, dx, true);
    }
    if (weight.gradient) {
        add_pass(call, queue, CONV_FILTER_GRADIENT, x.data, wide.filter_gradient, dy);
        add_map(queue, gradient_of(weight), copy_of(wide.filter_gradient),
                wide.conv.filter_axes(wide.conv.order, cudnn_order(wide.conv)));
    }
    if (wide.partials)
        add_bias_gradient(call, queue);
}

KERNEL(conv) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(conv_transpose) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(tap_conv) = {.prepare = prepare, .forward = forward, .backward = backward};
