// Reductions over whole axes, and over sliding windows. Either way, each output reduces a View.
#include "nn/cpu/general/general.h"

#include <math.h>

typedef struct {
    View members;
    double divisor; // 1 unless it is a mean
} Group;

// What is known of the members so far. A real type uses `real`, and the others `integer`.
typedef struct {
    double real;
    int64_t integer;
    ptrdiff_t at; // of the first extreme or NaN, or of a product's first zero; else −1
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
    Group group = call->op == OP_REDUCE ? whole_axes(call, place) : window(call, place);
    Reduction reduction = call->attributes->general.reduction;
    if (reduction != REDUCE_MEAN && reduction != REDUCE_PADDED_MEAN)
        group.divisor = 1;
    return group;
}

static bool is_extreme(Reduction reduction) {
    return reduction == REDUCE_MAX || reduction == REDUCE_MIN || reduction >= REDUCE_ARGMAX;
}

// The result for no members.
static Summary empty_summary(Reduction reduction, DataType type) {
    if (reduction == REDUCE_MIN)
        return (Summary){INFINITY, type_highest(type), -1};
    if (is_extreme(reduction))
        return (Summary){-INFINITY, type_lowest(type), -1};
    return (Summary){reduction == REDUCE_PRODUCT, reduction == REDUCE_PRODUCT, -1};
}

// A product leaves out its first zero, which its gradient needs.
static void include_real(Summary *s, Reduction reduction, double value, ptrdiff_t at) {
    if (is_extreme(reduction)) {
        bool loses = reduction == REDUCE_MIN ? value >= s->real : value <= s->real;
        if (s->at < 0 || (!loses && !isnan(s->real)))
            *s = (Summary){.real = value, .at = at};
    } else if (reduction != REDUCE_PRODUCT) {
        s->real += value;
    } else if (value == 0 && s->at < 0) {
        s->at = at;
    } else {
        s->real *= value;
    }
}

static void include_integer(Summary *s, Reduction reduction, int64_t value, ptrdiff_t at) {
    if (!is_extreme(reduction))
        s->integer =
            reduction == REDUCE_PRODUCT ? WRAP(s->integer, *, value) : WRAP(s->integer, +, value);
    else if (s->at < 0 || (reduction == REDUCE_MIN ? value < s->integer : value > s->integer))
        *s = (Summary){.integer = value, .at = at};
}

static Summary summarize(const Operand *x, Reduction reduction, const View *members) {
    Summary s = empty_summary(reduction, x->type);
    size_t total = shape_count(members->shape);
    for (size_t at = 0; at < total; at += LOCATED) {
        ptrdiff_t offsets[LOCATED];
        size_t count = MIN(total - at, LOCATED);
        view_locate(members, at, count, offsets);
        for (size_t i = 0; type_is_real(x->type) && i < count; i++)
            include_real(&s, reduction, element_real(x->data, x->type, offsets[i]), offsets[i]);
        for (size_t i = 0; !type_is_real(x->type) && i < count; i++)
            include_integer(&s, reduction, element_integer(x->data, x->type, offsets[i]),
                            offsets[i]);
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
    case REDUCE_ARGMAX:
        return s.at;
    case REDUCE_COLUMN_ARGMAX:
        return column_major_index(call->inputs[0].shape, s.at);
    default:
        return divisor ? s.integer / (int64_t)divisor : 0;
    }
}

static void forward(const Call *call, const Team *team) {
    Reduction reduction = call->attributes->general.reduction;
    const Operand *y = &call->output;
    Range range = team_share(team, shape_count(y->shape), 1);
    for (size_t i = range.begin; i < range.end; i++) {
        Group group = group_of(call, i);
        Summary s = summarize(&call->inputs[0], reduction, &group.members);
        if (reduction == REDUCE_PRODUCT && s.at >= 0)
            s.real *= 0;
        if (type_is_real(y->type))
            element_set_real(y->data, y->type, i, s.real / group.divisor);
        else
            element_set_integer(y->data, y->type, i, integer_result(call, s, group.divisor));
    }
}

// Adds `gradient` to each member's, or for a product `gradient` / the member.
static void spread(const Operand *x, const View *members, double gradient, bool is_product) {
    size_t total = shape_count(members->shape);
    for (size_t at = 0; at < total; at += LOCATED) {
        ptrdiff_t offsets[LOCATED];
        size_t count = MIN(total - at, LOCATED);
        view_locate(members, at, count, offsets);
        for (size_t i = 0; i < count; i++)
            x->gradient[offsets[i]] +=
                (float)(is_product ? gradient / x->data[offsets[i]] : gradient);
    }
}

static void backward(const Call *call, const Team *team) {
    Reduction reduction = call->attributes->general.reduction;
    const Operand *x = &call->inputs[0];
    size_t count = claim_gradient(x, team) ? shape_count(call->output.shape) : 0;
    for (size_t i = 0; i < count; i++) {
        Group group = group_of(call, i);
        double dy = call->output.gradient[i];
        if (!is_extreme(reduction) && reduction != REDUCE_PRODUCT) {
            spread(x, &group.members, dy / group.divisor, false);
            continue;
        }
        Summary s = summarize(x, reduction, &group.members);
        if (reduction == REDUCE_PRODUCT)
            dy *= s.real;
        if (s.at >= 0)
            x->gradient[s.at] += (float)dy;
        else
            spread(x, &group.members, dy, true);
    }
}

const Kernel kernel_reduce = {.forward = forward, .backward = backward};
const Kernel kernel_window_pool = {.forward = forward, .backward = backward};
