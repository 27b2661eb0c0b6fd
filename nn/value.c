#include "nn/value.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

const char *const type_names[] = {"float32", "float64", "int32", "int64",
                                  "bool",    "int8",    "uint8", NULL};

int64_t type_lowest(DataType type) {
    return type == TYPE_BOOL || type == TYPE_UINT8 ? 0 : -type_highest(type) - 1;
}

int64_t type_highest(DataType type) {
    static const int64_t highest[TYPE_COUNT] = {[TYPE_INT32] = INT32_MAX,
                                                [TYPE_INT64] = INT64_MAX,
                                                [TYPE_BOOL] = 1,
                                                [TYPE_INT8] = INT8_MAX,
                                                [TYPE_UINT8] = UINT8_MAX};
    return highest[type];
}

size_t value_bytes(Value value) {
    return shape_count(value.shape) * type_size(value.type);
}

bool value_allocate(Value *value, Error *error) {
    value->data = calloc(MAX(value_bytes(*value), 1), 1);
    return value->data || FAIL(error, "not enough memory for %s", value_phrase(*value).text);
}

bool value_copy(Value *copy, Value value, Error *error) {
    *copy = value;
    if (!value_allocate(copy, error))
        return false;
    memcpy(copy->data, value.data, value_bytes(value));
    return true;
}

bool value_alike(Value a, Value b) {
    return a.type == b.type && shape_equal(a.shape, b.shape);
}

Phrase value_phrase(Value value) {
    return phrase_format("%s %s", type_names[value.type], shape_phrase(value.shape).text);
}
