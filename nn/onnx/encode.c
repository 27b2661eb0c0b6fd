// Attributes that equal ONNX's defaults, such as the norms' epsilon, are left out.
#include "nn/onnx/encode.h"

#include "nn/onnx/codes.h"
#include "nn/onnx/onnx.h"
#include "nn/onnx/tensor.h"

#include <stdlib.h>

typedef struct {
    float value;
    const char *name;
} Scalar;

typedef struct {
    Program *program;
    const Graph *graph;
    const char *prefix;
    const Coding *codings; // NULL for float32
    int coded_count;
    const char **names, **coded_names; // by node: its value, and that after rounding to its codes
    Scalar *scalars;
    int scalar_count;
    Operation *last;
    bool ok;
    Error *error;
} Encoder;

static char *new_name(Encoder *encoder, const char *stem, size_t number) {
    return pool_adopt(&encoder->program->pool,
                      text_format("%s%s_%zu", encoder->prefix, stem, number));
}

static const char *add_tensor(Encoder *encoder, const char *name, Value value, int role) {
    encoder->ok &= program_add_tensor(encoder->program, name, value, role, encoder->error);
    return name;
}

static const char *add_constant(Encoder *encoder, Value value) {
    return add_tensor(encoder, new_name(encoder, "constant", encoder->program->tensor_count), value,
                      ROLE_CONSTANT);
}

// Its values are `first`, `first + step` and so on.
static const char *add_series(Encoder *encoder, DataType type, Shape shape, double first,
                              double step) {
    Value value = {type, shape, NEW(double, shape_count(shape))};
    for (size_t i = 0; i < shape_count(shape); i++)
        element_set_real(value.data, type, i, first + step * (double)i);
    const char *name = add_constant(encoder, value);
    free(value.data);
    return name;
}

static const char *add_filled(Encoder *encoder, DataType type, Shape shape, double fill) {
    return add_series(encoder, type, shape, fill, 0);
}

// Each value is stored once, however many activations need it.
static const char *add_scalar(Encoder *encoder, float value) {
    for (int i = 0; i < encoder->scalar_count; i++)
        if (encoder->scalars[i].value == value)
            return encoder->scalars[i].name;
    Scalar scalar = {value, add_filled(encoder, TYPE_FLOAT32, (Shape){0}, value)};
    APPEND(encoder->scalars, encoder->scalar_count, scalar);
    return scalar.name;
}

// Returns the name of its output.
static const char *add_operation(Encoder *encoder, const char *type, const char *const *inputs) {
    char *name = new_name(encoder, type, encoder->program->operation_count);
    encoder->last =
        program_add_operation(encoder->program, type, inputs, (const char *[]){name, NULL});
    return encoder->last->name = name;
}
#define ADD(type, ...) add_operation(encoder, type, (const char *[]){__VA_ARGS__, NULL})

static Attribute *add_attribute(Encoder *encoder, const char *name,
                                Onnx__AttributeProto__AttributeType type) {
    return program_add_attribute(encoder->program, encoder->last, name, type);
}

// The list repeats `values`, of which there are `period`.
static void add_list(Encoder *encoder, const char *name, int count, const int *values, int period) {
    int64_t list[2 * MAX_SPATIAL];
    for (int i = 0; i < count; i++)
        list[i] = values[i % period];
    program_add_integers(encoder->program, encoder->last, name, list, count);
}

static void add_attributes(Encoder *encoder, const Node *node) {
    const Attributes *attributes = &node->attributes;
    int rank = node->shape.rank - 2;
    if (node->op == OP_CONV) {
        Filter filter = attributes->conv.filters[0];
        add_list(encoder, "kernel_shape", rank, &filter.size, 1);
        add_list(encoder, "dilations", rank, &filter.dilation, 1);
        add_list(encoder, "pads", 2 * rank, &(int){filter_reach(filter)}, 1);
        add_attribute(encoder, "group", ATTRIBUTE_TYPE(INT))->i =
            attributes->conv.depthwise ? node->shape.dims[1] : 1;
    } else if (node->op == OP_MAX_POOL || node->op == OP_AVERAGE_POOL) {
        add_list(encoder, "kernel_shape", rank, attributes->pool.window, rank);
        add_list(encoder, "strides", rank, attributes->pool.stride, rank);
    }
}

