// Making, filling and comparing arrays.
#include "lib/handles.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

static void release(Handle *handle) {
    free(((NasArray *)handle)->value.data);
    free(handle);
}

NasArray *array_adopt(NasContext *context, Value value) {
    NasArray *array = NEW(NasArray, 1);
    handle_attach(&array->handle, context, release);
    array->value = value;
    return array;
}

void nas_array_free(NasArray *array) {
    if (array)
        handle_free(&array->handle);
}

NasArray *nas_zeros(NasContext *context, NasType type, NasShape shape) {
    Value value;
    bool ok = context && import_type(type, &value.type, &context->error) &&
              import_shape(shape, &value.shape, &context->error) &&
              value_allocate(&value, &context->error);
    return ok ? array_adopt(context, value) : NULL;
}

// Gives the array, or releases it and gives NULL.
static NasArray *keep_if(bool ok, NasArray *array) {
    if (!ok)
        nas_array_free(array);
    return ok ? array : NULL;
}

NasArray *nas_array_create(NasContext *context, NasType type, NasShape shape, const void *data) {
    NasArray *array = nas_zeros(context, type, shape);
    if (!nas_array_size(array))
        return array;
    if (data)
        memcpy(array->value.data, data, value_bytes(array->value));
    return keep_if(data || FAIL(&context->error, "the data is missing"), array);
}

NasArray *nas_array_copy(const NasArray *array) {
    Value copy;
    return array && value_copy(&copy, array->value, ERROR_OF(array))
               ? array_adopt(CONTEXT_OF(array), copy)
               : NULL;
}

NasType nas_array_type(const NasArray *array) {
    return array ? (NasType)array->value.type : NAS_FLOAT32;
}

NasShape nas_array_shape(const NasArray *array) {
    return array ? export_info(NULL, 0, array->value).shape : NAS_SHAPE(0);
}

size_t nas_array_size(const NasArray *array) {
    return array ? shape_count(array->value.shape) : 0;
}

void *nas_array_data(const NasArray *array) {
    return array ? array->value.data : NULL;
}

static bool check_fits(DataType type, double number, Error *error) {
    return type_is_real(type) ||
           (number == trunc(number) && number >= (double)type_lowest(type) &&
            number < (double)type_highest(type) + 1) ||
           FAIL(error, "the type %s cannot hold %g", type_names[type], number);
}

bool nas_fill(NasArray *array, double value) {
    if (!array || !check_fits(array->value.type, value, ERROR_OF(array)))
        return false;
    for (size_t i = 0, count = nas_array_size(array); i < count; i++)
        element_set_real(array->value.data, array->value.type, i, value);
    return true;
}

NasArray *nas_full(NasContext *context, NasType type, NasShape shape, double value) {
    NasArray *array = nas_zeros(context, type, shape);
    return keep_if(nas_fill(array, value), array);
}

NasArray *nas_ones(NasContext *context, NasType type, NasShape shape) {
    return nas_full(context, type, shape, 1);
}

NasArray *nas_arange(NasContext *context, NasType type, double start, double stop, double step) {
    double count = ceil((stop - start) / step);
    if (context && (step == 0 || !(count <= INT_MAX))) {
        error_set(&context->error, "steps of %g from %g to %g are too many", step, start, stop);
        return NULL;
    }
    NasArray *array = nas_zeros(context, type, NAS_SHAPE(integer_of_real(fmax(count, 0))));
    bool ok = array != NULL;
    for (size_t i = 0, size = nas_array_size(array); ok && i < size; i++) {
        ok = check_fits(array->value.type, start + (double)i * step, &context->error);
        element_set_real(array->value.data, array->value.type, i, start + (double)i * step);
    }
    return keep_if(ok, array);
}

static NasArray *draw(NasContext *context, NasShape shape, float (*next)(Rng *), double offset,
                      double scale, uint64_t seed) {
    NasArray *array = nas_zeros(context, NAS_FLOAT32, shape);
    Rng rng = rng_seed(seed);
    float *values = nas_array_data(array);
    for (size_t i = 0, count = nas_array_size(array); i < count; i++)
        values[i] = (float)(offset + scale * next(&rng));
    return array;
}

NasArray *nas_uniform(NasContext *context, NasShape shape, double low, double high, uint64_t seed) {
    return draw(context, shape, rng_uniform, low, high - low, seed);
}

NasArray *nas_normal(NasContext *context, NasShape shape, double mean, double deviation,
                     uint64_t seed) {
    return draw(context, shape, rng_normal, mean, deviation, seed);
}

// Integers are subtracted as they are, since a double cannot tell large ones apart.
static double distance(Value a, Value b, size_t i) {
    if (type_is_real(a.type)) {
        double x = element_real(a.data, a.type, i), y = element_real(b.data, b.type, i);
        return x == y ? 0 : fabs(x - y);
    }
    int64_t x = element_integer(a.data, a.type, i), y = element_integer(b.data, b.type, i);
    return (double)(x > y ? (uint64_t)x - (uint64_t)y : (uint64_t)y - (uint64_t)x);
}

bool nas_all_close(const NasArray *a, const NasArray *b, double relative, double absolute) {
    if (!a || !b)
        return false;
    if (!value_alike(a->value, b->value))
        return FAIL(ERROR_OF(a), "one array is %s, and the other %s", value_phrase(a->value).text,
                    value_phrase(b->value).text);
    for (size_t i = 0, count = nas_array_size(a); i < count; i++) {
        double apart = distance(a->value, b->value, i);
        double expected = element_real(b->value.data, b->value.type, i);
        if (apart != 0 && !(isfinite(apart) && apart <= absolute + relative * fabs(expected)))
            return FAIL(ERROR_OF(a), "element %zu is %.9g in one array, and %.9g in the other", i,
                        element_real(a->value.data, a->value.type, i), expected);
    }
    return true;
}
