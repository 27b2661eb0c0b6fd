#include "nn/onnx/operators.h"

#include "base/numbers.h"
#include "nn/onnx/rules.h"

#define ELEMENTWISE(name, opset, inputs, accepted, ID)                                \
    .type = (name), .since = (opset), .min_inputs = (inputs), .max_inputs = (inputs), \
    .types = (accepted), .same_type_inputs = (inputs), .variant = FUNCTION_##ID
#define UNARY(name, opset, accepted, ID) \
    ELEMENTWISE(name, opset, 1, accepted, ID), .rule = rule_unary
#define BINARY(name, opset, accepted, ID) \
    ELEMENTWISE(name, opset, 2, accepted, ID), .rule = rule_binary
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
    {UNARY("Elu", 1, REALS, ELU), .attributes = "alpha"},
    {UNARY("Gelu", 20, REALS, GELU), .attributes = "approximate"},
    {UNARY("HardSigmoid", 1, REALS, HARD_SIGMOID), .attributes = "alpha beta"},
    {UNARY("LeakyRelu", 1, REALS, LEAKY_RELU), .attributes = "alpha"},
    {UNARY("Log", 1, REALS, LOG)},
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
    {.type = "Pow", .since = 1, .min_inputs = 2, .max_inputs = 2, .types = NUMBERS,
     .same_type_inputs = 1, .rule = rule_binary, .variant = FUNCTION_POW},
    {.type = "Max", .since = 1, .min_inputs = 1, .max_inputs = VARIADIC, .types = NUMBERS,
     .same_type_inputs = VARIADIC, .rule = rule_binary, .variant = FUNCTION_MAX},
    {.type = "Clip", .since = 1, .min_inputs = 1, .max_inputs = 3, .types = NUMBERS,
     .same_type_inputs = 3, .rule = rule_clip},
    {.type = "Where", .since = 9, .min_inputs = 3, .max_inputs = 3, .types = BOOLS,
     .same_type_inputs = 1, .rule = rule_where},
    {.type = "Softmax", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = REALS,
     .same_type_inputs = 1, .rule = rule_softmax, .attributes = "axis"},
    {.type = "ReduceMean", .since = 1, .min_inputs = 1, .max_inputs = 2, .types = NUMBERS,
     .same_type_inputs = 1, .rule = rule_reduce, .variant = REDUCE_MEAN, .attributes = REDUCE,
     .list_input_since = 18},
    {.type = "ReduceSum", .since = 1, .min_inputs = 1, .max_inputs = 2, .types = NUMBERS,
     .same_type_inputs = 1, .rule = rule_reduce, .variant = REDUCE_SUM, .attributes = REDUCE,
     .list_input_since = 13},
    {.type = "MatMul", .since = 1, .min_inputs = 2, .max_inputs = 2, .types = NUMBERS,
     .same_type_inputs = 2, .rule = rule_matmul},
    {.type = "Gemm", .since = 1, .min_inputs = 2, .max_inputs = 3, .types = NUMBERS,
     .same_type_inputs = 3, .rule = rule_gemm, .attributes = "alpha beta transA transB"},

    {.type = "Cast", .since = 6, .min_inputs = 1, .max_inputs = 1, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_cast, .attributes = "saturate to"},
    {.type = "QuantizeLinear", .since = 10, .min_inputs = 2, .max_inputs = 3,
     .types = TYPE_BIT(TYPE_FLOAT32) | TYPE_BIT(TYPE_INT32), .same_type_inputs = 1,
     .rule = rule_quantize, .attributes = "axis block_size output_dtype precision saturate"},
    {.type = "DequantizeLinear", .since = 10, .min_inputs = 2, .max_inputs = 3,
     .types = BYTES | TYPE_BIT(TYPE_INT32), .same_type_inputs = 1, .rule = rule_dequantize,
     .attributes = "axis block_size output_dtype"},

    {.type = "Constant", .since = 1, .types = ANY_TYPE, .rule = rule_constant,
     .attributes = "sparse_value value value_float value_floats value_int value_ints"},
    {.type = "ConstantOfShape", .since = 9, .min_inputs = 1, .max_inputs = 1, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_constant_of_shape, .attributes = "value"},
    {.type = "Shape", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_shape, .attributes = "start end"},
    {.type = "Identity", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_identity},
    {.type = "Flatten", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_flatten, .attributes = "axis"},
    {.type = "Reshape", .since = 5, .min_inputs = 2, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_reshape, .attributes = "allowzero"},
    {.type = "Squeeze", .since = 1, .min_inputs = 1, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_squeeze, .attributes = "axes", .list_input_since = 13},
    {.type = "Unsqueeze", .since = 1, .min_inputs = 1, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_unsqueeze, .attributes = "axes", .list_input_since = 13},
    {.type = "Transpose", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_transpose, .attributes = "perm"},
    {.type = "Expand", .since = 8, .min_inputs = 2, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_expand},
    {.type = "Slice", .since = 10, .min_inputs = 3, .max_inputs = 5, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_slice},
    {.type = "Split", .since = 2, .min_inputs = 1, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_split, .attributes = "axis num_outputs split",
     .extra_outputs = VARIADIC, .list_input_since = 13},
    {.type = "Concat", .since = 4, .min_inputs = 1, .max_inputs = VARIADIC, .types = ANY_TYPE,
     .same_type_inputs = VARIADIC, .rule = rule_concat, .attributes = "axis"},
    {.type = "Gather", .since = 1, .min_inputs = 2, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_gather, .attributes = "axis"},
    {.type = "GatherND", .since = 11, .min_inputs = 2, .max_inputs = 2, .types = ANY_TYPE,
     .same_type_inputs = 1, .rule = rule_gather_nd, .attributes = "batch_dims"},

    {.type = "Conv", .since = 1, .min_inputs = 2, .max_inputs = 3, .types = REALS,
     .same_type_inputs = 3, .rule = rule_conv, .attributes = WINDOW "group"},
    {.type = "AveragePool", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = REALS,
     .same_type_inputs = 1, .rule = rule_pool, .variant = REDUCE_MEAN,
     .attributes = WINDOW "ceil_mode count_include_pad"},
    {.type = "MaxPool", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = REALS,
     .same_type_inputs = 1, .rule = rule_pool, .variant = REDUCE_MAX,
     .attributes = WINDOW "ceil_mode storage_order", .extra_outputs = 1},
    {.type = "GlobalAveragePool", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = REALS,
     .same_type_inputs = 1, .rule = rule_global_pool, .variant = REDUCE_MEAN},
    {.type = "GlobalMaxPool", .since = 1, .min_inputs = 1, .max_inputs = 1, .types = REALS,
     .same_type_inputs = 1, .rule = rule_global_pool, .variant = REDUCE_MAX},
    {.type = "BatchNormalization", .since = 7, .min_inputs = 5, .max_inputs = 5, .types = REALS,
     .same_type_inputs = 1, .rule = rule_batch_norm,
     .attributes = "epsilon momentum training_mode", .extra_outputs = 4},
    {.type = "InstanceNormalization", .since = 1, .min_inputs = 3, .max_inputs = 3, .types = REALS,
     .same_type_inputs = 3, .rule = rule_instance_norm, .attributes = "epsilon"},

    {.type = "STFT", .since = 17, .min_inputs = 2, .max_inputs = 4, .types = REALS,
     .same_type_inputs = 1, .rule = rule_stft, .attributes = "onesided"},
    {.type = "RNN", .since = 7, .min_inputs = 3, .max_inputs = 6, .types = REALS,
     .same_type_inputs = 4, .rule = rule_recurrent, .variant = UNIT_TANH, .attributes = RECURRENT,
     .extra_outputs = 1},
    {.type = "GRU", .since = 7, .min_inputs = 3, .max_inputs = 6, .types = REALS,
     .same_type_inputs = 4, .rule = rule_recurrent, .variant = UNIT_GRU,
     .attributes = RECURRENT " linear_before_reset", .extra_outputs = 1},
    {.type = "LSTM", .since = 7, .min_inputs = 3, .max_inputs = 8, .types = REALS,
     .same_type_inputs = 4, .rule = rule_recurrent, .variant = UNIT_LSTM,
     .attributes = RECURRENT " input_forget", .extra_outputs = 2},
    {.type = NULL},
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
                              "layout linear_before_reset cell residual_size onesided "
                              "block_size output_dtype precision saturate to"},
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
