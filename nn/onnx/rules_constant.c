// Operators that make a tensor from attributes, shapes or a few numbers.
#include "base/numbers.h"
#include "nn/onnx/rules.h"
#include "nn/onnx/tensor.h"

#include <math.h>
#include <stdlib.h>

static NodeId constant_of_sparse(Translator *t, const Onnx__SparseTensorProto *sparse) {
    Value value;
    Error error;
    if (!sparse_read(sparse, &value, &error))
        return REFUSE(t, "%s", error.message);
    NodeId id = graph_constant(t->graph, value);
    free(value.data);
    return id;
}

NodeId rule_constant(Translator *t) {
    if (t->operation->n_attribute != 1)
        return REFUSE(t, "needs exactly one value");
    Attribute *value = t->operation->attribute[0];
    switch (value->type) {
    case ATTRIBUTE_TYPE(FLOAT):
        return graph_constant(t->graph, (Value){TYPE_FLOAT32, {0}, &value->f});
    case ATTRIBUTE_TYPE(INT):
        return graph_constant(t->graph, (Value){TYPE_INT64, {0}, &value->i});
    case ATTRIBUTE_TYPE(FLOATS):
        return translator_constants(t, TYPE_FLOAT32, value->floats, value->n_floats);
    case ATTRIBUTE_TYPE(INTS):
        return translator_constants(t, TYPE_INT64, value->ints, value->n_ints);
    case ATTRIBUTE_TYPE(TENSOR):
        return translator_tensor(t, value->t);
    default:
        return constant_of_sparse(t, value->sparse_tensor);
    }
}

NodeId rule_constant_of_shape(Translator *t) {
    const Attribute *given = operation_attribute(t->operation, "value");
    NodeId value = given ? translator_tensor(t, given->t) : graph_scalar(t->graph, TYPE_FLOAT32, 0);
    View view = {0};
    if (shape_count(graph_shape(t->graph, value)) != 1)
        return REFUSE(t, "its value must be a single one");
    return translator_shape(t, translator_list(t, 0), &view.shape)
               ? graph_view(t->graph, value, view)
               : NO_NODE;
}

NodeId rule_shape(Translator *t) {
    View view = view_whole(SHAPE(t->x.shape.rank));
    view_slice(&view, 0, attribute_integer(t, "start", 0), attribute_integer(t, "end", MAX_RANK),
               1);
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < view.shape.dims[0]; i++)
        sizes[i] = t->x.shape.dims[view.offset + i];
    return translator_constants(t, TYPE_INT64, sizes, view.shape.dims[0]);
}

NodeId rule_size(Translator *t) {
    return graph_scalar(t->graph, TYPE_INT64, (double)shape_count(t->x.shape));
}

// start + i·delta, up to but without the limit
NodeId rule_range(Translator *t) {
    Graph *graph = t->graph;
    DataType type = type_is_real(t->x.type) ? t->x.type : TYPE_INT64;
    NodeId start = graph_cast(graph, translator_scalar(t, 0, t->x.type, 0), type);
    NodeId limit = graph_cast(graph, translator_scalar(t, 1, t->x.type, 0), type);
    NodeId delta = translator_scalar(t, 2, t->x.type, 0);
    double distance = translator_number(t, graph_binary(graph, FUNCTION_SUB, limit, start), 0);
    double step = translator_number(t, delta, 1), count = ceil(distance / step);
    if (!step || !(count <= INT_MAX))
        return REFUSE(t, "cannot cover %g in steps of %g", distance, step);
    NodeId y = graph_cast(graph, translator_count(t, (int)fmax(count, 0)), t->x.type);
    return graph_binary(graph, FUNCTION_ADD, graph_binary(graph, FUNCTION_MUL, y, delta), start);
}

NodeId diagonal_numbers(Translator *t, int rows, int columns) {
    NodeId row = graph_along(t->graph, translator_count(t, rows), 0, 2);
    return graph_binary(t->graph, FUNCTION_SUB, translator_count(t, columns), row);
}

NodeId rule_eye_like(Translator *t) {
    if (t->x.shape.rank != 2)
        return REFUSE(t, "needs a matrix, not the shape %s", shape_phrase(t->x.shape).text);
    NodeId y = diagonal_numbers(t, t->x.shape.dims[0], t->x.shape.dims[1]);
    y = graph_binary_scalar(t->graph, FUNCTION_EQUAL, y, (double)attribute_integer(t, "k", 0));
    return graph_cast(t->graph, y, attribute_type(t, "dtype", t->x.type));
}
