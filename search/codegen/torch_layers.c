#include "search/codegen/torch_layers.h"

#include "base/numbers.h"
#include "search/codegen/template.h"

typedef struct {
    TorchLayer *layer;
    Pool *pool;
    const Node *node;
    Shape x;              // of the first input
    TorchTensor *weights; // the other inputs, by position and without keys
} Maker;

bool torch_refuse(const Node *node, const char *reason, Error *error) {
    return FAIL(error, "%s has no PyTorch form: %s", op_name(node->op), reason);
}

bool torch_is_weight(const Graph *graph, NodeId id) {
    const Node *node = &graph->nodes[id];
    return node->op == OP_PARAMETER ||
           (node->op == OP_TRANSPOSE && torch_is_weight(graph, node->inputs[0]));
}

// Axis i of the result is axis permutation[i] of the tensor.
static TorchTensor transpose(TorchTensor tensor, const int *permutation, Pool *pool) {
    float *values = POOL_NEW(pool, float, shape_count(tensor.shape));
    return (TorchTensor){.shape = shape_transpose(tensor.shape, permutation, tensor.values, values),
                         .values = values};
}

static bool read_weight(TorchTensor *weight, const Graph *graph, NodeId id, const Store *store,
                        Pool *pool, Error *error) {
    const Node *node = &graph->nodes[id];
    if (node->op == OP_TRANSPOSE) {
        if (!read_weight(weight, graph, node->inputs[0], store, pool, error))
            return false;
        *weight = transpose(*weight, node->attributes.transpose.permutation, pool);
        return true;
    }
    const Tensor *tensor = store_expect(store, node, error);
    if (!tensor)
        return false;
    *weight = (TorchTensor){.shape = node->shape,
                            .values = pool_adopt(pool, store_read(store, tensor, PLANE_VALUE))};
    return true;
}

static void add_tensor(Maker *maker, const char *key, TorchTensor tensor) {
    tensor.key = pool_adopt(maker->pool, text_format("%s", key));
    maker->layer->tensors[maker->layer->tensor_count++] = tensor;
}

// ONNX and PyTorch lay out a convolution's weight alike, whether it is transposed or not.
static Phrase make_conv(Maker *maker) {
    const ConvAttributes *attributes = &maker->node->attributes.conv;
    Filter filter = attributes->filters[0];
    int rank = maker->x.rank - 2, in = maker->x.dims[1], out = maker->node->shape.dims[1];
    Phrase code = phrase_format("nn.Conv%s%dd(%d, %d, %d", filter.transposed ? "Transpose" : "",
                                rank, in, out, filter.size);
    if (filter.size > 1)
        phrase_append(&code, ", padding=%d", filter_reach(filter));
    if (filter.dilation > 1)
        phrase_append(&code, ", dilation=%d", filter.dilation);
    if (attributes->depthwise)
        phrase_append(&code, ", groups=%d", in);
    add_tensor(maker, "weight", maker->weights[1]);
    if (maker->node->input_count > 2)
        add_tensor(maker, "bias", maker->weights[2]);
    else
        phrase_append(&code, ", bias=False");
    phrase_append(&code, ")");
    return code;
}

// A Python tuple with a value for each axis, or a single number if all the values are equal.
static Phrase tuple_of(const int *values, int count) {
    Phrase list = {0};
    for (int i = 0; i < count; i++)
        phrase_list(&list, phrase_format("%d", values[i]).text);
    bool are_equal = memcmp(values, values + 1, (count - 1) * sizeof(int)) == 0;
    return are_equal ? phrase_format("%d", values[0]) : phrase_format("(%s)", list.text);
}

// A pool over the whole input is written as an adaptive one, which also takes other sizes.
static Phrase make_pool(const Maker *maker) {
    const PoolAttributes *attributes = &maker->node->attributes.pool;
    const char *kind = maker->node->op == OP_MAX_POOL ? "Max" : "Avg";
    int rank = maker->x.rank - 2;
    if (memcmp(attributes->window, maker->x.dims + 2, rank * sizeof(int)) == 0)
        return phrase_format("nn.Adaptive%sPool%dd(1)", kind, rank);
    Phrase window = tuple_of(attributes->window, rank), stride = tuple_of(attributes->stride, rank);
    return text_equal(window.text, stride.text)
               ? phrase_format("nn.%sPool%dd(%s)", kind, rank, window.text)
               : phrase_format("nn.%sPool%dd(%s, stride=%s)", kind, rank, window.text, stride.text);
}

