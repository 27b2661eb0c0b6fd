#include "search/data/io/tensor_file.h"

#include "base/file.h"
#include "nn/onnx/tensor.h"
#include "search/data/io/npy.h"

#include <stdlib.h>

static bool type_of(ElementType given, DataType *type, Error *error) {
    for (*type = 0; *type < TYPE_COUNT; ++*type)
        if (npy_kind(*type) == given.kind && type_size(*type) == (size_t)given.size)
            return true;
    const char *stem = given.kind == 'f' ? "float" : given.kind == 'i' ? "int" : "uint";
    return FAIL(error, "the type %s is not supported, only %s",
                strchr("fiu", given.kind) ? phrase_format("%s%d", stem, 8 * given.size).text
                                          : "text",
                phrase_of_words(type_names).text);
}

static bool read_npy(Stream *stream, Value *value, Error *error) {
    Array array;
    if (!npy_read_header(stream, &array, error) || !type_of(array.type, &value->type, error))
        return false;
    value->shape = array.shape;
    if (!shape_fits(array.shape))
        return FAIL(error, "it has more than 2^31 values");
    size_t count = shape_count(array.shape);
    bool ok = (!count || array_read(&array, stream, error)) && value_allocate(value, error);
    for (size_t i = 0; ok && i < count; i++)
        if (type_is_real(value->type))
            element_set_real(value->data, value->type, i, array_number(&array, i));
        else
            element_set_integer(value->data, value->type, i, array_integer(&array, i));
    free(array.data);
    return ok;
}

bool tensor_file_read(const char *path, Value *value, Error *error) {
    Stream stream = {0};
    char start[NPY_MAGIC_SIZE] = "";
    size_t got;
    *value = (Value){0};
    if (!file_check(path, error))
        return false;
    bool ok =
        stream_open(&stream, path, error) && stream_read(&stream, start, sizeof start, &got, error);
    bool is_npy = memcmp(start, NPY_MAGIC, sizeof start) == 0;
    ok = ok && (is_npy ? stream_rewind(&stream, error) && read_npy(&stream, value, error)
                       : tensor_load(path, value, error));
    stream_close(&stream);
    return ok || FAIL_IN(error, "%s", path);
}

bool tensor_file_write(const char *path, Value value, Error *error) {
    char header[256];
    size_t start = npy_format_header(value.type, value.shape, header);
    char *bytes = malloc(start + value_bytes(value));
    if (!bytes)
        return FAIL(error, "not enough memory to write %s", path);
    memcpy(bytes, header, start);
    memcpy(bytes + start, value.data, value_bytes(value));
    bool ok = file_replace(path, bytes, start + value_bytes(value), error);
    free(bytes);
    return ok;
}
