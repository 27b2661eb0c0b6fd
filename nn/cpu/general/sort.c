// The order of the elements along the last axis.
#include "nn/cpu/general/general.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const void *values;
    DataType type;
    bool descending;
} Row;

// NaN counts as the largest number.
static int compare_values(const Row *row, int64_t i, int64_t j) {
    if (type_is_real(row->type)) {
        double a = element_real(row->values, row->type, i);
        double b = element_real(row->values, row->type, j);
        return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
    }
    int64_t a = element_integer(row->values, row->type, i);
    int64_t b = element_integer(row->values, row->type, j);
    return (a > b) - (a < b);
}

static int compare_places(const void *left, const void *right, void *argument) {
    const Row *row = argument;
    int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
    int order = row->descending ? compare_values(row, j, i) : compare_values(row, i, j);
    return order ? order : (i > j) - (i < j);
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
