// An array of any element type, as binary files hold them.
#pragma once

#include "nn/shape.h"
#include "search/data/io/stream.h"

typedef struct {
    char kind; // as in NumPy: f float, i signed, u unsigned, b boolean, S bytes, U UTF-32
    int size;  // bytes
    bool big_endian;
} ElementType;

#define IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define ELEMENT_DOUBLE ((ElementType){'f', sizeof(double), IS_BIG_ENDIAN})

typedef struct {
    ElementType type;
    Shape shape;
    bool column_major;
    char *data; // release with free()
} Array;

// Fails if a header describes no values, more than the limit, or more than the stream has left.
bool array_check_size(const Array *header, const Stream *stream, Error *error);

// Reads the data that follows the header, which must end the stream.
bool array_read(Array *array, Stream *stream, Error *error);

size_t array_bytes(const Array *array);

bool array_is_text(const Array *array);

// These take a row-major index. A number's text is exact.
double array_number(const Array *array, size_t index);
int64_t array_integer(const Array *array, size_t index); // not for floats or text
Phrase array_text(const Array *array, size_t index);

// Converts `count` numbers of a row-major array, from the first. False if any comes out infinite.
bool array_to_floats(const Array *array, size_t count, float *values);
