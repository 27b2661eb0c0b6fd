#include "search/data/io/array.h"

#include "base/numbers.h"
#include "base/system.h"
#include "search/data/io/limits.h"

#include <float.h>
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE = 1 << 24 }; // beyond this many bytes, free memory is checked first

bool array_check_size(const Array *header, const Stream *stream, Error *error) {
    double bytes = header->type.size;
    for (int axis = 0; axis < header->shape.rank; axis++)
        bytes *= MAX(header->shape.dims[axis], 0);
    if (bytes == 0)
        return FAIL(error, "it is empty: its shape is %s", shape_phrase(header->shape).text);
    if (bytes > (double)stream->size - (double)stream->position)
        return FAIL(error, "it is truncated: its shape %s takes %.0f bytes",
                    shape_phrase(header->shape).text, bytes);
    return bytes <= ldexp(MAX_ARRAY_GIB, 30) ||
           FAIL(error, "its shape %s takes more than the limit of %d GiB",
                shape_phrase(header->shape).text, MAX_ARRAY_GIB);
}

bool array_read(Array *array, Stream *stream, Error *error) {
    if (!array_check_size(array, stream, error) ||
        (array_bytes(array) > LARGE && !system_check_memory((double)array_bytes(array), error)))
        return false;
    array->data = malloc(array_bytes(array));
    if (!array->data)
        return FAIL(error, "not enough memory for the shape %s", shape_phrase(array->shape).text);
    return stream_read_exactly(stream, array->data, array_bytes(array), error) &&
           stream_check_end(stream, error);
}

size_t array_bytes(const Array *array) {
    return shape_count(array->shape) * array->type.size;
}

bool array_is_text(const Array *array) {
    return array->type.kind == 'S' || array->type.kind == 'U';
}

static char *element_at(const Array *array, size_t index) {
    if (array->column_major) {
        int place[MAX_RANK];
        shape_locate(array->shape, index, place);
        index = 0;
        for (int axis = array->shape.rank - 1; axis >= 0; axis--)
            index = index * array->shape.dims[axis] + place[axis];
    }
    return array->data + index * array->type.size;
}

static double half_to_double(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

// Returns an element's bits, sign-extended if it is a signed integer.
static uint64_t bits_at(const Array *array, size_t index) {
    ElementType type = array->type;
    const unsigned char *bytes = (unsigned char *)element_at(array, index);
    bool negative = type.kind == 'i' && bytes[type.big_endian ? 0 : type.size - 1] >= 128;
    uint64_t bits = negative ? UINT64_MAX : 0;
    for (int i = 0; i < type.size; i++)
        bits = bits << 8 | bytes[type.big_endian ? i : type.size - 1 - i];
    return bits;
}

int64_t array_integer(const Array *array, size_t index) {
    return (int64_t)bits_at(array, index);
}

double array_number(const Array *array, size_t index) {
    ElementType type = array->type;
    uint64_t bits = bits_at(array, index);
    if (type.kind != 'f')
        return type.kind == 'i' ? (double)(int64_t)bits : (double)bits;
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    return type.size == 8 ? wide.value : type.size == 4 ? narrow.value : half_to_double(bits);
}

Phrase array_text(const Array *array, size_t index) {
    if (array->type.kind == 'f')
        return text_of_number(array_number(array, index));
    if (array->type.kind == 'i')
        return phrase_format("%" PRId64, (int64_t)bits_at(array, index));
    if (!array_is_text(array))
        return phrase_format("%" PRIu64, bits_at(array, index));
    Phrase phrase = {0};
    const char *wide = array->type.big_endian ? "UTF-32BE" : "UTF-32LE";
    char *in = element_at(array, index), *out = phrase.text;
    size_t left = array->type.size, room = sizeof phrase.text - 1;
    if (array->type.kind == 'S') {
        phrase_append(&phrase, "%.*s", array->type.size, in);
    } else {
        iconv_t converter = iconv_open("UTF-8", wide);
        iconv(converter, &in, &left, &out, &room);
        iconv_close(converter);
    }
    return phrase;
}

bool array_to_floats(const Array *array, size_t count, float *values) {
    ElementType type = array->type;
    bool is_native_float = type.kind == 'f' && type.big_endian == IS_BIG_ENDIAN;
    if (is_native_float && type.size == sizeof(float))
        memcpy(values, array->data, count * sizeof(float));
    else if (is_native_float && type.size == sizeof(double))
        for (size_t i = 0; i < count; i++)
            values[i] = (float)((const double *)array->data)[i];
    else if (type.kind == 'u' && type.size == 1)
        for (size_t i = 0; i < count; i++)
            values[i] = (unsigned char)array->data[i];
    else
        for (size_t i = 0; i < count; i++)
            values[i] = (float)array_number(array, i);
    int infinite = 0;
    for (size_t i = 0; i < count; i++)
        infinite |= fabsf(values[i]) > FLT_MAX;
    return !infinite;
}
