// Reductions over whole axes, and over sliding windows. Either way, each output reduces a View.
#include "nn/cpu/general/general.h"

#include <math.h>

typedef struct {
    View members;
    double divisor; // of a mean
} Group;

typedef struct {
    double sum, most;
    int64_t integer_sum, integer_most;
    ptrdiff_t most_at; // the first real maximum or NaN; −1 if there is no member
} Summary;

static Group whole_axes(const Call *call, const int *place) {
    View view = view_whole(call->inputs[0].shape);
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (!call->attributes->general.reduced[axis]) {
            view.offset += place[axis] * view.strides[axis];
            view.shape.dims[axis] = 1;
        }
    return (Group){view, (double)shape_count(view.shape)};
}

// The taps that lie before `end`, when the first lies at `start`.
static int64_t taps_before(Slide slide, int64_t start, int64_t end) {
    return end <= start ? 0 : MIN((end - start + slide.dilation - 1) / slide.dilation, slide.taps);
}

static Group window(const Call *call, const int *place) {
    Shape x = call->inputs[0].shape;
    View view = view_whole(shape_tail(x, 2));
    view.offset = (place[0] * x.dims[1] + place[1]) * (ptrdiff_t)shape_positions(x);
    double padded = 1;
    for (int axis = 0; axis < view.shape.rank; axis++) {
        Slide slide = call->attributes->general.slides[axis];
        int64_t start = (int64_t)place[2 + axis] * slide.stride - slide.before;
        int64_t size = x.dims[2 + axis], skipped = taps_before(slide, start, 0);
        view.shape.dims[axis] = (int)(taps_before(slide, start, size) - skipped);
        if (view.shape.dims[axis])
            view.offset += (start + skipped * slide.dilation) * view.strides[axis];
        view.strides[axis] *= MIN(slide.dilation, size);
        padded *= (double)taps_before(slide, start, size + slide.after);
    }
    bool counts_padding = call->attributes->general.reduction == REDUCE_PADDED_MEAN;
    return (Group){view, counts_padding ? padded : (double)shape_count(view.shape)};
}

static Group group_of(const Call *call, size_t output) {
    int place[MAX_RANK] = {0};
    shape_locate(call->output.shape, output, place);
    return call->op == OP_REDUCE ? whole_axes(call, place) : window(call, place);
}

static Summary summarize(const Operand *x, const View *members) {
    Summary s = {.most = -INFINITY, .most_at = -1};
    s.integer_most = x->type == TYPE_INT64 ? INT64_MIN : x->type == TYPE_INT32 ? INT32_MIN : 0;
    size_t total = shape_count(members->shape);
    for (size_t at = 0; at < total; at += LOCATED) {
        ptrdiff_t offsets[LOCATED];
        size_t count = MIN(total - at, LOCATED);
        view_locate(members, at, count, offsets);
        for (size_t i = 0; type_is_real(x->type) && i < count; i++) {
            double value = element_real(x->data, x->type, offsets[i]);
            bool wins = s.most_at < 0 || (!(value <= s.most) && !isnan(s.most));
            s.sum += value;
            s.most = wins ? value : s.most;
            s.most_at = wins ? offsets[i] : s.most_at;
        }
        for (size_t i = 0; !type_is_real(x->type) && i < count; i++) {
            int64_t value = element_integer(x->data, x->type, offsets[i]);
            s.integer_sum = WRAP(s.integer_sum, +, value);
            s.integer_most = MAX(s.integer_most, value);
        }
    }
    return s;
}

static int64_t column_major_index(Shape x, ptrdiff_t index) {
    if (index < 0)
        return index;
    int place[MAX_RANK];
    shape_locate(x, index, place);
    int64_t within = 0;
    for (int axis = x.rank - 1; axis >= 2; axis--)
        within = within * x.dims[axis] + place[axis];
    return index - index % shape_positions(x) + within;
}

static int64_t integer_result(const Call *call, Summary s, double divisor) {
    switch (call->attributes->general.reduction) {
    case REDUCE_SUM:
        return s.integer_sum;
    case REDUCE_MAX:
        return s.integer_most;
    case REDUCE_ARGMAX:
        return s.most_at;
    case REDUCE_COLUMN_ARGMAX:
        return column_major_index(call->inputs[0].shape, s.most_at);
    default:
        return divisor ? s.integer_sum / (int64_t)divisor : 0;
    }
}

static void forward(const Call *call, const Team *team) {
    Reduction reduction = call->attributes->general.reduction;
    const Operand *y = &call->output;
    Range range = team_share(team, shape_count(y->shape), 1);
    for (size_t i = range.begin; i < range.end; i++) {
        Group group = group_of(call, i);
        Summary s = summarize(&call->inputs[0], &group.members);
        double divisor = reduction == REDUCE_SUM ? 1 : group.divisor;
        if (type_is_real(y->type))
            element_set_real(y->data, y->type, i,
                             reduction == REDUCE_MAX ? s.most : s.sum / divisor);
        else
            element_set_integer(y->data, y->type, i, integer_result(call, s, divisor));
    }
}

static void spread(const Operand *x, const View *members, float gradient) {
    size_t total = shape_count(members->shape);
    for (size_t at = 0; at < total; at += LOCATED) {
        ptrdiff_t offsets[LOCATED];
        size_t count = MIN(total - at, LOCATED);
        view_locate(members, at, count, offsets);
        for (size_t i = 0; i < count; i++)
            x->gradient[offsets[i]] += gradient;
    }
}

static void backward(const Call *call, const Team *team) {
    Reduction reduction = call->attributes->general.reduction;
    const Operand *x = &call->inputs[0];
    size_t count = claim_gradient(x, team) ? shape_count(call->output.shape) : 0;
    for (size_t i = 0; i < count; i++) {
        Group group = group_of(call, i);
        float dy = call->output.gradient[i];
        if (reduction != REDUCE_MAX)
            spread(x, &group.members, reduction == REDUCE_SUM ? dy : dy / (float)group.divisor);
        else if (shape_count(group.members.shape))
            x->gradient[summarize(x, &group.members).most_at] += dy;
    }
}

const Kernel kernel_reduce = {.forward = forward, .backward = backward};
const Kernel kernel_window_pool = {.forward = forward, .backward = backward};
