// Every call to matio. It uses nothing else of nas, so that it can be loaded on its own.
#include "search/data/formats/matlab.h"

#include <limits.h>
#include <matio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 256, MAX_DEPTH = 4 };

typedef struct {
    MatlabSink *sink;
    void *state;
} Visit;

static bool has_complained; // matio reports most damage only through its log

static void on_log(int level, char *message) {
    has_complained |= level <= MATIO_LOG_LEVEL_CRITICAL;
}

static double count_of(const matvar_t *variable) {
    double count = variable->dims ? 1 : 0;
    for (int axis = 0; variable->dims && axis < variable->rank; axis++)
        count *= (double)variable->dims[axis];
    return count;
}

static bool is_whole(const matvar_t *variable) {
    return variable && variable->data && !variable->isComplex && variable->rank <= MAX_RANK &&
           count_of(variable) > 0 && count_of(variable) <= INT_MAX &&
           count_of(variable) * variable->data_size <= (double)variable->nbytes;
}

// MATLAB has no vectors, only matrices with one row or column.
static Shape shape_of(const matvar_t *variable) {
    Shape shape = {variable->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = (int)variable->dims[axis];
    bool is_vector = shape.rank == 2 && (shape.dims[0] == 1 || shape.dims[1] == 1);
    return is_vector ? SHAPE(shape.dims[0] * shape.dims[1]) : shape;
}

static char kind_of(const matvar_t *variable) {
    switch (variable->class_type) {
    case MAT_C_DOUBLE:
    case MAT_C_SINGLE:
        return 'f';
    case MAT_C_INT8:
    case MAT_C_INT16:
    case MAT_C_INT32:
    case MAT_C_INT64:
        return 'i';
    case MAT_C_UINT8:
    case MAT_C_UINT16:
    case MAT_C_UINT32:
    case MAT_C_UINT64:
        return 'u';
    default:
        return 0;
    }
}

// Copies a row of a matrix of characters as UTF-32, without the spaces that pad it. matio gives
// UTF-8 as it is stored, which is only known to line up in rows if it is ASCII.
static void copy_text(const matvar_t *text, size_t row, uint32_t *to) {
    size_t rows = text->dims[0], length = 0;
    for (size_t i = 0; i < (size_t)count_of(text) / rows && i < MAX_TEXT_BYTES / sizeof *to; i++) {
        size_t at = row + i * rows;
        to[i] = text->data_size == 2 ? ((uint16_t *)text->data)[at] : ((uint8_t *)text->data)[at];
        length = to[i] == ' ' ? length : i + 1;
    }
    memset(to + length, 0, MAX_TEXT_BYTES - length * sizeof *to);
}

static bool is_text(const matvar_t *variable) {
    return is_whole(variable) && variable->class_type == MAT_C_CHAR && variable->rank == 2 &&
           (variable->data_size == 2 ||
            (variable->data_size == 1 && (double)variable->nbytes == count_of(variable)));
}

// Labels that are words are the rows of a matrix of characters, or the elements of a cell array.
static void visit_texts(const Visit *visit, const char *name, matvar_t *variable) {
    bool is_cell = variable->class_type == MAT_C_CELL;
    int count = is_cell ? (int)count_of(variable) : (int)variable->dims[0], done = 0;
    Array array = {
        {'U', MAX_TEXT_BYTES, IS_BIG_ENDIAN}, SHAPE(count), .data = calloc(count, MAX_TEXT_BYTES)};
    for (; array.data && done < count; done++) {
        const matvar_t *text = is_cell ? Mat_VarGetCell(variable, done) : variable;
        if (!is_text(text))
            break;
        copy_text(text, is_cell ? 0 : done,
                  (uint32_t *)(array.data + (size_t)done * MAX_TEXT_BYTES));
    }
    if (done == count)
        visit->sink(visit->state, name, &array);
    free(array.data);
}

// The fields of a single struct count as variables.
static void visit_variable(const Visit *visit, const char *name, matvar_t *variable, int depth) {
    if (!is_whole(variable) || !name)
        return;
    if (kind_of(variable) && variable->data_size == (int)Mat_SizeOfClass(variable->class_type)) {
        Array array = {{kind_of(variable), variable->data_size, IS_BIG_ENDIAN},
                       shape_of(variable),
                       true,
                       variable->data};
        visit->sink(visit->state, name, &array);
    } else if (variable->class_type == MAT_C_CELL || is_text(variable)) {
        visit_texts(visit, name, variable);
    } else if (variable->class_type == MAT_C_STRUCT && count_of(variable) == 1 &&
               depth < MAX_DEPTH) {
        char *const *fields = Mat_VarGetStructFieldnames(variable);
        for (unsigned i = 0; fields && i < Mat_VarGetNumberOfFields(variable); i++)
            visit_variable(visit, fields[i], Mat_VarGetStructFieldByIndex(variable, i, 0),
                           depth + 1);
    }
}

// Objects, functions and sparse matrices are passed over.
static bool is_readable(const matvar_t *variable) {
    return kind_of(variable) || variable->class_type == MAT_C_CHAR ||
           variable->class_type == MAT_C_CELL || variable->class_type == MAT_C_STRUCT;
}

// Counts the values that a variable claims to hold, with those of its cells or fields.
static double count_values(const matvar_t *variable) {
    double count = count_of(variable);
    bool is_nested = variable->class_type == MAT_C_CELL || variable->class_type == MAT_C_STRUCT;
    matvar_t *const *inner = variable->data;
    for (size_t i = 0; is_nested && inner && i < variable->nbytes / sizeof *inner; i++)
        count += inner[i] && inner[i]->class_type != MAT_C_SPARSE ? count_values(inner[i]) : 0;
    return count;
}

bool nas_matlab_read(const char *path, double limit, MatlabSink *sink, void *state) {
    Mat_LogInitFunc("nas", on_log);
    has_complained = false;
    mat_t *file = Mat_Open(path, MAT_ACC_RDONLY);
    if (!file)
        return false;
    Visit visit = {sink, state};
    bool ok = true;
    for (matvar_t *variable; ok && (variable = Mat_VarReadNextInfo(file));) {
        if (is_readable(variable)) {
            limit -= count_values(variable);
            ok = limit >= 0 && Mat_VarReadDataAll(file, variable) == 0 && !has_complained;
        }
        if (ok && is_readable(variable))
            visit_variable(&visit, variable->name, variable, 0);
        Mat_VarFree(variable);
    }
    Mat_Close(file);
    return ok && !has_complained;
}