static Phrase make_batch_norm(Maker *maker) {
    static const char *const keys[] = {"weight", "bias", "running_mean", "running_var"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        add_tensor(maker, keys[i], maker->weights[1 + i]);
    return phrase_format("nn.BatchNorm%dd(%d)", maker->x.rank - 2, maker->x.dims[1]);
}

// An input of a recurrent node holds several of PyTorch's tensors, one after another. This adds the
// nth of them, and moves its gates from ONNX's order into PyTorch's.
static void add_gates(Maker *maker, const char *key, int direction, Shape shape, int input,
                      int nth) {
    static const int sources[][MAX_GATES] = {
        [UNIT_GRU] = {GRU_RESET, GRU_UPDATE, GRU_NEW},
        [UNIT_LSTM] = {LSTM_INPUT, LSTM_FORGET, LSTM_NEW, LSTM_OUTPUT}};
    Unit unit = maker->node->attributes.recurrence.unit;
    size_t count = shape_count(shape), each = count / UNIT_GATES(unit);
    const float *from = maker->weights[input].values + nth * count;
    float *values = POOL_NEW(maker->pool, float, count);
    for (int gate = 0; gate < UNIT_GATES(unit); gate++)
        memcpy(values + gate * each, from + sources[unit][gate] * each, each * sizeof(float));
    add_tensor(maker, phrase_format("layer.%s_l0%s", key, direction ? "_reverse" : "").text,
               (TorchTensor){.shape = shape, .values = values});
}

static Phrase make_recurrent(Maker *maker) {
    static const char *const names[] = {
        [UNIT_TANH] = "RNN", [UNIT_RELU] = "RNN", [UNIT_GRU] = "GRU", [UNIT_LSTM] = "LSTM"};
    Recurrence recurrence = maker->node->attributes.recurrence;
    int directions = recurrence_directions(recurrence), in = maker->x.dims[1];
    int width = maker->node->shape.dims[1] / directions, rows = UNIT_GATES(recurrence.unit) * width;
    for (int d = 0; d < directions; d++) {
        add_gates(maker, "weight_ih", d, SHAPE(rows, in), RECURRENT_I2H, d);
        add_gates(maker, "weight_hh", d, SHAPE(rows, width), RECURRENT_H2H, d);
        add_gates(maker, "bias_ih", d, SHAPE(rows), RECURRENT_BIAS, 2 * d);
        add_gates(maker, "bias_hh", d, SHAPE(rows), RECURRENT_BIAS, 2 * d + 1);
    }
    return phrase_format("Recurrent(nn.%s(%d, %d%s%s))", names[recurrence.unit], in, width,
                         recurrence.unit == UNIT_RELU ? ", nonlinearity=\"relu\"" : "",
                         directions == 2 ? ", bidirectional=True" : "");
}

static Phrase make_spectrogram(Maker *maker) {
    Spectrogram s = maker->node->attributes.spectrogram;
    add_tensor(maker, "window", maker->weights[SPECTROGRAM_WINDOW]);
    add_tensor(maker, "places", maker->weights[SPECTROGRAM_PLACES]);
    return phrase_format("Spectrogram(size=%d, hop=%d, frames=%d, bands=%d%s)",
                         maker->weights[SPECTROGRAM_WINDOW].shape.dims[0], s.hop, s.frames, s.bands,
                         s.averages ? ", averages=True" : "");
}

// The graph's weight is [in, out], and PyTorch's is [out, in].
static Phrase make_linear(Maker *maker) {
    add_tensor(maker, "weight", transpose(maker->weights[1], (int[MAX_RANK]){1, 0}, maker->pool));
    add_tensor(maker, "bias", maker->weights[2]);
    return phrase_format("nn.Linear(%d, %d)", maker->x.dims[1], maker->node->shape.dims[1]);
}

// Returns the expression that constructs the layer, which is empty for an op that has none.
static Phrase make_layer(Maker *maker) {
    Shape x = maker->x, y = maker->node->shape;
    switch (maker->node->op) {
    case OP_ACTIVATION:
        return template_torch_activation(maker->node->attributes.activation);
    case OP_CONV:
    case OP_CONV_TRANSPOSE:
        return make_conv(maker);
    case OP_MAX_POOL:
    case OP_AVERAGE_POOL:
        return make_pool(maker);
    case OP_BATCH_NORM:
        return make_batch_norm(maker);
    case OP_INSTANCE_NORM:
        return phrase_format("nn.InstanceNorm%dd(%d)", x.rank - 2, x.dims[1]);
    case OP_RECURRENT:
        return make_recurrent(maker);
    case OP_SPECTROGRAM:
        return make_spectrogram(maker);
    case OP_CROP:
        return phrase_format("Crop(channels=%d, steps=%d)", y.dims[1], y.dims[2]);
    case OP_FLATTEN:
        return phrase_format("nn.Flatten()");
    case OP_GEMM:
        return make_linear(maker);
    case OP_SOFTMAX:
        return phrase_format("nn.Softmax(dim=-1)");
    default:
        return (Phrase){0};
    }
}

// Why the layer that make_layer writes would not compute the node, or NULL if it would.
static const char *find_obstacle(const Node *node, Shape x) {
    switch (node->op) {
    case OP_CONV:
    case OP_CONV_TRANSPOSE:
        return shape_equal(shape_tail(x, 2), shape_tail(node->shape, 2))
                   ? NULL
                   : "it changes the size of its input";
    case OP_INSTANCE_NORM:
        return shape_positions(x) > 1 ? NULL : "its input has only one position";
    case OP_RECURRENT:
        if (node->input_count > RECURRENT_START)
            return "it starts from a given state";
        if (node->attributes.recurrence.outputs_cell_state)
            return "it outputs its cell state";
        return node->attributes.recurrence.direction == RUNS_BACKWARD ? "it runs only backward"
                                                                      : NULL;
    default:
        return NULL;
    }
}

bool torch_layer_make(TorchLayer *layer, const Graph *graph, NodeId id, const Store *store,
                      Pool *pool, Error *error) {
    const Node *node = &graph->nodes[id];
    *layer = (TorchLayer){0};
    Maker maker = {.layer = layer,
                   .pool = pool,
                   .node = node,
                   .x = graph_shape(graph, node->inputs[0]),
                   .weights = POOL_NEW(pool, TorchTensor, node->input_count)};
    const char *obstacle = find_obstacle(node, maker.x);
    if (obstacle)
        return torch_refuse(node, obstacle, error);
    for (int i = 1; i < node->input_count; i++) {
        if (!torch_is_weight(graph, node->inputs[i]))
            return torch_refuse(node, "only its first input may be a computed value", error);
        if (!read_weight(&maker.weights[i], graph, node->inputs[i], store, pool, error))
            return false;
    }
    layer->code = pool_adopt(pool, text_format("%s", make_layer(&maker).text));
    return layer->code[0] || torch_refuse(node, "the export has no layer for this op", error);
}
