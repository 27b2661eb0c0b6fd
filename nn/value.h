// Element types, and row-major tensors on the host.
#pragma once

#include "nn/shape.h"

#include <stdint.h>

// Marks a small function that a card's kernels may call too.
#ifdef __CUDACC__
#define EVERYWHERE static inline __host__ __device__
#else
#define EVERYWHERE static inline
#endif

// The search and its ops use float32 alone. A bool is a byte, 0 or 1.
typedef enum {
    TYPE_FLOAT32,
    TYPE_FLOAT64,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_BOOL,
    TYPE_INT8,
    TYPE_UINT8,
    TYPE_COUNT
} DataType;

extern const char *const type_names[TYPE_COUNT + 1]; // ends in NULL

EVERYWHERE size_t type_size(DataType type) {
    return type == TYPE_FLOAT32 || type == TYPE_INT32   ? 4
           : type == TYPE_FLOAT64 || type == TYPE_INT64 ? 8
                                                        : 1;
}

EVERYWHERE bool type_is_real(DataType type) {
    return type == TYPE_FLOAT32 || type == TYPE_FLOAT64;
}

// The ends of the range of a type that is not real.
int64_t type_lowest(DataType type);
int64_t type_highest(DataType type);

// Rounds toward zero and stops at the ends of the range; NaN gives 0.
EVERYWHERE int64_t integer_of_real(double x) {
    return x >= 0x1p63 ? INT64_MAX : x > -0x1p63 ? (int64_t)x : x < 0 ? INT64_MIN : 0;
}

// For the types that are not real.
EVERYWHERE int64_t element_integer(const void *data, DataType type, size_t index) {
    return type == TYPE_INT64   ? ((const int64_t *)data)[index]
           : type == TYPE_INT32 ? ((const int32_t *)data)[index]
           : type == TYPE_INT8  ? ((const int8_t *)data)[index]
           : type == TYPE_UINT8 ? ((const uint8_t *)data)[index]
                                : ((const uint8_t *)data)[index] != 0;
}

EVERYWHERE double element_real(const void *data, DataType type, size_t index) {
    return type == TYPE_FLOAT32   ? ((const float *)data)[index]
           : type == TYPE_FLOAT64 ? ((const double *)data)[index]
                                  : (double)element_integer(data, type, index);
}

// For the types that are not real. A number that does not fit wraps around.
EVERYWHERE void element_set_integer(void *data, DataType type, size_t index, int64_t x) {
    if (type == TYPE_INT64)
        ((int64_t *)data)[index] = x;
    else if (type == TYPE_INT32)
        ((int32_t *)data)[index] = (int32_t)x;
    else
        ((uint8_t *)data)[index] = type == TYPE_BOOL ? x != 0 : (uint8_t)x;
}

EVERYWHERE void element_set_real(void *data, DataType type, size_t index, double x) {
    if (type == TYPE_FLOAT32)
        ((float *)data)[index] = (float)x;
    else if (type == TYPE_FLOAT64)
        ((double *)data)[index] = x;
    else
        element_set_integer(data, type, index, type == TYPE_BOOL ? x != 0 : integer_of_real(x));
}

typedef struct {
    DataType type;
    Shape shape;
    void *data; // release with free(); NULL where only the type and shape are known
} Value;

size_t value_bytes(Value value);

// Gives zeroed data to a value that has its type and shape.
bool value_allocate(Value *value, Error *error);

bool value_copy(Value *copy, Value value, Error *error);

// Equal in type and shape.
bool value_alike(Value a, Value b);

// As in "float32 [3, 32]".
Phrase value_phrase(Value value);
