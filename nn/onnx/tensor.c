#include "nn/onnx/tensor.h"

#include "base/file.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CODE(NAME) ONNX__TENSOR_PROTO__DATA_TYPE__##NAME

const char *const role_names[] = {"weight", "logit", "statistic", "constant", NULL};

int tensor_type_code(DataType type) {
    static const int codes[TYPE_COUNT] = {CODE(FLOAT), CODE(DOUBLE), CODE(INT32), CODE(INT64),
                                          CODE(BOOL),  CODE(INT8),   CODE(UINT8)};
    return codes[type];
}

bool tensor_type_of(int code, DataType *type, Error *error) {
    for (*type = 0; *type < TYPE_COUNT; ++*type)
        if (tensor_type_code(*type) == code)
            return true;
    const ProtobufCEnumValue *schema =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, code);
    Phrase name = schema ? phrase_format("%s", schema->name) : phrase_format("number %d", code);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)tolower(*letter);
    return FAIL(error, "the type %s is not supported, only %s", name.text,
                phrase_of_words(type_names).text);
}

static bool read_header(const Onnx__TensorProto *tensor, Value *value, Error *error) {
    *value = (Value){0};
    return tensor_type_of(tensor->data_type, &value->type, error) &&
           shape_from_sizes(&value->shape, tensor->dims, tensor->n_dims, error) &&
           (!tensor->segment || FAIL(error, "tensors in segments are not supported"));
}

// The list that holds a type's values when they are not raw. Bytes are listed as int32.
static const void *listed_values(const Onnx__TensorProto *tensor, DataType type, size_t *count) {
    type = type_size(type) == 1 ? TYPE_INT32 : type;
    const size_t counts[TYPE_COUNT] = {tensor->n_float_data, tensor->n_double_data,
                                       tensor->n_int32_data, tensor->n_int64_data};
    const void *lists[TYPE_COUNT] = {tensor->float_data, tensor->double_data, tensor->int32_data,
                                     tensor->int64_data};
    *count = counts[type];
    return lists[type];
}

bool tensor_check(const Onnx__TensorProto *tensor, Value *value, Error *error) {
    if (!read_header(tensor, value, error))
        return false;
    size_t held = tensor->raw_data.len, needed = value_bytes(*value);
    if (!tensor->raw_data.len) {
        listed_values(tensor, value->type, &held);
        needed = shape_count(value->shape);
    }
    return held == needed ||
           FAIL(error, "its size disagrees with its data: %s needs %zu %s, and it holds %zu",
                value_phrase(*value).text, needed, tensor->raw_data.len ? "bytes" : "values", held);
}

bool tensor_read(const Onnx__TensorProto *tensor, Value *value, Error *error) {
    if (!tensor_check(tensor, value, error) || !value_allocate(value, error))
        return false;
    size_t listed, count = shape_count(value->shape);
    const void *list = listed_values(tensor, value->type, &listed);
    const uint8_t *raw = tensor->raw_data.len ? tensor->raw_data.data : NULL;
    if (type_size(value->type) == 1)
        for (size_t i = 0; i < count; i++)
            element_set_integer(value->data, value->type, i, raw ? raw[i] : tensor->int32_data[i]);
    else if (count)
        memcpy(value->data, raw ? raw : list, value_bytes(*value));
    for (size_t i = 0; raw && type_size(value->type) == 4 && i < count; i++)
        ((uint32_t *)value->data)[i] = le32toh(((uint32_t *)value->data)[i]);
    for (size_t i = 0; raw && type_size(value->type) == 8 && i < count; i++)
        ((uint64_t *)value->data)[i] = le64toh(((uint64_t *)value->data)[i]);
    return true;
}

// An index is a row of coordinates, or a single number that counts through the whole tensor.
static bool scatter(Value dense, Value values, Value indices, Error *error) {
    Shape space = indices.shape.rank == 2 ? dense.shape : SHAPE((int)shape_count(dense.shape));
    int count = (int)shape_count(values.shape);
    if (values.shape.rank != 1 || indices.type != TYPE_INT64 ||
        !shape_equal(indices.shape,
                     indices.shape.rank == 2 ? SHAPE(count, space.rank) : SHAPE(count)))
        return FAIL(error, "sparse indices of %s do not suit values of %s in the shape %s",
                    value_phrase(indices).text, value_phrase(values).text,
                    shape_phrase(dense.shape).text);
    const int64_t *index = indices.data;
    size_t size = type_size(dense.type);
    for (int i = 0; i < count; i++) {
        size_t at = 0;
        for (int axis = 0; axis < space.rank; axis++, index++) {
            if (*index < 0 || *index >= space.dims[axis])
                return FAIL(error, "the sparse index %" PRId64 " is out of range for the shape %s",
                            *index, shape_phrase(dense.shape).text);
            at = at * space.dims[axis] + *index;
        }
        memcpy((char *)dense.data + at * size, (char *)values.data + i * size, size);
    }
    return true;
}

bool sparse_read(const Onnx__SparseTensorProto *sparse, Value *dense, Error *error) {
    Value values = {0}, indices = {0};
    bool ok = tensor_read(sparse->values, &values, error) &&
              tensor_read(sparse->indices, &indices, error);
    *dense = (Value){values.type};
    ok = ok && shape_from_sizes(&dense->shape, sparse->dims, sparse->n_dims, error) &&
         value_allocate(dense, error) && scatter(*dense, values, indices, error);
    if (!ok)
        free(dense->data);
    free(values.data);
    free(indices.data);
    return ok;
}

