#include "search/data/io/npy.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER = 65536 };

// What follows "'key':" and any spaces, or "".
static const char *value_of(const char *dict, const char *quoted_key) {
    const char *at = strstr(dict, quoted_key);
    if (!at)
        return "";
    at += strlen(quoted_key);
    return at + strspn(at, ": ");
}

// Parses an element type such as '<f4'.
static bool parse_type(const char *text, ElementType *type, Error *error) {
    if (text[0] != '\'' || strlen(text) < 4)
        return FAIL(error, "it is a structured array, or its header is damaged");
    if (text[2] == 'O')
        return FAIL(error, "it holds pickled Python objects; save numbers or strings instead");
    long size = strtol(text + 3, NULL, 10);
    bool is_text = text[2] == 'S' || text[2] == 'U';
    bool is_number = strchr("fiub", text[2]) &&
                     (size == 2 || size == 4 || size == 8 || (size == 1 && text[2] != 'f'));
    if (!is_number && !(is_text && size >= 1 && size <= 4096))
        return FAIL(error, "its type %.*s is not supported", (int)strcspn(text + 1, "'"), text + 1);
    *type = (ElementType){text[2], (int)size * (text[2] == 'U' ? 4 : 1), text[1] == '>'};
    return true;
}

// Parses a shape such as (4000, 40).
static bool parse_shape(const char *text, Shape *shape, Error *error) {
    *shape = (Shape){0};
    if (*text++ != '(')
        return FAIL(error, "its header is damaged");
    while (*text != ')') {
        char *end;
        long size = strtol(text, &end, 10);
        if (end == text || size < 0)
            return FAIL(error, "its header is damaged");
        if (shape->rank == MAX_RANK)
            return FAIL(error, "it has more than %d axes", MAX_RANK);
        if (size > INT_MAX)
            return FAIL(error, "it has more than 2^31 values");
        shape->dims[shape->rank++] = (int)size;
        text = end + strspn(end, "L, ");
    }
    return true;
}

static bool parse_dict(const char *dict, Array *array, Error *error) {
    array->column_major = value_of(dict, "'fortran_order'")[0] == 'T';
    return parse_type(value_of(dict, "'descr'"), &array->type, error) &&
           parse_shape(value_of(dict, "'shape'"), &array->shape, error);
}

bool npy_read_header(Stream *stream, Array *array, Error *error) {
    *array = (Array){0};
    unsigned char start[NPY_MAGIC_SIZE + 2], bytes[4] = {0};
    if (!stream_read_exactly(stream, start, sizeof start, error))
        return false;
    if (memcmp(start, NPY_MAGIC, NPY_MAGIC_SIZE) != 0)
        return FAIL(error, "it is not a NumPy array");
    if (!stream_read_exactly(stream, bytes, start[NPY_MAGIC_SIZE] == 1 ? 2 : 4, error))
        return false;
    size_t length = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (size_t)bytes[3] << 24;
    if (length > MAX_HEADER)
        return FAIL(error, "its header is damaged");
    char *dict = NEW(char, length + 1);
    bool ok = stream_read_exactly(stream, dict, length, error) && parse_dict(dict, array, error);
    free(dict);
    return ok;
}

char npy_kind(DataType type) {
    return type_is_real(type) ? 'f' : type == TYPE_BOOL ? 'b' : type == TYPE_UINT8 ? 'u' : 'i';
}

size_t npy_format_header(DataType type, Shape shape, char header[256]) {
    return npy_format_array(&(Array){{npy_kind(type), (int)type_size(type), IS_BIG_ENDIAN}, shape},
                            header);
}

size_t npy_format_array(const Array *array, char header[256]) {
    enum { PREFIX = NPY_MAGIC_SIZE + 4 };
    ElementType type = array->type;
    Shape shape = array->shape;
    Phrase dict = phrase_format("{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                                type.big_endian ? '>' : '<', type.kind,
                                type.kind == 'U' ? type.size / 4 : type.size,
                                array->column_major && shape.rank > 1 ? "True" : "False");
    for (int axis = 0; axis < shape.rank; axis++)
        phrase_append(&dict, "%d, ", shape.dims[axis]);
    phrase_append(&dict, ")}");
    int length = (int)round_up(PREFIX + strlen(dict.text) + 1, 64) - PREFIX;
    return snprintf(header, 256, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, length, 0, length - 1,
                    dict.text);
}
