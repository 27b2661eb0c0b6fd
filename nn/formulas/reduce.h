// Reductions, one output at a time. Each reduces a window of the input, which for a REDUCE spans
// whole axes. A back end defines FORMULA.
#pragma once

#include "base/numbers.h"
#include "nn/backend.h"

#include <math.h>

typedef struct {
    Reduction reduction;
    Operand x, y;
    View whole;             // of x
    Slide slides[MAX_RANK]; // for every axis
    int64_t if_empty;       // the result for no members, if it is not real
} Reducer;

static inline Reducer reducer_of(const Call *call) {
    const GeneralAttributes *attributes = &call->attributes->general;
    const Operand x = call->inputs[0];
    Reducer r = {attributes->reduction, x, call->output, view_whole(x.shape)};
    for (int axis = 0; axis < x.shape.rank; axis++) {
        Slide plain = {attributes->reduced[axis] ? x.shape.dims[axis] : 1, 1, 1};
        r.slides[axis] = call->op == OP_REDUCE || axis < 2 ? plain : attributes->slides[axis - 2];
    }
    if (!type_is_real(x.type))
        r.if_empty = r.reduction == REDUCE_MIN   ? type_highest(x.type)
                     : r.reduction == REDUCE_MAX ? type_lowest(x.type)
                                                 : r.reduction == REDUCE_PRODUCT;
    return r;
}

typedef struct {
    View members; // without the axes of size 1
    size_t count;
    double divisor; // 1 unless it is a mean
} Window;

// The taps that lie before `end`, when the first lies at `start`.
FORMULA int64_t taps_before(Slide slide, int64_t start, int64_t end) {
    int64_t room = end - start;
    if (slide.dilation > 1)
        room = (room + slide.dilation - 1) / slide.dilation;
    return room <= 0 ? 0 : MIN(room, slide.taps);
}

FORMULA Window window_of(const Reducer *r, size_t output) {
    int place[MAX_RANK];
    for (int axis = r->y.shape.rank - 1; axis >= 0; axis--) {
        place[axis] = (int)((unsigned)output % r->y.shape.dims[axis]);
        output = (unsigned)output / r->y.shape.dims[axis];
    }
    Window w = {{{0}}, 1, 1};
    for (int axis = 0; axis < r->y.shape.rank; axis++) {
        Slide slide = r->slides[axis];
        int64_t start = (int64_t)place[axis] * slide.stride - slide.before;
        int64_t size = r->x.shape.dims[axis], skipped = taps_before(slide, start, 0);
        int taps = (int)(taps_before(slide, start, size) - skipped);
        if (taps)
            w.members.offset += (start + skipped * slide.dilation) * r->whole.strides[axis];
        if (taps > 1) {
            w.members.strides[w.members.shape.rank] = r->whole.strides[axis] * slide.dilation;
            w.members.shape.dims[w.members.shape.rank++] = taps;
        }
        w.count *= taps;
        if (r->reduction == REDUCE_PADDED_MEAN)
            w.divisor *= (double)taps_before(slide, start, size + slide.after);
    }
    if (r->reduction == REDUCE_MEAN)
        w.divisor = (double)w.count;
    return w;
}

// What is known of the members so far. A real type uses `real`, and the others `integer`.
typedef struct {
    double real;
    int64_t integer;
    ptrdiff_t at; // of the first extreme or NaN, or of a product's first zero; else −1
} Summary;

FORMULA bool is_extreme(Reduction reduction) {
    return reduction == REDUCE_MAX || reduction == REDUCE_MIN || reduction >= REDUCE_ARGMAX;
}

// A product leaves out its first zero, which its gradient needs.
FORMULA void include_real(Summary *s, Reduction reduction, double value, ptrdiff_t at) {
    if (is_extreme(reduction)) {
        bool loses = reduction == REDUCE_MIN ? value >= s->real : value <= s->real;
        if (s->at < 0 || (!loses && !isnan(s->real))) {
            s->real = value;
            s->at = at;
        }
    } else if (reduction != REDUCE_PRODUCT) {
        s->real += value;
    } else if (value == 0 && s->at < 0) {
        s->at = at;
    } else {
        s->real *= value;
    }
}

FORMULA void include_integer(Summary *s, Reduction reduction, int64_t value, ptrdiff_t at) {
    if (!is_extreme(reduction)) {
        s->integer =
            reduction == REDUCE_PRODUCT ? WRAP(s->integer, *, value) : WRAP(s->integer, +, value);
    } else if (s->at < 0 || (reduction == REDUCE_MIN ? value < s->integer : value > s->integer)) {
        s->integer = value;
        s->at = at;
    }
}

FORMULA Summary summarize(const Reducer *r, const Window *w) {
    const Operand *x = &r->x;
    Summary s = {r->reduction == REDUCE_PRODUCT ? 1. : 0., r->if_empty, -1};
    if (is_extreme(r->reduction))
        s.real = r->reduction == REDUCE_MIN ? INFINITY : -INFINITY;
    int place[MAX_RANK] = {0};
    ptrdiff_t at = w->members.offset;
    for (size_t i = 0; i < w->count; i++, at += view_advance(&w->members, place))
        if (type_is_real(x->type))
            include_real(&s, r->reduction, element_real(x->data, x->type, at), at);
        else
            include_integer(&s, r->reduction, element_integer(x->data, x->type, at), at);
    return s;
}

// Counts the spatial axes the other way round.
FORMULA int64_t column_major_index(const Shape *x, ptrdiff_t index) {
    if (index < 0)
        return index;
    int64_t within = 0, positions = 1;
    for (int axis = x->rank - 1; axis >= 2; axis--) {
        within = within * x->dims[axis] + index % x->dims[axis];
        index /= x->dims[axis];
        positions *= x->dims[axis];
    }
    return index * positions + within;
}

FORMULA void reduce_output(const Reducer *r, size_t output) {
    const Window w = window_of(r, output);
    Summary s = summarize(r, &w);
    if (r->reduction == REDUCE_PRODUCT && s.at >= 0)
        s.real *= 0;
    if (r->reduction >= REDUCE_ARGMAX)
        s.integer = r->reduction == REDUCE_ARGMAX ? s.at : column_major_index(&r->x.shape, s.at);
    if (type_is_real(r->y.type))
        element_set_real(r->y.data, r->y.type, output, s.real / w.divisor);
    else
        element_set_integer(r->y.data, r->y.type, output,
                            w.divisor ? s.integer / (int64_t)w.divisor : 0);
}

// Adds one output's gradient to those of its members.
FORMULA void reduce_add_gradient(const Reducer *r, size_t output) {
    const Window w = window_of(r, output);
    bool is_product = r->reduction == REDUCE_PRODUCT;
    double dy = r->y.gradient[output] / w.divisor;
    if (is_product || is_extreme(r->reduction)) {
        Summary s = summarize(r, &w);
        dy *= is_product ? s.real : 1;
        if (s.at >= 0) {
            r->x.gradient[s.at] += (float)dy;
            return;
        }
    }
    int place[MAX_RANK] = {0};
    ptrdiff_t at = w.members.offset;
    for (size_t i = 0; i < w.count; i++, at += view_advance(&w.members, place))
        r->x.gradient[at] += (float)(is_product ? dy / r->x.data[at] : dy);
}
