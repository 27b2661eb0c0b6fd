#include "nn/onnx/program.h"

#include "nn/onnx/tensor.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef Onnx__TensorShapeProto__Dimension Dimension;

static char *keep(Pool *pool, const char *text) {
    return pool_adopt(pool, text_format("%s", text));
}

static Onnx__TensorShapeProto *describe_shape(Pool *pool, Shape shape) {
    Onnx__TensorShapeProto *dims = MESSAGE(pool, TensorShapeProto, tensor_shape_proto);
    dims->dim = POOL_NEW(pool, Dimension *, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++) {
        Dimension *dim = dims->dim[dims->n_dim++] =
            MESSAGE(pool, TensorShapeProto__Dimension, tensor_shape_proto__dimension);
        if (shape.dims[axis] != FREE_SIZE) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim->dim_value = shape.dims[axis];
        }
    }
    return dims;
}

Declaration *declaration_new(Pool *pool, const char *name, DataType type, Shape shape) {
    Onnx__TypeProto__Tensor *tensor = MESSAGE(pool, TypeProto__Tensor, type_proto__tensor);
    tensor->has_elem_type = true;
    tensor->elem_type = tensor_type_code(type);
    tensor->shape = shape.rank == ANY_RANK ? NULL : describe_shape(pool, shape);
    Declaration *declaration = MESSAGE(pool, ValueInfoProto, value_info_proto);
    declaration->name = keep(pool, name);
    declaration->type = MESSAGE(pool, TypeProto, type_proto);
    declaration->type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    declaration->type->tensor_type = tensor;
    return declaration;
}

bool declaration_read(const Declaration *declaration, Value *value, Error *error) {
    const Onnx__TypeProto *type = declaration->type;
    *value = (Value){.shape = {ANY_RANK}};
    if (!type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE || !type->tensor_type)
        return FAIL(error, "only tensors are supported, not sequences, maps or optional values");
    const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
    if (!tensor_type_of(type->tensor_type->elem_type, &value->type, error))
        return false;
    if (!shape)
        return true;
    int64_t sizes[MAX_RANK];
    bool is_free[MAX_RANK];
    for (size_t axis = 0; axis < shape->n_dim && axis < MAX_RANK; axis++) {
        const Dimension *dim = shape->dim[axis];
        is_free[axis] = dim->value_case != ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE ||
                        dim->dim_value == FREE_SIZE;
        sizes[axis] = is_free[axis] ? 1 : dim->dim_value;
    }
    if (!shape_from_sizes(&value->shape, sizes, shape->n_dim, error))
        return false;
    for (size_t axis = 0; axis < shape->n_dim && axis < MAX_RANK; axis++)
        if (is_free[axis])
            value->shape.dims[axis] = FREE_SIZE;
    return true;
}

void program_add_input(Program *program, const char *name, DataType type, Shape shape) {
    APPEND(program->inputs, program->input_count,
           declaration_new(&program->pool, name, type, shape));
}

void program_add_output(Program *program, const char *name) {
    Declaration *output = MESSAGE(&program->pool, ValueInfoProto, value_info_proto);
    output->name = keep(&program->pool, name);
    APPEND(program->outputs, program->output_count, output);
}

bool program_add_tensor(Program *program, const char *name, Value value, int role, Error *error) {
    Onnx__TensorProto *tensor = tensor_new(&program->pool, value, error);
    if (!tensor)
        return false;
    tensor->name = keep(&program->pool, name);
    tensor->doc_string = (char *)role_names[role];
    APPEND(program->tensors, program->tensor_count, tensor);
    return true;
}

void program_add_metadata(Program *program, const char *key, const char *value) {
    Onnx__StringStringEntryProto *entry =
        MESSAGE(&program->pool, StringStringEntryProto, string_string_entry_proto);
    entry->key = keep(&program->pool, key);
    entry->value = keep(&program->pool, value);
    APPEND(program->metadata, program->metadata_count, entry);
}

static char **keep_list(Pool *pool, const char *const *names, size_t *count) {
    while (names[*count])
        ++*count;
    char **list = POOL_NEW(pool, char *, *count);
    for (size_t i = 0; i < *count; i++)
        list[i] = keep(pool, names[i]);
    return list;
}

Operation *program_add_operation(Program *program, const char *type, const char *const *inputs,
                                 const char *const *outputs) {
    Operation *operation = MESSAGE(&program->pool, NodeProto, node_proto);
    operation->op_type = keep(&program->pool, type);
    operation->input = keep_list(&program->pool, inputs, &operation->n_input);
    operation->output = keep_list(&program->pool, outputs, &operation->n_output);
    APPEND(program->operations, program->operation_count, operation);
    return operation;
}

