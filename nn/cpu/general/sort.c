// The order of the elements along the last axis.
#include "nn/cpu/general/general.h"

#include "nn/formulas/select.h"

#include <stdlib.h>

typedef struct {
    const void *values;
    DataType type;
    bool descending;
} Row;

static int compare_places(const void *left, const void *right, void *argument) {
    const Row *row = argument;
    return sorted_order(row->values, row->type, row->descending, *(const int64_t *)left,
                        *(const int64_t *)right);
}

static void forward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0];
    size_t length = x->shape.dims[x->shape.rank - 1];
    Range rows = team_share(team, length ? shape_count(x->shape) / length : 0, 1);
    for (size_t i = rows.begin; i < rows.end; i++) {
        Row row = {address_of(x, i * length), x->type, call->attributes->general.descending};
        int64_t *places = (int64_t *)address_of(&call->output, i * length);
        for (size_t k = 0; k < length; k++)
            places[k] = (int64_t)k;
        qsort_r(places, length, sizeof *places, compare_places, &row);
    }
}

const Kernel kernel_argsort = {.forward = forward};
