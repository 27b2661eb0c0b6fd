// A candidate is built on its own, and each of its nodes becomes a layer.
#include "search/codegen/torch_layers.h"

#include "base/numbers.h"
#include "search/codegen/template.h"

typedef struct {
    TorchLayer *layer;
    Pool *pool;
    const Node *node;
    Shape x;
    const Store *store;
    const Tensor *inputs[MAX_INPUTS]; // those that are parameters
} Maker;

static const float *values_of(Maker *maker, int input) {
    return pool_adopt(maker->pool, store_read(maker->store, maker->inputs[input], PLANE_VALUE));
}

static void add_tensor(Maker *maker, const char *key, Shape shape, const float *values) {
    maker->layer->tensors[maker->layer->count++] =
        (TorchTensor){pool_adopt(maker->pool, text_format("%s", key)), shape, values};
}

// From [taps..., in, out] to [out, in, taps...], or else to [in, out, taps...].
static void add_weight(Maker *maker, Shape taps, int in, int out, bool out_first) {
    size_t count = shape_count(taps);
    float *values = POOL_NEW(maker->pool, float, count *in *out);
    const float *from = values_of(maker, 1);
    for (size_t tap = 0; tap < count; tap++)
        for (size_t i = 0; i < (size_t)in; i++)
            for (size_t o = 0; o < (size_t)out; o++)
                values[(out_first ? o * in + i : i * out + o) * count + tap] = *from++;
    add_tensor(maker, "weight", shape_join(out_first ? SHAPE(out, in) : SHAPE(in, out), taps),
               values);
    if (maker->node->input_count > 2)
        add_tensor(maker, "bias", SHAPE(out), values_of(maker, 2));
}

static Phrase make_conv(Maker *maker) {
    const ConvAttributes *attributes = &maker->node->attributes.conv;
    Filter filter = attributes->filters[0];
    int rank = maker->x.rank - 2, in = maker->x.dims[1], out = maker->node->shape.dims[1];
    add_weight(maker, filter_shape(filter, rank), in, attributes->depthwise ? 1 : out,
               !attributes->depthwise && !filter.transposed);
    Phrase code = phrase_format("nn.Conv%s%dd(%d, %d, %d", filter.transposed ? "Transpose" : "",
                                rank, in, out, filter.size);
    if (filter.size > 1)
        phrase_append(&code, ", padding=%d", filter_reach(filter));
    if (filter.dilation > 1)
        phrase_append(&code, ", dilation=%d", filter.dilation);
    if (attributes->depthwise)
        phrase_append(&code, ", groups=%d, bias=False", in);
    phrase_append(&code, ")");
    return code;
}

// One number if all axes have the same.
static Phrase tuple_of(const int *values, int count) {
    Phrase list = {0};
    for (int i = 0; i < count; i++)
        phrase_list(&list, phrase_format("%d", values[i]).text);
    bool are_equal = memcmp(values, values + 1, (count - 1) * sizeof(int)) == 0;
    return are_equal ? phrase_format("%d", values[0]) : phrase_format("(%s)", list.text);
}

static Phrase make_pool(const Maker *maker) {
    const PoolAttributes *attributes = &maker->node->attributes.pool;
    const char *kind = maker->node->op == OP_MAX_POOL ? "Max" : "Avg";
    int rank = maker->x.rank - 2;
    Phrase window = tuple_of(attributes->window, rank), stride = tuple_of(attributes->stride, rank);
    if (shape_positions(maker->node->shape) == 1)
        return phrase_format("nn.Adaptive%sPool%dd(1)", kind, rank);
    return text_equal(window.text, stride.text)
               ? phrase_format("nn.%sPool%dd(%s)", kind, rank, window.text)
               : phrase_format("nn.%sPool%dd(%s, stride=%s)", kind, rank, window.text, stride.text);
}

