// Operators that change a tensor's type: casts and linear quantisation.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

NodeId rule_cast(Translator *t) {
    DataType type = t->input_count > 1 ? graph_value(t->graph, t->inputs[1]).type
                                       : attribute_type(t, "to", TYPE_COUNT);
    return type == TYPE_COUNT ? REFUSE(t, "needs the attribute 'to'")
                              : graph_cast(t->graph, t->inputs[0], type);
}

// Makes a scale or a zero point broadcast to x. It is a single value, or has one for each place
// along an axis, or one for each block of places along it.
static NodeId align(Translator *t, NodeId given) {
    Shape shape = graph_shape(t->graph, given), x = t->x.shape;
    int64_t block = attribute_integer(t, "block_size", 0);
    int axis;
    if (shape_count(shape) == 1 && shape.rank <= 1)
        return graph_reshape(t->graph, given, (Shape){0});
    if (!translator_axis(t, attribute_integer(t, "axis", 1), x.rank, &axis))
        return NO_NODE;
    Shape expected = block > 0 ? x : SHAPE(x.dims[axis]);
    block = MIN(block, INT_MAX);
    if (block > 0)
        expected.dims[axis] = divide_up(x.dims[axis], (int)block);
    if (!shape_equal(shape, expected))
        return REFUSE(t,
                      "its scale and zero point must be single values or of the shape %s, not %s",
                      shape_phrase(expected).text, shape_phrase(shape).text);
    if (block <= 0)
        return graph_along(t->graph, given, axis, x.rank);
    NodeId blocks = graph_binary_scalar(t->graph, FUNCTION_DIV, translator_count(t, x.dims[axis]),
                                        (double)block);
    return graph_gather(t->graph, given, axis, blocks);
}

// `stored` is the type of the integers, and the attributes name the function and its result.
static NodeId requantize(Translator *t, DataType stored, GeneralAttributes attributes) {
    NodeId scale = t->inputs[1], zero = translator_input(t, 2);
    DataType scale_type = graph_value(t->graph, scale).type;
    if (scale_type != TYPE_FLOAT32)
        return REFUSE(t, "its scale must be float32, not %s", type_names[scale_type]);
    if (zero == NO_NODE)
        zero = graph_scalar(t->graph, stored, 0);
    else if (graph_value(t->graph, zero).type != stored)
        return REFUSE(t, "its zero point must be %s, not %s", type_names[stored],
                      type_names[graph_value(t->graph, zero).type]);
    scale = align(t, scale);
    zero = align(t, zero);
    return GRAPH_ADD(t->graph, OP_MAP, &(Attributes){.general = attributes}, t->inputs[0], scale,
                     zero);
}

// round(x / scale) + zero point, which stops at the ends of the type's range
NodeId rule_quantize(Translator *t) {
    NodeId zero = translator_input(t, 2);
    DataType type = attribute_type(t, "output_dtype",
                                   zero == NO_NODE ? TYPE_UINT8 : graph_value(t->graph, zero).type);
    if (!(TYPE_BIT(type) & BYTES))
        return REFUSE(t, "it yields int8 or uint8, not %s", type_names[type]);
    if (attribute_type(t, "precision", TYPE_FLOAT32) != TYPE_FLOAT32)
        return REFUSE(t, "its precision must be float32");
    return requantize(t, type,
                      (GeneralAttributes){.function = FUNCTION_QUANTIZE,
                                          .type = type,
                                          .alpha = (float)type_lowest(type),
                                          .beta = (float)type_highest(type)});
}

// (x − zero point)·scale
NodeId rule_dequantize(Translator *t) {
    if (attribute_type(t, "output_dtype", TYPE_FLOAT32) != TYPE_FLOAT32)
        return REFUSE(t, "it yields only float32");
    return requantize(t, t->x.type,
                      (GeneralAttributes){.function = FUNCTION_DEQUANTIZE, .type = TYPE_FLOAT32});
}
