#include "nn/onnx/operators.h"

#include "base/numbers.h"
#include "nn/onnx/rules.h"

// The arguments are the first fields of an Operator, in order. The rule's name lacks its prefix.
#define ROW(name, opset, fewest, most, accepted, alike, rule_name)                  \
    .type = (name), .since = (opset), .min_inputs = (fewest), .max_inputs = (most), \
    .types = (accepted), .same_type_inputs = (alike), .rule = rule_##rule_name
#define FORMERLY(opset, ...) .inputs_since = (opset), .former_attributes = {__VA_ARGS__}
#define UNARY(name, opset, accepted, ID) \
    ROW(name, opset, 1, 1, accepted, 1, unary), .variant = FUNCTION_##ID
#define BINARY(name, opset, accepted, ID) \
    ROW(name, opset, 2, 2, accepted, 2, binary), .variant = FUNCTION_##ID
#define REDUCTION(name, accepted, rule_name, kind, axes_since)                                 \
    ROW(name, 1, 1, 2, accepted, 1, rule_name), .variant = (kind),                             \
                                                .attributes = "keepdims noop_with_empty_axes", \
                                                FORMERLY(axes_since, "axes")
#define WINDOW "auto_pad dilations kernel_shape pads strides "
#define RECURRENT "activation_alpha activation_beta activations clip direction hidden_size layout"

