#include "nn/onnx/codes.h"

#include "nn/onnx/tensor.h"

#include <stdlib.h>

static Phrase name_of_nth(int nth) {
    return phrase_format("coding%d", nth);
}

static DataType type_of(const Coding *coding) {
    return coding->as == CODED_NOT    ? TYPE_FLOAT32
           : coding->as == CODED_BIAS ? TYPE_INT32
                                      : TYPE_INT8;
}

static bool add_pair(Program *program, const char *owner, Value scale, Value zero,
                     CodingNames *names, Error *error) {
    *names = (CodingNames){pool_adopt(&program->pool, text_format("%s.scale", owner)),
                           pool_adopt(&program->pool, text_format("%s.zero", owner))};
    return program_add_tensor(program, names->scale, scale, ROLE_CONSTANT, error) &&
           program_add_tensor(program, names->zero, zero, ROLE_CONSTANT, error);
}

bool codes_add_parameter(Program *program, const Node *parameter, const Coding *coding,
                         CodingNames *names, Error *error) {
    Shape channels = SHAPE(parameter->shape.dims[coding->axis]);
    Value codes = {type_of(coding), parameter->shape};
    if (!value_allocate(&codes, error))
        return false;
    bool ok = add_pair(program, parameter->name, (Value){TYPE_FLOAT32, channels, coding->scales},
                       (Value){codes.type, channels, codes.data}, names, error); // still zeros
    for (size_t i = 0; i < shape_count(codes.shape); i++)
        element_set_integer(codes.data, codes.type, i, coding_of_value(coding, parameter, i));
    ok = ok && program_add_tensor(program, parameter->name, codes, ROLE_CONSTANT, error);
    free(codes.data);
    return ok;
}

bool codes_add_coding(Program *program, int nth, const Coding *coding, CodingNames *names,
                      Error *error) {
    return add_pair(program, name_of_nth(nth).text,
                    (Value){TYPE_FLOAT32, {0}, &(float){coding->scale}},
                    (Value){TYPE_INT8, {0}, &(int8_t){(int8_t)coding->zero}}, names, error);
}

// Reads the tensor `owner` + `suffix`, which must be like `wanted`, as floats in a pool. Returns
// NULL on failure.
static float *read_floats(const Program *program, const char *owner, const char *suffix,
                          Value wanted, Pool *pool, Error *error) {
    Phrase name = phrase_format("%s%s", owner, suffix);
    Value value = {0};
    for (size_t i = 0; i < program->tensor_count && !value.data; i++)
        if (text_equal(program->tensors[i]->name, name.text) &&
            !tensor_read(program->tensors[i], &value, error))
            return NULL;
    bool is_scale = text_equal(suffix, ".scale"), ok = value.data && value_alike(value, wanted);
    float *floats = ok ? POOL_NEW(pool, float, shape_count(value.shape)) : NULL;
    for (size_t i = 0; ok && i < shape_count(value.shape); i++) {
        floats[i] = (float)element_real(value.data, value.type, i);
        ok = !is_scale || (isnormal(floats[i]) && floats[i] > 0);
    }
    free(value.data);
    if (!ok)
        error_set(error, "its tensor %s is missing, or does not fit its metadata", name.text);
    return ok ? floats : NULL;
}

static bool read_parameter(Graph *graph, Node *node, Coding *coding, const Program *program,
                           Error *error) {
    Value wanted = {type_of(coding), node->shape};
    float *values = read_floats(program, node->name, "", wanted, &graph->pool, error);
    node->initial.values = values;
    if (!values || !coding->as)
        return values != NULL;
    wanted = (Value){TYPE_FLOAT32, SHAPE(node->shape.dims[coding->axis])};
    coding->scales = read_floats(program, node->name, ".scale", wanted, &graph->pool, error);
    for (size_t i = 0; coding->scales && i < shape_count(node->shape); i++)
        values[i] *= coding->scales[coding_channel(coding, node->shape, i)];
    return coding->scales != NULL;
}

static bool read_coding(Graph *graph, int nth, Coding *coding, const Program *program,
                        Error *error) {
    Phrase name = name_of_nth(nth);
    float *scale =
        read_floats(program, name.text, ".scale", (Value){TYPE_FLOAT32}, &graph->pool, error);
    float *zero = read_floats(program, name.text, ".zero", (Value){TYPE_INT8}, &graph->pool, error);
    if (!scale || !zero)
        return false;
    coding->scale = *scale;
    coding->zero = (int)*zero;
    return true;
}

bool codes_read(Graph *graph, Coding *codings, const Program *program, Error *error) {
    bool ok = true;
    for (NodeId id = 0, nth = 0; ok && id < graph->count; id++)
        if (graph->nodes[id].op == OP_PARAMETER)
            ok = read_parameter(graph, &graph->nodes[id], &codings[id], program, error);
        else if (codings[id].as)
            ok = read_coding(graph, ++nth, &codings[id], program, error);
    return ok;
}
