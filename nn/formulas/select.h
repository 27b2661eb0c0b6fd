// Which elements a gather picks, and the order of a sort. A back end defines FORMULA.
#pragma once

#include "nn/backend.h"

#include <math.h>

// The input is [batches, `depth` indexed axes, run], and the output [batches, picks, run].
typedef struct {
    Operand indices;
    Shape indexed; // the sizes of those axes
    size_t batches, picks, run;
    bool shares_indices; // among the batches
} Gathering;

static inline Gathering gathering_of(const Call *call) {
    Shape x = call->inputs[0].shape, indices = call->inputs[1].shape;
    int axis = call->attributes->general.axis;
    bool is_nd = call->op == OP_GATHER_ND;
    Gathering g = {call->inputs[1], shape_tail(x, axis)};
    g.indexed.rank = is_nd ? indices.dims[indices.rank - 1] : 1;
    g.picks = shape_count_from(indices, is_nd ? axis : 0) / g.indexed.rank;
    g.run = shape_count_from(x, axis + g.indexed.rank);
    g.batches = g.picks && g.run ? shape_count(call->output.shape) / g.picks / g.run : 0;
    g.shares_indices = !is_nd;
    return g;
}

// The run of the input that becomes run i of the output. It is −1 if an index is out of range,
// which a check in the graph reports.
FORMULA ptrdiff_t gathered_run(const Gathering *g, size_t i) {
    size_t from = i / g->picks, first = (g->shares_indices ? i % g->picks : i) * g->indexed.rank;
    for (int k = 0; k < g->indexed.rank; k++) {
        int64_t size = g->indexed.dims[k];
        int64_t index = element_integer(g->indices.data, g->indices.type, first + k);
        if (index < -size || index >= size)
            return -1;
        from = from * size + (index < 0 ? index + size : index);
    }
    return (ptrdiff_t)from;
}

// NaN counts as the largest number.
FORMULA int compare_elements(const void *values, DataType type, int64_t i, int64_t j) {
    if (type_is_real(type)) {
        double a = element_real(values, type, i), b = element_real(values, type, j);
        return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
    }
    int64_t a = element_integer(values, type, i), b = element_integer(values, type, j);
    return (a > b) - (a < b);
}

// Negative if a sort puts element i before element j. Equal values keep their order.
FORMULA int sorted_order(const void *values, DataType type, bool descending, int64_t i, int64_t j) {
    int order = (descending ? -1 : 1) * compare_elements(values, type, i, j);
    return order ? order : (i > j) - (i < j);
}