// Where an old opset differs only by an attribute that has since gone, that attribute is refused.
// clang-format off
static const Operator operators[] = {
    {UNARY("Abs", 1, NUMBERS, ABS)},
    {UNARY("Acos", 7, REALS, ACOS)},
    {UNARY("Acosh", 9, REALS, ACOSH)},
    {UNARY("Asin", 7, REALS, ASIN)},
    {UNARY("Asinh", 9, REALS, ASINH)},
    {UNARY("Atan", 7, REALS, ATAN)},
    {UNARY("Atanh", 9, REALS, ATANH)},
    {UNARY("BitwiseNot", 18, WHOLES, BITWISE_NOT)},
    {UNARY("Ceil", 1, REALS, CEIL)},
    {UNARY("Celu", 12, REALS, CELU), .attributes = "alpha"},
    {UNARY("Cos", 7, REALS, COS)},
    {UNARY("Cosh", 9, REALS, COSH)},
    {UNARY("Elu", 1, REALS, ELU), .attributes = "alpha"},
    {UNARY("Erf", 9, REALS, ERF)},
    {UNARY("Exp", 1, REALS, EXP)},
    {UNARY("Expm1", 29, REALS, EXPM1)},
    {UNARY("Floor", 1, REALS, FLOOR)},
    {UNARY("Gelu", 20, REALS, GELU), .attributes = "approximate"},
    {UNARY("HardSigmoid", 1, REALS, HARD_SIGMOID), .attributes = "alpha beta"},
    {UNARY("HardSwish", 14, REALS, HARD_SWISH)},
    {UNARY("IsInf", 10, REALS, IS_INF), .attributes = "detect_negative detect_positive"},
    {UNARY("IsNaN", 9, REALS, IS_NAN)},
    {UNARY("LeakyRelu", 1, REALS, LEAKY_RELU), .attributes = "alpha"},
    {UNARY("Log", 1, REALS, LOG)},
    {UNARY("Log1p", 29, REALS, LOG1P)},
    {UNARY("Mish", 18, REALS, MISH)},
    {UNARY("Neg", 1, NUMBERS, NEG)},
    {UNARY("Not", 1, BOOLS, NOT)},
    {UNARY("Reciprocal", 1, REALS, RECIPROCAL)},
    {UNARY("Relu", 1, NUMBERS, RELU)},
    {UNARY("Round", 11, REALS, ROUND)},
    {UNARY("Selu", 6, REALS, SELU), .attributes = "alpha gamma"},
    {UNARY("Shrink", 9, REALS, SHRINK), .attributes = "bias lambd"},
    {UNARY("Sigmoid", 1, REALS, SIGMOID)},
    {UNARY("Sign", 9, NUMBERS, SIGN)},
    {UNARY("Sin", 7, REALS, SIN)},
    {UNARY("Sinh", 9, REALS, SINH)},
    {UNARY("Softplus", 1, REALS, SOFTPLUS)},
    {UNARY("Softsign", 1, REALS, SOFTSIGN)},
    {UNARY("Sqrt", 1, REALS, SQRT)},
    {UNARY("Swish", 24, REALS, SWISH), .attributes = "alpha"},
    {UNARY("Tan", 7, REALS, TAN)},
    {UNARY("Tanh", 1, REALS, TANH)},
    {UNARY("ThresholdedRelu", 10, REALS, THRESHOLDED_RELU), .attributes = "alpha"},
    {BINARY("Add", 1, NUMBERS, ADD)},
    {BINARY("And", 1, BOOLS, AND)},
    {BINARY("BitwiseAnd", 18, WHOLES, BITWISE_AND)},
    {BINARY("BitwiseOr", 18, WHOLES, BITWISE_OR)},
    {BINARY("BitwiseXor", 18, WHOLES, BITWISE_XOR)},
    {BINARY("Div", 1, NUMBERS, DIV)},
    {BINARY("Equal", 1, ANY_TYPE, EQUAL)},
    {BINARY("Greater", 1, NUMBERS, GREATER)},
    {BINARY("GreaterOrEqual", 12, NUMBERS, GREATER_OR_EQUAL)},
    {BINARY("Less", 1, NUMBERS, LESS)},
    {BINARY("LessOrEqual", 12, NUMBERS, LESS_OR_EQUAL)},
    {BINARY("Mod", 10, NUMBERS, MOD), .attributes = "fmod"},
    {BINARY("Mul", 1, NUMBERS, MUL)},
    {BINARY("Or", 1, BOOLS, OR)},
    {BINARY("PRelu", 7, NUMBERS, PRELU)},
    {BINARY("Sub", 1, NUMBERS, SUB)},
    {BINARY("Xor", 1, BOOLS, XOR)},
    {ROW("Pow", 1, 2, 2, NUMBERS, 1, binary), .variant = FUNCTION_POW},
    {ROW("Max", 1, 1, VARIADIC, NUMBERS, VARIADIC, binary), .variant = FUNCTION_MAX},
    {ROW("Min", 1, 1, VARIADIC, NUMBERS, VARIADIC, binary), .variant = FUNCTION_MIN},
    {ROW("Sum", 1, 1, VARIADIC, REALS, VARIADIC, binary), .variant = FUNCTION_ADD},
    {ROW("Mean", 1, 1, VARIADIC, REALS, VARIADIC, mean), .variant = FUNCTION_ADD},
    {ROW("Clip", 1, 1, 3, NUMBERS, 3, clip), FORMERLY(11, "min", "max")},
    {ROW("Where", 9, 3, 3, BOOLS, 1, where)},
    {ROW("MatMul", 1, 2, 2, NUMBERS, 2, matmul)},
    {ROW("Gemm", 1, 2, 3, NUMBERS, 3, gemm), .attributes = "alpha beta transA transB"},
    {ROW("Einsum", 12, 1, VARIADIC, NUMBERS, VARIADIC, einsum), .attributes = "equation"},

    {ROW("Softmax", 1, 1, 1, REALS, 1, softmax), .attributes = "axis"},
    {ROW("LogSoftmax", 1, 1, 1, REALS, 1, softmax), .variant = true, .attributes = "axis"},
    {REDUCTION("ReduceSum", NUMBERS, reduce, REDUCE_SUM, 13)},
    {REDUCTION("ReduceMean", NUMBERS, reduce, REDUCE_MEAN, 18)},
    {REDUCTION("ReduceMax", ANY_TYPE, reduce, REDUCE_MAX, 18)},
    {REDUCTION("ReduceMin", ANY_TYPE, reduce, REDUCE_MIN, 18)},
    {REDUCTION("ReduceProd", NUMBERS, reduce, REDUCE_PRODUCT, 18)},
    {REDUCTION("ReduceL1", NUMBERS, measure, MEASURE_L1, 18)},
    {REDUCTION("ReduceL2", NUMBERS, measure, MEASURE_L2, 18)},
    {REDUCTION("ReduceSumSquare", NUMBERS, measure, MEASURE_SUM_SQUARE, 18)},
    {REDUCTION("ReduceLogSum", NUMBERS, measure, MEASURE_LOG_SUM, 18)},
    {REDUCTION("ReduceLogSumExp", NUMBERS, measure, MEASURE_LOG_SUM_EXP, 18)},
    {ROW("CumSum", 11, 2, 2, NUMBERS, 1, cumulative_sum), .attributes = "exclusive reverse"},

    {ROW("Cast", 6, 1, 1, ANY_TYPE, 1, cast), .attributes = "round_mode saturate to"},
    {ROW("CastLike", 15, 2, 2, ANY_TYPE, 1, cast), .attributes = "round_mode saturate"},
    {ROW("QuantizeLinear", 10, 2, 3, TYPE_BIT(TYPE_FLOAT32) | TYPE_BIT(TYPE_INT32), 1, quantize),
     .attributes = "axis block_size output_dtype precision saturate"},
    {ROW("DequantizeLinear", 10, 2, 3, BYTES | TYPE_BIT(TYPE_INT32), 1, dequantize),
     .attributes = "axis block_size output_dtype"},

    {ROW("Constant", 1, 0, 0, ANY_TYPE, 0, constant),
     .attributes = "sparse_value value value_float value_floats value_int value_ints"},
    {ROW("ConstantOfShape", 9, 1, 1, ANY_TYPE, 1, constant_of_shape), .attributes = "value"},
    {ROW("Shape", 1, 1, 1, ANY_TYPE, 1, shape), .attributes = "start end"},
    {ROW("Size", 1, 1, 1, ANY_TYPE, 1, size)},
    {ROW("Range", 11, 3, 3, NUMBERS, 3, range), .attributes = "stash_type"},
    {ROW("EyeLike", 9, 1, 1, ANY_TYPE, 1, eye_like), .attributes = "dtype k"},

    {ROW("Identity", 1, 1, 1, ANY_TYPE, 1, identity), .sequence_inputs = 1},
    {ROW("Flatten", 1, 1, 1, ANY_TYPE, 1, flatten), .attributes = "axis"},
    {ROW("Reshape", 5, 2, 2, ANY_TYPE, 1, reshape), .attributes = "allowzero"},
    {ROW("Squeeze", 1, 1, 2, ANY_TYPE, 1, squeeze), FORMERLY(13, "axes")},
    {ROW("Unsqueeze", 1, 1, 2, ANY_TYPE, 1, unsqueeze), FORMERLY(13, "axes")},
    {ROW("Transpose", 1, 1, 1, ANY_TYPE, 1, transpose), .attributes = "perm"},
    {ROW("Expand", 8, 2, 2, ANY_TYPE, 1, expand)},
    {ROW("Slice", 1, 3, 5, ANY_TYPE, 1, slice), FORMERLY(10, "starts", "ends", "axes")},
    {ROW("Split", 2, 1, 2, ANY_TYPE, 1, split), .attributes = "axis num_outputs",
     .extra_outputs = VARIADIC, FORMERLY(13, "split")},
    {ROW("Concat", 4, 1, VARIADIC, ANY_TYPE, VARIADIC, concat), .attributes = "axis"},
    {ROW("Tile", 6, 2, 2, ANY_TYPE, 1, tile)},
    {ROW("Pad", 2, 2, 4, ANY_TYPE, 1, pad), .attributes = "mode", FORMERLY(11, "pads", "value")},
    {ROW("DepthToSpace", 1, 1, 1, ANY_TYPE, 1, blocks), .attributes = "blocksize mode"},
    {ROW("SpaceToDepth", 1, 1, 1, ANY_TYPE, 1, blocks), .variant = true,
     .attributes = "blocksize mode"},
    {ROW("Resize", 10, 1, 4, ANY_TYPE, 1, resize),
     .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
                   "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {ROW("Upsample", 7, 2, 2, ANY_TYPE, 1, resize), .variant = true, .attributes = "mode",
     FORMERLY(9, "scales")},

    {ROW("Gather", 1, 2, 2, ANY_TYPE, 1, gather), .attributes = "axis"},
    {ROW("GatherND", 11, 2, 2, ANY_TYPE, 1, gather_nd), .attributes = "batch_dims"},
    {ROW("GatherElements", 11, 2, 2, ANY_TYPE, 1, gather_elements), .attributes = "axis"},
    {ROW("ScatterElements", 11, 3, 3, ANY_TYPE, 1, scatter_elements),
     .attributes = "axis reduction"},
    {ROW("ScatterND", 11, 3, 3, ANY_TYPE, 1, scatter_nd), .attributes = "reduction"},
    {ROW("ReverseSequence", 10, 2, 2, ANY_TYPE, 1, reverse_sequence),
     .attributes = "batch_axis time_axis"},
    {ROW("ArgMax", 1, 1, 1, NUMBERS, 1, arg_extreme), .variant = true,
     .attributes = "axis keepdims select_last_index"},
    {ROW("ArgMin", 1, 1, 1, NUMBERS, 1, arg_extreme),
     .attributes = "axis keepdims select_last_index"},
    {ROW("TopK", 1, 2, 2, NUMBERS, 1, top_k), .attributes = "axis largest sorted",
     .extra_outputs = 1, FORMERLY(10, "k")},
    {ROW("NonZero", 9, 1, 1, ANY_TYPE, 1, non_zero)},
    {ROW("OneHot", 9, 3, 3, NUMBERS, 1, one_hot), .attributes = "axis"},
    {ROW("Trilu", 14, 1, 2, ANY_TYPE, 1, triangle), .attributes = "upper"},

    {ROW("Conv", 1, 2, 3, REALS, 3, conv), .attributes = WINDOW "group"},
    {ROW("ConvTranspose", 1, 2, 3, REALS, 3, conv), .variant = true,
     .attributes = WINDOW "group output_padding output_shape"},
    {ROW("AveragePool", 1, 1, 1, REALS, 1, pool), .variant = REDUCE_MEAN,
     .attributes = WINDOW "ceil_mode count_include_pad"},
    {ROW("MaxPool", 1, 1, 1, REALS | BYTES, 1, pool), .variant = REDUCE_MAX,
     .attributes = WINDOW "ceil_mode storage_order", .extra_outputs = 1},
    {ROW("GlobalAveragePool", 1, 1, 1, REALS, 1, global_pool), .variant = REDUCE_MEAN},
    {ROW("GlobalMaxPool", 1, 1, 1, REALS, 1, global_pool), .variant = REDUCE_MAX},

    {ROW("BatchNormalization", 7, 5, 5, REALS, 1, batch_norm),
     .attributes = "epsilon momentum training_mode", .extra_outputs = 4},
    {ROW("InstanceNormalization", 1, 3, 3, REALS, 3, instance_norm), .attributes = "epsilon"},
    {ROW("GroupNormalization", 18, 3, 3, REALS, 3, group_norm),
     .attributes = "epsilon num_groups stash_type"},
    {ROW("LayerNormalization", 17, 2, 3, REALS, 3, layer_norm),
     .attributes = "axis epsilon stash_type", .extra_outputs = 2},
    {ROW("RMSNormalization", 23, 2, 2, REALS, 2, layer_norm), .variant = true,
     .attributes = "axis epsilon stash_type"},
    {ROW("LpNormalization", 1, 1, 1, REALS, 1, lp_norm), .attributes = "axis p"},
    {ROW("LRN", 1, 1, 1, REALS, 1, local_response_norm), .attributes = "alpha beta bias size"},
    {ROW("Dropout", 7, 1, 3, REALS, 1, onnx_dropout), .attributes = "seed", .extra_outputs = 1,
     FORMERLY(12, "ratio")},

    {ROW("STFT", 17, 2, 4, REALS, 1, stft), .attributes = "onesided"},
    {ROW("RNN", 7, 3, 6, REALS, 4, recurrent), .variant = UNIT_TANH, .attributes = RECURRENT,
     .extra_outputs = 1},
    {ROW("GRU", 7, 3, 6, REALS, 4, recurrent), .variant = UNIT_GRU,
     .attributes = RECURRENT " linear_before_reset", .extra_outputs = 1},
    {ROW("LSTM", 7, 3, 8, REALS, 4, recurrent), .variant = UNIT_LSTM,
     .attributes = RECURRENT " input_forget", .extra_outputs = 2},
    {ROW("Attention", 23, 3, 7, REALS, 3, attention), .extra_outputs = 3,
     .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
                   "right_window_size scale softcap softmax_precision"},
    {ROW("If", 1, 1, 1, BOOLS, 1, if), .attributes = "else_branch then_branch",
     .extra_outputs = VARIADIC},
    {ROW("Loop", 1, 0, VARIADIC, ANY_TYPE, 0, loop), .attributes = "body",
     .extra_outputs = VARIADIC, .sequence_inputs = VARIADIC},

    {ROW("SequenceEmpty", 11, 0, 0, ANY_TYPE, 0, sequence_construct), .attributes = "dtype"},
    {ROW("SequenceConstruct", 11, 1, VARIADIC, ANY_TYPE, VARIADIC, sequence_construct)},
    {ROW("SplitToSequence", 11, 1, 2, ANY_TYPE, 1, split_to_sequence),
     .attributes = "axis keepdims"},
    {ROW("SequenceLength", 11, 1, 1, ANY_TYPE, 1, sequence_length), .sequence_inputs = 1},
    {ROW("SequenceAt", 11, 2, 2, ANY_TYPE, 1, sequence_at), .sequence_inputs = 1},
    {ROW("SequenceInsert", 11, 2, 3, ANY_TYPE, 1, sequence_insert), .sequence_inputs = 1},
    {ROW("ConcatFromSequence", 11, 1, 1, ANY_TYPE, 1, concat_from_sequence), .sequence_inputs = 1,
     .attributes = "axis new_axis"},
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

bool operator_has_attribute(const Operator *schema, const char *name) {
    return lists(or_empty(schema->attributes), name);
}

Onnx__AttributeProto__AttributeType operator_attribute_type(const char *operator_type,
                                                            const char *name) {
    // A name has one type, except in the operators that are written before it.
    static const struct {
        Onnx__AttributeProto__AttributeType type;
        const char *names;
    } groups[] = {
        {ATTRIBUTE_TYPE(INT),
         "allowzero antialias axis batch_axis batch_dims block_size blocksize ceil_mode cell "
         "count_include_pad detect_negative detect_positive dtype end exclude_outside exclusive "
         "fmod group hidden_size input_forget is_causal k keepdims kv_num_heads largest layout "
         "left_window_size linear_before_reset LRN.size new_axis noop_with_empty_axes "
         "num_groups num_outputs onesided output_dtype p precision q_num_heads "
         "qk_matmul_output_mode "
         "residual_size reverse right_window_size saturate seed select_last_index "
         "softmax_precision sorted start stash_type storage_order time_axis to training_mode "
         "transA transB upper value_int"},
        {ATTRIBUTE_TYPE(FLOAT),
         "alpha beta bias clip cubic_coeff_a epsilon extrapolation_value forget_bias gamma lambd "
         "max min momentum Pad.value ratio scale softcap value_float zoneout"},
        {ATTRIBUTE_TYPE(INTS), "axes dilations ends kernel_shape output_padding output_shape pads "
                               "perm size split starts strides value_ints"},
        {ATTRIBUTE_TYPE(FLOATS), "activation_alpha activation_beta scales value_floats"},
        {ATTRIBUTE_TYPE(STRING),
         "approximate auto_pad candidates coordinate_transformation_mode direction equation "
         "keep_aspect_ratio_policy mode nearest_mode reduction round_mode"},
        {ATTRIBUTE_TYPE(STRINGS), "activations"},
        {ATTRIBUTE_TYPE(TENSOR), "value"},
        {ATTRIBUTE_TYPE(SPARSE_TENSOR), "sparse_value"},
        {ATTRIBUTE_TYPE(GRAPH), "body else_branch then_branch"},
    };
    Phrase qualified = phrase_format("%.60s.%.60s", operator_type, name);
    for (int i = 0; i < COUNT_OF(groups); i++)
        if (lists(groups[i].names, qualified.text) || lists(groups[i].names, name))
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
