// Kernels that move elements: views, concatenation, gathering and scattering.
#include "nn/cpu/general/general.h"

#include "nn/formulas/scatter.h"
#include "nn/formulas/select.h"

static void view_forward(const Call *call, const Team *team) {
    const View *view = &call->attributes->general.view;
    const Operand x = call->inputs[0], y = call->output;
    size_t size = type_size(y.type);
    Range range = team_share(team, shape_count(y.shape), LOCATED);
    if (range.begin < range.end && view_is_dense(view)) {
        memcpy(address_of(&y, range.begin), address_of(&x, view->offset + range.begin),
               (range.end - range.begin) * size);
        return;
    }
    for (size_t at = range.begin; at < range.end; at += LOCATED) {
        ptrdiff_t offsets[LOCATED];
        size_t count = MIN(range.end - at, LOCATED);
        view_locate(view, at, count, offsets);
        for (size_t i = 0; i < count; i++)
            if (size == 4) // a copy of constant size is one instruction
                memcpy(y.data + at + i, x.data + offsets[i], 4);
            else
                memcpy(address_of(&y, at + i), address_of(&x, offsets[i]), size);
    }
}

static void view_backward(const Call *call, const Team *team) {
    size_t total = claim_gradient(&call->inputs[0], team) ? shape_count(call->output.shape) : 0;
    for (size_t at = 0; at < total; at += LOCATED) {
        ptrdiff_t offsets[LOCATED];
        size_t count = MIN(total - at, LOCATED);
        view_locate(&call->attributes->general.view, at, count, offsets);
        for (size_t i = 0; i < count; i++)
            call->inputs[0].gradient[offsets[i]] += call->output.gradient[at + i];
    }
}

// Forward, copies a run of elements to the output. Backward, adds their gradient to the input's.
static void move(const Call *call, const Operand *x, size_t from, size_t to, size_t count,
                 bool backward) {
    if (!backward)
        memcpy(address_of(&call->output, to), address_of(x, from), count * type_size(x->type));
    for (size_t i = 0; backward && i < count; i++)
        x->gradient[from + i] += call->output.gradient[to + i];
}

static void concat(const Call *call, const Team *team, bool backward) {
    int axis = call->attributes->general.axis;
    size_t width = shape_count_from(call->output.shape, axis), column = 0;
    size_t count = width ? shape_count(call->output.shape) / width : 0;
    Range rows = backward ? (Range){0, count} : team_share(team, count, 1);
    for (const Operand *x = call->inputs; x < call->inputs + call->input_count; x++) {
        size_t length = shape_count_from(x->shape, axis);
        if (!backward || claim_gradient(x, team))
            for (size_t row = rows.begin; row < rows.end; row++)
                move(call, x, row * length, row * width + column, length, backward);
        column += length;
    }
}

static void gather(const Call *call, const Team *team, bool backward) {
    const Operand *x = &call->inputs[0];
    const Gathering g = gathering_of(call);
    size_t count = g.batches * g.picks;
    Range range =
        backward ? (Range){0, claim_gradient(x, team) ? count : 0} : team_share(team, count, 1);
    for (size_t i = range.begin; i < range.end; i++) {
        ptrdiff_t from = gathered_run(&g, i);
        if (from >= 0)
            move(call, x, from * g.run, i * g.run, g.run, backward);
    }
}

static void concat_forward(const Call *call, const Team *team) {
    concat(call, team, false);
}

static void concat_backward(const Call *call, const Team *team) {
    concat(call, team, true);
}

static void gather_forward(const Call *call, const Team *team) {
    gather(call, team, false);
}

static void gather_backward(const Call *call, const Team *team) {
    gather(call, team, true);
}

static void scatter_forward(const Call *call, const Team *team) {
    const Scatter s = scatter_of(call);
    if (team->thread != 0)
        return;
    move(call, &s.x, 0, 0, s.count, false);
    scatter_apply(&s, call->output.data, NULL);
}

static void scatter_backward(const Call *call, const Team *team) {
    const Scatter s = scatter_of(call);
    claim_gradient(&s.x, team);
    claim_gradient(&s.updates, team);
    if (team->thread == 0)
        scatter_add_gradients(&s, call->output.gradient, team_scratch(call, 0));
}

const Kernel kernel_view = {.forward = view_forward, .backward = view_backward};
const Kernel kernel_concat = {.forward = concat_forward, .backward = concat_backward};
const Kernel kernel_gather = {.forward = gather_forward, .backward = gather_backward};
const Kernel kernel_gather_nd = {.forward = gather_forward, .backward = gather_backward};
const Kernel kernel_scatter = {
    .prepare = scatter_prepare, .forward = scatter_forward, .backward = scatter_backward};