int tensor_role(const Onnx__TensorProto *tensor) {
    Value value;
    Error error;
    int stated = text_find(role_names, or_empty(tensor->doc_string));
    if (!tensor_check(tensor, &value, &error) || value.type != TYPE_FLOAT32 ||
        !shape_count(value.shape))
        return ROLE_CONSTANT;
    return stated >= 0 ? stated : value.shape.rank ? GROUP_WEIGHTS : ROLE_CONSTANT;
}

static const char *external_field(const Onnx__TensorProto *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (text_equal(or_empty(tensor->external_data[i]->key), key))
            return or_empty(tensor->external_data[i]->value);
    return "";
}

// Leaves `number` as it is if the field is absent.
static bool external_number(const Onnx__TensorProto *tensor, const char *key, uint64_t *number,
                            Error *error) {
    const char *text = external_field(tensor, key);
    if (text[strspn(text, "0123456789")] || strlen(text) > 18)
        return FAIL(error, "its %s '%.40s' is not a number of bytes", key, text);
    if (text[0])
        *number = strtoull(text, NULL, 10);
    return true;
}

static bool climbs(const char *path) {
    for (const char *part = path; *part; part += strcspn(part, "/"), part += *part == '/')
        if (strncmp(part, "..", 2) == 0 && (part[2] == '/' || !part[2]))
            return true;
    return path[0] == '/';
}

// Returns a descriptor, or −1. Links are followed before the place is judged.
static int open_within(const char *folder, const char *location, Error *error) {
    if (climbs(location)) {
        error_set(error, "it lies outside the model's folder");
        return -1;
    }
    char *joined = text_format("%s/%s", folder, location);
    char *root = realpath(folder, NULL), *path = root ? realpath(joined, NULL) : NULL;
    size_t length = path && root[1] ? strlen(root) : 0;
    int file = -1;
    if (path && (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/')))
        error_set(error, "it leads outside the model's folder");
    else if (!path || (file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW)) < 0)
        error_set(error, "%s", strerror(errno));
    free(joined);
    free(root);
    free(path);
    return file;
}

static bool read_external(Onnx__TensorProto *tensor, int file, Error *error) {
    Value value;
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(error, "it is not a regular file");
    if (!read_header(tensor, &value, error))
        return false;
    uint64_t offset = 0, needed = value_bytes(value), length = needed;
    if (!external_number(tensor, "offset", &offset, error) ||
        !external_number(tensor, "length", &length, error))
        return false;
    if (length != needed || offset + length > (uint64_t)status.st_size)
        return FAIL(error,
                    "its size disagrees with its data: %s needs %" PRIu64 " bytes, and is given "
                    "%" PRIu64 " from byte %" PRIu64 " of %jd",
                    value_phrase(value).text, needed, length, offset, (intmax_t)status.st_size);
    if (!value_allocate(&value, error))
        return false;
    free(tensor->raw_data.data);
    tensor->has_raw_data = true;
    tensor->raw_data = (ProtobufCBinaryData){length, value.data};
    for (ssize_t got = 0, done = 0; (uint64_t)done < length; done += got)
        if ((got = pread(file, (char *)value.data + done, length - done, offset + done)) <= 0)
            return FAIL(error, "%s", got ? strerror(errno) : "it is cut short");
    return true;
}

bool tensor_fetch(Onnx__TensorProto *tensor, const char *folder, Error *error) {
    if (tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return true;
    const char *location = external_field(tensor, "location");
    if (!folder)
        return FAIL(error, "its external data '%s' needs a model that is read from a file",
                    location);
    int file = open_within(folder, location, error);
    bool ok = file >= 0 && read_external(tensor, file, error);
    if (file >= 0)
        close(file);
    if (!ok)
        return FAIL_IN(error, "the external data '%.300s'", location);
    tensor->has_data_location = false;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
    while (tensor->n_external_data)
        onnx__string_string_entry_proto__free_unpacked(
            tensor->external_data[--tensor->n_external_data], NULL);
    return true;
}

bool tensor_load(const char *path, Value *value, Error *error) {
    Bytes bytes;
    if (!file_read(path, INT_MAX, &bytes, error))
        return false;
    Onnx__TensorProto *tensor = onnx__tensor_proto__unpack(NULL, bytes.size, (uint8_t *)bytes.data);
    free(bytes.data);
    char *folder = path_folder(path);
    bool ok = tensor && tensor->has_data_type
                  ? tensor_fetch(tensor, folder, error) && tensor_read(tensor, value, error)
                  : FAIL(error, "it is neither a NumPy .npy file nor a whole ONNX tensor");
    free(folder);
    if (tensor)
        onnx__tensor_proto__free_unpacked(tensor, NULL);
    return ok;
}

Onnx__TensorProto *tensor_new(Pool *pool, Value value, Error *error) {
    Value copy;
    if (!value_copy(&copy, value, error))
        return NULL;
    size_t count = shape_count(value.shape);
    for (size_t i = 0; type_size(value.type) == 4 && i < count; i++)
        ((uint32_t *)copy.data)[i] = htole32(((uint32_t *)copy.data)[i]);
    for (size_t i = 0; type_size(value.type) == 8 && i < count; i++)
        ((uint64_t *)copy.data)[i] = htole64(((uint64_t *)copy.data)[i]);
    Onnx__TensorProto *tensor = MESSAGE(pool, TensorProto, tensor_proto);
    tensor->has_data_type = tensor->has_raw_data = true;
    tensor->data_type = tensor_type_code(value.type);
    tensor->raw_data = (ProtobufCBinaryData){value_bytes(value), pool_adopt(pool, copy.data)};
    tensor->dims = POOL_NEW(pool, int64_t, value.shape.rank);
    for (int axis = 0; axis < value.shape.rank; axis++)
        tensor->dims[tensor->n_dims++] = value.shape.dims[axis];
    return tensor;
}