// Gives the last operation an attribute, and passes its output on.
static const char *with_alpha(Encoder *encoder, const char *output, float alpha) {
    add_attribute(encoder, "alpha", ATTRIBUTE_TYPE(FLOAT))->f = alpha;
    return output;
}

// What the rows of nn/activation.h are written in.
#define ONNX ADD
#define SCALAR(value) add_scalar(encoder, value)
#define WITH_ALPHA(output, alpha) with_alpha(encoder, output, alpha)

static const char *add_activation(Encoder *encoder, Activation activation, const char *x) {
#define X(ID, name, exponential, onnx, ...) \
    if (activation == ACTIVATION_##ID)      \
        return onnx;
    ACTIVATIONS(X)
#undef X
    return NULL;
}

static const char *add_mixture(Encoder *encoder, const Node *node, const char *const *inputs) {
    const char *sum = NULL;
    for (int i = 0; i < node->attributes.mixture.parts; i++) {
        const char *index =
            add_filled(encoder, TYPE_INT64, (Shape){0}, node->attributes.mixture.shares[i]);
        const char *part =
            ADD("Mul", inputs[i], ADD("Gather", inputs[node->input_count - 1], index));
        sum = sum ? ADD("Add", sum, part) : part;
    }
    return sum;
}

static const char *add_integers(Encoder *encoder, int count, int64_t *values) {
    return add_constant(encoder, (Value){TYPE_INT64, SHAPE(count), values});
}

static const char *add_transpose(Encoder *encoder, const char *x, int rank, const int *order) {
    const char *y = ADD("Transpose", x);
    add_list(encoder, "perm", rank, order, rank);
    return y;
}

static ProtobufCBinaryData word(const char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

// ONNX Runtime accepts only the layout with the step axis first, so the operator stands between
// transposes. Loading the model cancels them and the reshape again.
static const char *add_recurrent(Encoder *encoder, const Node *node, const char *const *inputs) {
    Recurrence recurrence = node->attributes.recurrence;
    if (node->input_count > RECURRENT_START || recurrence.outputs_cell_state ||
        recurrence.unit == UNIT_RELU)
        return NULL; // no search makes these
    const char *type = recurrence.unit == UNIT_LSTM  ? "LSTM"
                       : recurrence.unit == UNIT_GRU ? "GRU"
                                                     : "RNN";
    const char *x = add_transpose(encoder, inputs[RECURRENT_X], 3, (int[]){2, 0, 1});
    const char *y =
        ADD(type, x, inputs[RECURRENT_I2H], inputs[RECURRENT_H2H], inputs[RECURRENT_BIAS]);
    add_attribute(encoder, "hidden_size", ATTRIBUTE_TYPE(INT))->i =
        node->shape.dims[1] / recurrence_directions(recurrence);
    add_attribute(encoder, "direction", ATTRIBUTE_TYPE(STRING))->s =
        word(direction_names[recurrence.direction]);
    if (recurrence.unit == UNIT_GRU)
        add_attribute(encoder, "linear_before_reset", ATTRIBUTE_TYPE(INT))->i = 1;
    y = add_transpose(encoder, y, 4, (int[]){2, 0, 1, 3}); // [cases, steps, directions, width]
    y = ADD("Reshape", y, add_integers(encoder, 3, (int64_t[]){0, 0, node->shape.dims[1]}));
    return add_transpose(encoder, y, 3, (int[]){0, 2, 1});
}

static const char *add_crop(Encoder *encoder, Crop crop, const char *x) {
    const char *starts = add_integers(encoder, 2, (int64_t[]){0, -crop.steps});
    const char *ends = add_integers(encoder, 2, (int64_t[]){crop.channels, INT32_MAX});
    return ADD("Slice", x, starts, ends, add_integers(encoder, 2, (int64_t[]){1, 2}));
}

// decode.c recognises these operations by their order, from the Slice on.
static const char *add_spectrogram(Encoder *encoder, const Node *node, const char *const *inputs) {
    Spectrogram s = node->attributes.spectrogram;
    int size = graph_shape(encoder->graph, node->inputs[SPECTROGRAM_WINDOW]).dims[0];
    int64_t used = (s.frames - 1L) * s.hop + size;
    const char *x = inputs[SPECTROGRAM_X];
    if (node->input_count > SPECTROGRAM_MEAN)
        x = ADD("Mul", ADD("Sub", x, inputs[SPECTROGRAM_MEAN]), inputs[SPECTROGRAM_FACTOR]);

    const char *start = add_integers(encoder, 1, (int64_t[]){0});
    const char *end = add_integers(encoder, 1, &used);
    x = ADD("Slice", x, start, end, add_integers(encoder, 1, (int64_t[]){2}));
    x = ADD("Reshape", x, add_integers(encoder, 3, (int64_t[]){-1, used, 1}));
    x = ADD("STFT", x, add_filled(encoder, TYPE_INT64, (Shape){0}, s.hop),
            inputs[SPECTROGRAM_WINDOW]);
    x = ADD("Mul", x, x);
    x = ADD("ReduceSum", x, add_integers(encoder, 1, (int64_t[]){3})); // [lines, frames, bins]
    add_attribute(encoder, "keepdims", ATTRIBUTE_TYPE(INT))->i = 0;

    const char *bands = add_series(encoder, TYPE_FLOAT32, SHAPE(s.bands), 0, 1);
    const char *distance = ADD("Sub", inputs[SPECTROGRAM_PLACES], bands);
    distance = ADD("Abs", distance);
    x = ADD("MatMul", x, ADD("Relu", ADD("Sub", add_scalar(encoder, 1), distance)));
    x = ADD(s.averages ? "ReduceMean" : "Transpose", x);
    if (s.averages)
        add_list(encoder, "axes", 1, (int[]){1}, 1);
    else
        add_list(encoder, "perm", 3, (int[]){0, 2, 1}, 3);

    x = ADD("Mul", x, add_scalar(encoder, 1 / (float)size));
    x = ADD("Log", ADD("Add", x, add_scalar(encoder, SPECTROGRAM_FLOOR)));
    int64_t shape[] = {-1, node->shape.dims[1], node->shape.dims[2]};
    return ADD("Reshape", x, add_integers(encoder, 3, shape));
}

// Returns the name of the node's value, or NULL if ONNX cannot express it.
static const char *encode_node(Encoder *encoder, const Node *node) {
    const char *inputs[MAX_INPUTS + 1] = {0};
    bool is_integer = encoder->codings && encoder->codings[node - encoder->graph->nodes].is_integer;
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = (is_integer ? encoder->coded_names : encoder->names)[node->inputs[i]];
    if (node->op == OP_INPUT)
        return node->name;
    if (node->op == OP_PARAMETER && node->initial.values)
        return add_tensor(encoder, node->name,
                          (Value){TYPE_FLOAT32, node->shape, (void *)node->initial.values},
                          node->group < STANDARD_GROUPS ? node->group : GROUP_WEIGHTS);
    if (node->op == OP_ACTIVATION)
        return add_activation(encoder, node->attributes.activation, inputs[0]);
    if (node->op == OP_MIX)
        return add_mixture(encoder, node, inputs);
    if (node->op == OP_RECURRENT)
        return add_recurrent(encoder, node, inputs);
    if (node->op == OP_CROP)
        return add_crop(encoder, node->attributes.crop, inputs[0]);
    if (node->op == OP_SPECTROGRAM)
        return add_spectrogram(encoder, node, inputs);
    if (node->op == OP_INSTANCE_NORM) {
        Shape channels = SHAPE(node->shape.dims[1]);
        const char *ones = add_filled(encoder, TYPE_FLOAT32, channels, 1);
        return ADD("InstanceNormalization", inputs[0], ones,
                   add_filled(encoder, TYPE_FLOAT32, channels, 0));
    }
    const OpInfo *info = op_info(node->op);
    if (!info || !info->onnx_type)
        return NULL;
    const char *name = add_operation(encoder, info->onnx_type, inputs);
    add_attributes(encoder, node);
    return name;
}

// A runtime finds an integer layer by the DequantizeLinear on each of its inputs, and the
// QuantizeLinear on its output.
static void encode_with_codes(Encoder *encoder, NodeId id) {
    const Node *node = &encoder->graph->nodes[id];
    const Coding *coding = &encoder->codings[id];
    CodingNames names;
    if (node->op == OP_PARAMETER) {
        encoder->ok &= codes_add_parameter(encoder->program, node, coding, &names, encoder->error);
        if (!encoder->ok)
            return;
        encoder->coded_names[id] = ADD("DequantizeLinear", node->name, names.scale, names.zero);
        add_attribute(encoder, "axis", ATTRIBUTE_TYPE(INT))->i = coding->axis;
    } else {
        const char *value = encoder->names[id] = encode_node(encoder, node);
        encoder->ok &= codes_add_coding(encoder->program, ++encoder->coded_count, coding, &names,
                                        encoder->error);
        const char *codes = ADD("QuantizeLinear", value, names.scale, names.zero);
        encoder->coded_names[id] = ADD("DequantizeLinear", codes, names.scale, names.zero);
    }
    if (coding->is_integer || node->op == OP_PARAMETER)
        encoder->names[id] = encoder->coded_names[id];
}

bool program_add_graph(Program *program, const Graph *graph, const Coding *codings,
                       const char *prefix, const char *output, Error *error) {
    Encoder *encoder = &(Encoder){.program = program,
                                  .graph = graph,
                                  .prefix = prefix,
                                  .codings = codings,
                                  .names = NEW(const char *, graph->count),
                                  .coded_names = NEW(const char *, graph->count),
                                  .ok = true,
                                  .error = error};
    for (NodeId id = 0; encoder->ok && id < graph->count; id++) {
        if (codings && codings[id].as)
            encode_with_codes(encoder, id);
        else
            encoder->names[id] = encoder->coded_names[id] = encode_node(encoder, &graph->nodes[id]);
        if (encoder->ok && !encoder->names[id])
            encoder->ok = FAIL(error, "%s has no ONNX form", op_name(graph->nodes[id].op));
    }
    if (encoder->ok && (!encoder->last || !op_info(graph->nodes[graph->count - 1].op)))
        ADD("Identity", encoder->names[graph->count - 1]);
    if (encoder->ok)
        encoder->last->output[0] = pool_adopt(&program->pool, text_format("%s", output));
    free(encoder->names);
    free(encoder->coded_names);
    free(encoder->scalars);
    return encoder->ok;
}

// Its first axis is the symbol "batch".
static Declaration *declare_batched(Program *program, const char *name, Shape shape) {
    Declaration *declaration = declaration_new(&program->pool, name, TYPE_FLOAT32, shape);
    Onnx__TensorShapeProto__Dimension *first = declaration->type->tensor_type->shape->dim[0];
    first->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
    first->dim_param = "batch";
    return declaration;
}

bool onnx_encode(const OnnxModel *model, const char *output_name, Bytes *bytes, Error *error) {
    const Node *input = &model->graph.nodes[0], *output = input + model->graph.count - 1;
    Program program = {.opset = ONNX_OPSET};
    APPEND(program.inputs, program.input_count,
           declare_batched(&program, input->name, input->shape));
    APPEND(program.outputs, program.output_count,
           declare_batched(&program, output_name, output->shape));
    for (int i = 0; i < model->metadata_count; i++)
        program_add_metadata(&program, model->metadata[i].key, model->metadata[i].value);
    bool ok = program_add_graph(&program, &model->graph, model->codings, "", output_name, error) &&
              program_pack(&program, bytes, error);
    program_free(&program);
    return ok;
}