static Phrase make_batch_norm(Maker *maker) {
    static const char *const keys[] = {"weight", "bias", "running_mean", "running_var"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        add_tensor(maker, keys[i], SHAPE(maker->x.dims[1]), values_of(maker, 1 + i));
    return phrase_format("nn.BatchNorm%dd(%d)", maker->x.rank - 2, maker->x.dims[1]);
}

// The nth of the tensors of this shape that an input holds, with its gates in PyTorch's order.
static void add_gates(Maker *maker, const char *key, int direction, Shape shape, int input,
                      int nth) {
    static const int sources[][MAX_GATES] = {
        [UNIT_GRU] = {GRU_RESET, GRU_UPDATE, GRU_NEW},
        [UNIT_LSTM] = {LSTM_INPUT, LSTM_FORGET, LSTM_NEW, LSTM_OUTPUT}};
    Unit unit = maker->node->attributes.recurrence.unit;
    size_t count = shape_count(shape), each = count / UNIT_GATES(unit);
    const float *from = values_of(maker, input) + nth * count;
    float *values = POOL_NEW(maker->pool, float, count);
    for (int gate = 0; gate < UNIT_GATES(unit); gate++)
        memcpy(values + gate * each, from + sources[unit][gate] * each, each * sizeof(float));
    add_tensor(maker, phrase_format("layer.%s_l0%s", key, direction ? "_reverse" : "").text, shape,
               values);
}

static Phrase make_recurrent(Maker *maker) {
    static const char *const names[] = {
        [UNIT_TANH] = "RNN", [UNIT_GRU] = "GRU", [UNIT_LSTM] = "LSTM"};
    Recurrence recurrence = maker->node->attributes.recurrence;
    int directions = recurrence_directions(recurrence), in = maker->x.dims[1];
    int width = maker->node->shape.dims[1] / directions, rows = UNIT_GATES(recurrence.unit) * width;
    for (int d = 0; d < directions; d++) {
        add_gates(maker, "weight_ih", d, SHAPE(rows, in), RECURRENT_I2H, d);
        add_gates(maker, "weight_hh", d, SHAPE(rows, width), RECURRENT_H2H, d);
        add_gates(maker, "bias_ih", d, SHAPE(rows), RECURRENT_BIAS, 2 * d);
        add_gates(maker, "bias_hh", d, SHAPE(rows), RECURRENT_BIAS, 2 * d + 1);
    }
    return phrase_format("Recurrent(nn.%s(%d, %d%s))", names[recurrence.unit], in, width,
                         directions == 2 ? ", bidirectional=True" : "");
}

// Empty if there is no layer for it.
static Phrase make_layer(Maker *maker) {
    Shape x = maker->x, y = maker->node->shape;
    switch (maker->node->op) {
    case OP_ACTIVATION:
        return template_torch_activation(maker->node->attributes.activation);
    case OP_TAP_CONV:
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
    case OP_CROP:
        return phrase_format("Crop(channels=%d, steps=%d)", y.dims[1], y.dims[2]);
    case OP_FLATTEN:
        return (Phrase){"nn.Flatten()"};
    case OP_GEMM:
        add_weight(maker, (Shape){0}, x.dims[1], y.dims[1], true);
        return phrase_format("nn.Linear(%d, %d)", x.dims[1], y.dims[1]);
    default:
        return (Phrase){""};
    }
}

// Each node must read the one before it, and otherwise only parameters.
static bool add_layers(TorchChain *chain, const Store *store, const Graph *graph, const char *name,
                       Error *error) {
    for (NodeId id = 1, previous = 0; id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        if (!op_info(node->op))
            continue;
        if (node->inputs[0] != previous || chain->count == TORCH_MAX_LAYERS)
            return FAIL(error, "%s has no PyTorch form", name);
        Maker maker = {&chain->layers[chain->count++], &chain->pool, node,
                       graph_shape(graph, previous), store};
        for (int i = 1; i < node->input_count; i++) {
            const Node *input = &graph->nodes[node->inputs[i]];
            if (input->op != OP_PARAMETER)
                return FAIL(error, "%s has no PyTorch form", name);
            maker.inputs[i] = store_expect(store, input, error);
            if (!maker.inputs[i])
                return false;
        }
        maker.layer->code = pool_adopt(&chain->pool, text_format("%s", make_layer(&maker).text));
        if (!maker.layer->code[0])
            return FAIL(error, "%s has no PyTorch form", name);
        previous = id;
    }
    return true;
}

bool torch_chain_add(TorchChain *chain, const Store *store, const char *name,
                     const Ensemble *ensemble, Shape *shape, Shape target, Error *error) {
    Graph graph = {0};
    Site site = {.graph = &graph,
                 .name = name,
                 .x = graph_input(&graph, "x", shape_join(SHAPE(1), *shape)),
                 .channels = target.dims[0],
                 .size = shape_tail(target, 1),
                 .fused = true}; // so that no weight is transposed
    NodeId output = candidate_build(&site, ensemble->candidates[0]);
    bool ok = graph_check(&graph, error) &&
              add_layers(chain, store, &graph, candidate_name(ensemble->candidates[0]).text, error);
    if (ok)
        *shape = shape_tail(graph_shape(&graph, output), 1);
    graph_free(&graph);
    return ok;
}