Attribute *program_add_attribute(Program *program, Operation *operation, const char *name,
                                 Onnx__AttributeProto__AttributeType type) {
    Attribute *attribute = MESSAGE(&program->pool, AttributeProto, attribute_proto);
    attribute->name = keep(&program->pool, name);
    attribute->has_type = true;
    attribute->type = type;
    attribute->has_i = type == ATTRIBUTE_TYPE(INT);
    attribute->has_f = type == ATTRIBUTE_TYPE(FLOAT);
    attribute->has_s = type == ATTRIBUTE_TYPE(STRING);
    Attribute **list = POOL_NEW(&program->pool, Attribute *, operation->n_attribute + 1);
    for (size_t i = 0; i < operation->n_attribute; i++)
        list[i] = operation->attribute[i];
    operation->attribute = list;
    return list[operation->n_attribute++] = attribute;
}

void program_add_integers(Program *program, Operation *operation, const char *name,
                          const int64_t *values, size_t count) {
    Attribute *attribute = program_add_attribute(program, operation, name, ATTRIBUTE_TYPE(INTS));
    attribute->n_ints = count;
    attribute->ints =
        memcpy(POOL_NEW(&program->pool, int64_t, count), values, count * sizeof(int64_t));
}

const Attribute *operation_attribute(const Operation *operation, const char *name) {
    for (size_t i = 0; i < operation->n_attribute; i++)
        if (text_equal(or_empty(operation->attribute[i]->name), name))
            return operation->attribute[i];
    return NULL;
}

static bool subgraph_defines(const Subgraph *graph, const char *name) {
    for (size_t i = 0; i < graph->n_input; i++)
        if (text_equal(or_empty(graph->input[i]->name), name))
            return true;
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (text_equal(or_empty(graph->initializer[i]->name), name))
            return true;
    for (size_t i = 0; i < graph->n_node; i++)
        for (size_t k = 0; k < graph->node[i]->n_output; k++)
            if (text_equal(graph->node[i]->output[k], name))
                return true;
    return false;
}

static void list_reads(const Operation *operation, Reads *reads);

static void list_outer_reads(const Subgraph *graph, Reads *reads) {
    Reads all = {0};
    for (size_t i = 0; i < graph->n_node; i++)
        list_reads(graph->node[i], &all);
    for (size_t i = 0; i < graph->n_output; i++)
        APPEND(all.names, all.count, (char *)or_empty(graph->output[i]->name));
    for (size_t i = 0; i < all.count; i++)
        if (!subgraph_defines(graph, all.names[i]))
            APPEND(reads->names, reads->count, all.names[i]);
    free(all.names);
}

static void list_reads(const Operation *operation, Reads *reads) {
    for (size_t i = 0; i < operation->n_input; i++)
        APPEND(reads->names, reads->count, operation->input[i]);
    for (size_t i = 0; i < operation->n_attribute; i++)
        if (operation->attribute[i]->g)
            list_outer_reads(operation->attribute[i]->g, reads);
}

Reads operation_reads(const Operation *operation, Pool *pool) {
    Reads reads = {0};
    list_reads(operation, &reads);
    if (reads.names)
        pool_adopt(pool, reads.names);
    return reads;
}

Phrase operation_phrase(const Operation *operation) {
    const char *name = or_empty(operation->name);
    for (size_t i = 0; !name[0] && i < operation->n_output; i++)
        name = operation->output[i];
    return phrase_format("%.60s '%.200s'", or_empty(operation->op_type), name);
}

// The first version of the format that has an opset, and takes initializers that are not inputs.
static int format_version(int opset) {
    static const int newest_opsets[] = {[8] = 18, 20, 22, 23, 24, 27, NEWEST_OPSET};
    int version = 8;
    while (newest_opsets[version] < opset)
        version++;
    return version;
}

bool program_pack(const Program *program, Bytes *bytes, Error *error) {
    Onnx__GraphProto graph = ONNX__GRAPH_PROTO__INIT;
    graph.name = "network";
    graph.n_node = program->operation_count;
    graph.node = program->operations;
    graph.n_initializer = program->tensor_count;
    graph.initializer = program->tensors;
    graph.n_input = program->input_count;
    graph.input = program->inputs;
    graph.n_output = program->output_count;
    graph.output = program->outputs;
    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT;
    opset.domain = "";
    opset.has_version = true;
    opset.version = program->opset;
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = format_version(program->opset);
    model.producer_name = "nas";
    model.n_opset_import = 1;
    model.opset_import = (Onnx__OperatorSetIdProto *[]){&opset};
    model.graph = &graph;
    model.n_metadata_props = program->metadata_count;
    model.metadata_props = program->metadata;
    bytes->size = onnx__model_proto__get_packed_size(&model);
    if (bytes->size > INT_MAX)
        return FAIL(error, "the model is larger than the 2 GiB that ONNX allows");
    bytes->data = malloc(bytes->size);
    if (!bytes->data)
        return FAIL(error, "not enough memory for a model of %zu MiB", bytes->size >> 20);
    onnx__model_proto__pack(&model, (uint8_t *)bytes->data);
    return true;
}

void program_free(Program *program) {
    free(program->operations);
    free(program->tensors);
    free(program->inputs);
    free(program->outputs);
    free(program->metadata);
    if (program->loaded)
        onnx__model_proto__free_unpacked(program->loaded, NULL);
    pool_free(&program->pool);
    *program = (Program){0};
}
