#include "nn/onnx/operators.h"

#include "base/numbers.h"
#include "nn/onnx/rules.h"

#define UNARY(type, since, types, ID) type, since, 1, 1, types, 1, rule_unary, FUNCTION_##ID
#define BINARY(type, since, types, ID) type, since, 2, 2, types, 2, rule_binary, FUNCTION_##ID
#define WINDOW "auto_pad dilations kernel_shape pads strides "
#define RECURRENT "activation_alpha activation_beta activations clip direction hidden_size layout"
#define REDUCE "axes keepdims noop_with_empty_axes"

// Where an old opset differs only by an attribute that has since gone, that attribute is refused.
// clang-format off
static const Operator operators[] = {
    {UNARY("Abs", 1, NUMBERS, ABS)},
    {UNARY("Acos", 7, REALS, ACOS)},
    {UNARY("Acosh", 9, REALS, ACOSH)},
    {UNARY("Asin", 7, REALS, ASIN)},
    {UNARY("Asinh", 9, REALS, ASINH)},
    {UNARY("Cos", 7, REALS, COS)},
    {UNARY("Elu", 1, REALS, ELU), "alpha"},
    {UNARY("Gelu", 20, REALS, GELU), "approximate"},
    {UNARY("HardSigmoid", 1, REALS, HARD_SIGMOID), "alpha beta"},
    {UNARY("LeakyRelu", 1, REALS, LEAKY_RELU), "alpha"},
    {UNARY("Mish", 18, REALS, MISH)},
    {UNARY("Neg", 1, NUMBERS, NEG)},
    {UNARY("Relu", 1, NUMBERS, RELU)},
    {UNARY("Sigmoid", 1, REALS, SIGMOID)},
    {UNARY("Sin", 7, REALS, SIN)},
    {UNARY("Softplus", 1, REALS, SOFTPLUS)},
    {UNARY("Tanh", 1, REALS, TANH)},
    {BINARY("Add", 1, NUMBERS, ADD)},
    {BINARY("And", 1, BOOLS, AND)},
    {BINARY("Div", 1, NUMBERS, DIV)},
    {BINARY("Equal", 1, ANY_TYPE, EQUAL)},
    {BINARY("Mul", 1, NUMBERS, MUL)},
    {BINARY("Sub", 1, NUMBERS, SUB)},
    {"Pow", 1, 2, 2, NUMBERS, 1, rule_binary, FUNCTION_POW},
    {"Max", 1, 1, VARIADIC, NUMBERS, VARIADIC, rule_binary, FUNCTION_MAX},
    {"Clip", 1, 1, 3, NUMBERS, 3, rule_clip},
    {"Where", 9, 3, 3, BOOLS, 1, rule_where},
    {"Softmax", 1, 1, 1, REALS, 1, rule_softmax, 0, "axis"},
    {"ReduceMean", 1, 1, 2, NUMBERS, 1, rule_reduce, REDUCE_MEAN, REDUCE, .list_input_since = 18},
    {"ReduceSum", 1, 1, 2, NUMBERS, 1, rule_reduce, REDUCE_SUM, REDUCE, .list_input_since = 13},
    {"MatMul", 1, 2, 2, NUMBERS, 2, rule_matmul},
    {"Gemm", 1, 2, 3, NUMBERS, 3, rule_gemm, 0, "alpha beta transA transB"},

    {"Constant", 1, 0, 0, ANY_TYPE, 0, rule_constant, 0, "sparse_value value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", 9, 1, 1, ANY_TYPE, 1, rule_constant_of_shape, 0, "value"},
    {"Shape", 1, 1, 1, ANY_TYPE, 1, rule_shape, 0, "start end"},
    {"Identity", 1, 1, 1, ANY_TYPE, 1, rule_identity},
    {"Flatten", 1, 1, 1, ANY_TYPE, 1, rule_flatten, 0, "axis"},
    {"Reshape", 5, 2, 2, ANY_TYPE, 1, rule_reshape, 0, "allowzero"},
    {"Squeeze", 1, 1, 2, ANY_TYPE, 1, rule_squeeze, 0, "axes", .list_input_since = 13},
    {"Unsqueeze", 1, 1, 2, ANY_TYPE, 1, rule_unsqueeze, 0, "axes", .list_input_since = 13},
    {"Transpose", 1, 1, 1, ANY_TYPE, 1, rule_transpose, 0, "perm"},
    {"Expand", 8, 2, 2, ANY_TYPE, 1, rule_expand},
    {"Slice", 10, 3, 5, ANY_TYPE, 1, rule_slice},
    {"Split", 2, 1, 2, ANY_TYPE, 1, rule_split, 0, "axis num_outputs split", VARIADIC, .list_input_since = 13},
    {"Concat", 4, 1, VARIADIC, ANY_TYPE, VARIADIC, rule_concat, 0, "axis"},
    {"Gather", 1, 2, 2, ANY_TYPE, 1, rule_gather, 0, "axis"},
    {"GatherND", 11, 2, 2, ANY_TYPE, 1, rule_gather_nd, 0, "batch_dims"},

    {"Conv", 1, 2, 3, REALS, 3, rule_conv, 0, WINDOW "group"},
    {"AveragePool", 1, 1, 1, REALS, 1, rule_pool, REDUCE_MEAN, WINDOW "ceil_mode count_include_pad"},
    {"MaxPool", 1, 1, 1, REALS, 1, rule_pool, REDUCE_MAX, WINDOW "ceil_mode storage_order", 1},
    {"GlobalAveragePool", 1, 1, 1, REALS, 1, rule_global_pool, REDUCE_MEAN},
    {"GlobalMaxPool", 1, 1, 1, REALS, 1, rule_global_pool, REDUCE_MAX},
    {"BatchNormalization", 7, 5, 5, REALS, 1, rule_batch_norm, 0, "epsilon momentum training_mode", 4},
    {"InstanceNormalization", 1, 3, 3, REALS, 3, rule_instance_norm, 0, "epsilon"},

    {"RNN", 7, 3, 6, REALS, 4, rule_recurrent, UNIT_TANH, RECURRENT, 1},
    {"GRU", 7, 3, 6, REALS, 4, rule_recurrent, UNIT_GRU, RECURRENT " linear_before_reset", 1},
    {"LSTM", 7, 3, 8, REALS, 4, rule_recurrent, UNIT_LSTM, RECURRENT " input_forget", 2},
    {NULL},
};
// clang-format on

