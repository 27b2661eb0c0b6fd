// An operation's attributes from text, as in "strides=2,2 alpha=0.5 value=int64:7".
#include "lib/handles.h"
#include "nn/onnx/check.h"
#include "nn/onnx/tensor.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>

// The numbers between commas, in the pool. A decimal point is a point in any locale.
static bool parse_numbers(Pool *pool, char *text, DataType type, Value *list) {
    *list = (Value){type, SHAPE(0), POOL_NEW(pool, double, strlen(text))};
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    bool ok = plain != NULL;
    for (char *item, *end; ok && (item = strsep(&text, ","));) {
        errno = 0;
        if (type_is_real(type))
            element_set_real(list->data, type, list->shape.dims[0]++, strtod_l(item, &end, plain));
        else
            element_set_integer(list->data, type, list->shape.dims[0]++, strtoll(item, &end, 10));
        ok = end > item && !*end && !errno;
    }
    if (plain)
        freelocale(plain);
    return ok;
}

// A list, of float32 unless it starts with a type and a colon.
static bool parse_tensor(Pool *pool, char *text, Attribute *attribute, Error *error) {
    int type = strchr(text, ':') ? text_find(type_names, strsep(&text, ":")) : TYPE_FLOAT32;
    Value list;
    return type >= 0 && text && parse_numbers(pool, text, type, &list) &&
           (attribute->t = tensor_new(pool, list, error));
}

static void parse_words(Pool *pool, char *text, Attribute *attribute) {
    attribute->strings = POOL_NEW(pool, ProtobufCBinaryData, strlen(text) + 1);
    for (char *word; (word = strsep(&text, ","));)
        attribute->strings[attribute->n_strings++] =
            (ProtobufCBinaryData){strlen(word), (uint8_t *)word};
}

static bool parse_value(Pool *pool, char *text, Attribute *attribute, Error *error) {
    Value list;
    switch (attribute->type) {
    case ATTRIBUTE_TYPE(STRING):
        attribute->s = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
        return true;
    case ATTRIBUTE_TYPE(STRINGS):
        parse_words(pool, text, attribute);
        return true;
    case ATTRIBUTE_TYPE(TENSOR):
        return parse_tensor(pool, text, attribute, error);
    case ATTRIBUTE_TYPE(INT):
    case ATTRIBUTE_TYPE(INTS):
        if (!parse_numbers(pool, text, TYPE_INT64, &list))
            return false;
        attribute->ints = list.data;
        attribute->i = attribute->ints[0];
        attribute->n_ints = attribute->has_i ? 0 : list.shape.dims[0];
        return !attribute->has_i || list.shape.dims[0] == 1;
    case ATTRIBUTE_TYPE(FLOAT):
    case ATTRIBUTE_TYPE(FLOATS):
        if (!parse_numbers(pool, text, TYPE_FLOAT32, &list))
            return false;
        attribute->floats = list.data;
        attribute->f = attribute->floats[0];
        attribute->n_floats = attribute->has_f ? 0 : list.shape.dims[0];
        return !attribute->has_f || list.shape.dims[0] == 1;
    default:
        return true; // operator_check refuses it by name
    }
}

static bool parse_attributes(Program *program, Operation *operation, const char *text,
                             Error *error) {
    char *rest = pool_adopt(&program->pool, text_format("%s", text));
    for (char *item; (item = strsep(&rest, " \t\n"));) {
        if (!item[0])
            continue;
        Phrase given = phrase_format("%s", item);
        const char *name = strsep(&item, "=");
        Attribute *attribute = program_add_attribute(
            program, operation, name, operator_attribute_type(operation->op_type, name));
        if (!item || !item[0] || !parse_value(&program->pool, item, attribute, error))
            return FAIL(error,
                        "%s: cannot read the attribute '%.80s'; the form is as in axis=1 "
                        "strides=2,2 alpha=0.5",
                        operation_phrase(operation).text, given.text);
    }
    return true;
}

bool program_add_described(Program *program, const char *domain, const char *type,
                           const char *const *inputs, const char *const *outputs,
                           const char *attributes, Error *error) {
    const char *named = NULL; // an LSTM, say, may leave out its first output
    for (int i = 0; outputs && outputs[i] && !named; i++)
        named = outputs[i][0] ? outputs[i] : NULL;
    if (!import_text(type, "operator", error) || !import_text(named, "operator's output", error))
        return false;
    Operation *operation =
        program_add_operation(program, type, inputs ? inputs : NAS_NAMES(NULL), outputs);
    operation->domain = (char *)domain;
    return parse_attributes(program, operation, or_empty(attributes), error) &&
           operator_check(program, operation, error);
}
