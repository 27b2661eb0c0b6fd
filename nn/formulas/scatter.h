// A scatter applies its updates one after another, since several may meet at one place. A back end
// defines FORMULA.
#pragma once

#include "base/numbers.h"
#include "nn/backend.h"
#include "nn/formulas/functions.h"

#include <string.h>

typedef struct {
    Function function; // REPLACE, ADD, MUL, MAX or MIN, of the old value and the update
    Operand x, places, updates;
    size_t count, update_count;
} Scatter;

static inline Scatter scatter_of(const Call *call) {
    const Operand *in = call->inputs;
    Scatter s = {call->attributes->general.function,
                 in[0],
                 in[1],
                 in[2],
                 shape_count(in[0].shape),
                 shape_count(in[2].shape)};
    return s;
}

// The backward pass needs a copy of x, and a float for each update.
static inline bool scatter_prepare(Call *call, Pool *pool, Error *error) {
    Scatter s = scatter_of(call);
    call->scratch_count = call->output.gradient ? round_up(s.count + s.update_count, 16) : 0;
    return true;
}

// The place in x of update i, or −1 if it is out of range, which a check in the graph reports.
FORMULA ptrdiff_t scatter_place(const Scatter *s, size_t i) {
    int64_t place = element_integer(s->places.data, s->places.type, i);
    return place >= 0 && (size_t)place < s->count ? place : -1;
}

#define COMBINE(function, a, b, sum, product)   \
    ((function) == FUNCTION_ADD   ? (sum)       \
     : (function) == FUNCTION_MUL ? (product)   \
     : (function) == FUNCTION_MAX ? MOST(a, b)  \
     : (function) == FUNCTION_MIN ? LEAST(a, b) \
                                  : (b))

// y begins as a copy of x. `met` may be NULL, and otherwise receives the value that each update
// met.
FORMULA void scatter_apply(const Scatter *s, void *y, float *met) {
    DataType type = s->x.type;
    for (size_t i = 0; i < s->update_count; i++) {
        ptrdiff_t at = scatter_place(s, i);
        if (at >= 0 && type_is_real(type)) {
            double a = element_real(y, type, at), b = element_real(s->updates.data, type, i);
            if (met)
                met[i] = (float)a;
            element_set_real(y, type, at, COMBINE(s->function, a, b, a + b, a * b));
        } else if (at >= 0) {
            int64_t a = element_integer(y, type, at), b = element_integer(s->updates.data, type, i);
            // NOLINTNEXTLINE(misc-redundant-expression): x != x finds NaN
            int64_t combined = COMBINE(s->function, a, b, WRAP(a, +, b), WRAP(a, *, b));
            element_set_integer(y, type, at, combined);
        }
    }
}

// Repeats the updates to learn what each met, and then carries the gradient back through them. It
// adds to the gradients.
FORMULA void scatter_add_gradients(const Scatter *s, const float *dy, float *scratch) {
    float *gradient = scratch, *met = scratch + s->count;
    memcpy(scratch, s->x.data, s->count * sizeof(float));
    scatter_apply(s, scratch, met);
    memcpy(gradient, dy, s->count * sizeof(float));
    for (size_t i = s->update_count; i-- > 0;) {
        ptrdiff_t at = scatter_place(s, i);
        if (at < 0)
            continue;
        float a = met[i], b = s->updates.data[i];
        bool stays = s->function == FUNCTION_MAX ? a >= b : s->function == FUNCTION_MIN && a <= b;
        float of_old = s->function == FUNCTION_MUL ? b : s->function == FUNCTION_ADD || stays;
        float of_update = s->function == FUNCTION_MUL ? a : !stays;
        if (s->updates.gradient)
            s->updates.gradient[i] += of_update * gradient[at];
        gradient[at] *= of_old;
    }
    for (size_t i = 0; s->x.gradient && i < s->count; i++)
        s->x.gradient[i] += gradient[i];
}