static bool lists(const char *words, const char *word) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

Onnx__AttributeProto__AttributeType operator_attribute_type(const char *name) {
    static const struct {
        Onnx__AttributeProto__AttributeType type;
        const char *names;
    } groups[] = {
        {ATTRIBUTE_TYPE(INT), "allowzero axis batch_dims ceil_mode count_include_pad end "
                              "group keepdims noop_with_empty_axes num_outputs start storage_order "
                              "training_mode transA transB value_int hidden_size input_forget "
                              "layout linear_before_reset cell residual_size"},
        {ATTRIBUTE_TYPE(INTS),
         "axes dilations kernel_shape pads perm size split strides value_ints"},
        {ATTRIBUTE_TYPE(FLOAT),
         "alpha beta clip epsilon forget_bias momentum ratio value_float zoneout"},
        {ATTRIBUTE_TYPE(FLOATS), "activation_alpha activation_beta value_floats"},
        {ATTRIBUTE_TYPE(STRING), "approximate auto_pad candidates direction"},
        {ATTRIBUTE_TYPE(STRINGS), "activations"},
        {ATTRIBUTE_TYPE(TENSOR), "value"},
        {ATTRIBUTE_TYPE(SPARSE_TENSOR), "sparse_value"},
    };
    for (int i = 0; i < COUNT_OF(groups); i++)
        if (lists(groups[i].names, name))
            return groups[i].type;
    return ATTRIBUTE_TYPE(UNDEFINED);
}

bool domain_is_onnx(const char *domain) {
    return !or_empty(domain)[0] || text_equal(domain, "ai.onnx");
}

const Operator *operator_of(const Operator *extensions, const Operation *operation) {
    const Operator *row = domain_is_onnx(operation->domain)                 ? operators
                          : text_equal(operation->domain, EXTENSION_DOMAIN) ? extensions
                                                                            : NULL;
    for (; row && row->type; row++)
        if (text_equal(row->type, or_empty(operation->op_type)))
            return row;
    return NULL;
}

static bool check_attributes(const Operator *schema, const Operation *operation, int opset,
                             Error *error) {
    for (size_t i = 0; i < operation->n_attribute; i++) {
        const Attribute *attribute = operation->attribute[i];
        const char *name = or_empty(attribute->name);
        Onnx__AttributeProto__AttributeType type = operator_attribute_type(name);
        if (!lists(or_empty(schema->attributes), name))
            return FAIL(error, "the attribute '%.60s' is not supported", name);
        if (operation_attribute(operation, name) != attribute)
            return FAIL(error, "the attribute '%s' is given twice", name);
        if (schema->list_input_since && opset >= schema->list_input_since &&
            type == ATTRIBUTE_TYPE(INTS))
            return FAIL(error, "from opset %d, '%s' is an input and not an attribute",
                        schema->list_input_since, name);
        if (attribute->type != type || (type == ATTRIBUTE_TYPE(TENSOR) && !attribute->t) ||
            (type == ATTRIBUTE_TYPE(SPARSE_TENSOR) && !attribute->sparse_tensor))
            return FAIL(error, "the attribute '%s' must be of the type %s", name,
                        protobuf_c_enum_descriptor_get_value(
                            &onnx__attribute_proto__attribute_type__descriptor, type)
                            ->name);
    }
    return true;
}

static bool check_counts(const Operator *schema, const Operation *operation, int opset,
                         Error *error) {
    size_t fewest = schema->min_inputs,
           most = opset < schema->list_input_since ? 1 : schema->max_inputs;
    if (operation->n_input < fewest || operation->n_input > most)
        return fewest == most ? FAIL(error, "it takes %zu input%s, not %zu", most,
                                     most == 1 ? "" : "s", operation->n_input)
                              : FAIL(error, "it takes %zu to %zu inputs, not %zu", fewest, most,
                                     operation->n_input);
    for (size_t i = 0; i < (most == VARIADIC ? operation->n_input : fewest); i++)
        if (!operation->input[i][0])
            return FAIL(error, "its input %zu is missing", i);
    return (operation->n_output >= 1 && operation->n_output <= 1 + (size_t)schema->extra_outputs) ||
           FAIL(error, "it cannot have %zu outputs", operation->n_output);
}

bool operator_check(const Program *program, const Operation *operation, Error *error) {
    const Operator *schema = operator_of(program->extensions, operation);
    bool is_foreign = !domain_is_onnx(operation->domain), ok;
    if (!schema)
        ok = FAIL(error, "the operator %.60s%s%.60s is not supported",
                  is_foreign ? operation->domain : "", is_foreign ? "." : "",
                  or_empty(operation->op_type));
    else if (program->opset < schema->since)
        ok = FAIL(error, "the operator is supported from opset %d, not in opset %d", schema->since,
                  program->opset);
    else
        ok = check_attributes(schema, operation, program->opset, error) &&
             check_counts(schema, operation, program->opset, error);
    return ok || FAIL_IN(error, "%s", operation_phrase(operation).text);
}
