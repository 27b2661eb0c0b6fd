// RNN, GRU and LSTM: their checks, and their fused form.
#include "nn/onnx/rules_recurrent.h"

#include "base/numbers.h"

#include <inttypes.h>

static void expect_shape(Translator *t, int index, const char *name, Shape expected) {
    Value value = graph_value(t->graph, translator_input(t, index));
    DataType type = index == IN_LENGTHS ? TYPE_INT32 : t->x.type;
    if (translator_input(t, index) != NO_NODE && !value_alike(value, (Value){type, expected}))
        REFUSE(t, "its input %s must be %s, not %s", name,
               value_phrase((Value){type, expected}).text, value_phrase(value).text);
}

static bool read_sizes(Translator *t, RecurrentOperation *op, bool cases_first) {
    enum { MAX_WIDTH = 1 << 20 };
    Shape x = t->x.shape, r = graph_shape(t->graph, t->inputs[IN_R]);
    int64_t width = attribute_integer(t, "hidden_size", r.dims[2]);
    if (x.rank != 3 || !shape_count(x))
        REFUSE(t, "needs steps, cases and values, not the shape %s", shape_phrase(x).text);
    if (width < 1 || width > MAX_WIDTH)
        REFUSE(t, "its hidden_size must be from 1 to %d, not %" PRId64, MAX_WIDTH, width);
    if (t->graph->failed)
        return false;
    op->steps = x.dims[cases_first];
    op->cases = x.dims[!cases_first];
    op->width = (int)width;
    int rows = UNIT_GATES(op->recurrence.unit) * op->width, directions = op->directions;
    Shape state = cases_first ? SHAPE(op->cases, directions, op->width)
                              : SHAPE(directions, op->cases, op->width);
    expect_shape(t, IN_W, "W", SHAPE(directions, rows, x.dims[2]));
    expect_shape(t, IN_R, "R", SHAPE(directions, rows, op->width));
    expect_shape(t, IN_B, "B", SHAPE(directions, 2 * rows));
    expect_shape(t, IN_LENGTHS, "sequence_lens", SHAPE(op->cases));
    expect_shape(t, IN_START_H, "initial_h", state);
    expect_shape(t, IN_START_C, "initial_c", state);
    expect_shape(t, IN_PEEPHOLES, "P", SHAPE(directions, 3 * op->width));
    return !t->graph->failed;
}

// The activations that have a parameter take the list's values in turn.
static float next_parameter(const Translator *t, const char *name, size_t *taken, float fallback) {
    const Attribute *list = operation_attribute(t->operation, name);
    return list && *taken < list->n_floats ? list->floats[(*taken)++] : fallback;
}

static GateActivation read_activation(Translator *t, ProtobufCBinaryData name, size_t taken[2]) {
    static const char *const names[] = {"Sigmoid",   "Tanh", "Relu",        "Softplus",
                                        "LeakyRelu", "Elu",  "HardSigmoid", NULL};
    static const GateActivation activations[] = {{FUNCTION_SIGMOID},
                                                 {FUNCTION_TANH},
                                                 {FUNCTION_RELU},
                                                 {FUNCTION_SOFTPLUS},
                                                 {FUNCTION_LEAKY_RELU, 0.01f},
                                                 {FUNCTION_ELU, 1},
                                                 {FUNCTION_HARD_SIGMOID, 0.2f, 0.5f}};
    Phrase given = phrase_format("%.*s", (int)MIN(name.len, 60), or_empty((char *)name.data));
    int index = 0;
    while (names[index] && strcasecmp(names[index], given.text) != 0)
        index++;
    if (!names[index]) {
        REFUSE(t, "the activation '%s' is not supported, only %s", given.text,
               phrase_of_words(names).text);
        return activations[0];
    }
    GateActivation activation = activations[index];
    if (activation.alpha)
        activation.alpha = next_parameter(t, "activation_alpha", &taken[0], activation.alpha);
    if (activation.beta)
        activation.beta = next_parameter(t, "activation_beta", &taken[1], activation.beta);
    return activation;
}

// Reads the gates' activation functions, and returns true if OP_RECURRENT implements them. An RNN
// with Relu becomes UNIT_RELU.
static bool read_activations(Translator *t, RecurrentOperation *op) {
    const Attribute *given = operation_attribute(t->operation, "activations");
    Unit *unit = &op->recurrence.unit;
    size_t each = *unit == UNIT_LSTM ? 3 : *unit == UNIT_GRU ? 2 : 1, taken[2] = {0};
    size_t count = given ? given->n_strings : 0;
    // An RNN's default list has two entries, even for one direction.
    if (count && count != each * op->directions && (each != 1 || count != 2))
        return REFUSE(t, "needs %zu activations, not %zu", each * op->directions, count), false;
    bool are_usual = true;
    for (size_t i = 0; i < each * op->directions; i++) {
        Function usual = each > 1 && i % each == 0 ? FUNCTION_SIGMOID : FUNCTION_TANH;
        GateActivation activation =
            count ? read_activation(t, given->strings[i], taken) : (GateActivation){usual};
        if (each == 1 && i == 0 && activation.function == FUNCTION_RELU)
            *unit = UNIT_RELU;
        are_usual &= activation.function == (*unit == UNIT_RELU ? FUNCTION_RELU : usual);
        op->activations[i / each][i % each] = activation;
    }
    return are_usual;
}

static bool has_fused_form(const Translator *t, const RecurrentOperation *op) {
    return t->x.type == TYPE_FLOAT32 && !op->zoneout &&
           translator_input(t, IN_LENGTHS) == NO_NODE &&
           translator_input(t, IN_PEEPHOLES) == NO_NODE &&
           !operation_attribute(t->operation, "clip") && !attribute_integer(t, "input_forget", 0) &&
           (op->recurrence.unit != UNIT_GRU || attribute_integer(t, "linear_before_reset", 0));
}

// [cases, states·directions·width], or NO_NODE for zeros.
static NodeId join_starts(Graph *graph, const RecurrentOperation *op) {
    if (op->starts[0] == NO_NODE && op->starts[1] == NO_NODE)
        return NO_NODE;
    Shape shape = SHAPE(op->cases, op->directions * op->width);
    NodeId parts[2];
    int count = UNIT_STATES(op->recurrence.unit);
    for (int i = 0; i < count; i++)
        parts[i] = op->starts[i] == NO_NODE
                       ? graph_zeros(graph, TYPE_FLOAT32, shape)
                       : graph_reshape(
                             graph, graph_transpose(graph, op->starts[i], (int[]){1, 0, 2}), shape);
    return graph_concat(graph, 1, parts, count);
}

static bool is_wanted(const Translator *t, int output) {
    const Symbol *symbol =
        output < t->output_count ? wiring_find(t->wiring, t->operation->output[output]) : NULL;
    return symbol && symbol->needed;
}

// The transposes are chosen so that those of a batch-first caller cancel them.
static void fuse(Translator *t, const RecurrentOperation *op, NodeId outputs[3]) {
    Graph *graph = t->graph;
    Attributes attributes = {.recurrence = op->recurrence};
    attributes.recurrence.outputs_cell_state = is_wanted(t, 2);
    NodeId inputs[] = {graph_transpose(graph, op->x, (int[]){1, 2, 0}), t->inputs[IN_W],
                       t->inputs[IN_R], op->bias, join_starts(graph, op)};
    NodeId y = graph_add(graph, OP_RECURRENT, &attributes, inputs,
                         RECURRENT_START + (inputs[RECURRENT_START] != NO_NODE));
    y = graph_transpose(graph, y, (int[]){0, 2, 1});
    ptrdiff_t part = (ptrdiff_t)op->directions * op->width, row = graph_shape(graph, y).dims[2];
    View all = {SHAPE(op->cases, op->steps, op->directions, op->width),
                0,
                {op->steps * row, row, op->width, 1}};
    outputs[0] = graph_transpose(graph, graph_view(graph, y, all), (int[]){1, 2, 0, 3});

    // Running backward ends at step 0.
    ptrdiff_t end = op->recurrence.direction == RUNS_BACKWARD ? 0 : (op->steps - 1) * row;
    View last = {
        SHAPE(op->directions, op->cases, op->width), end, {op->width - end, op->steps * row, 1}};
    for (int state = 0; state <= attributes.recurrence.outputs_cell_state;
         state++, last.offset += part)
        outputs[1 + state] = graph_view(graph, y, last);
}

NodeId rule_recurrent(Translator *t) {
    Graph *graph = t->graph;
    RecurrentOperation op = {
        .recurrence = {t->schema->variant, attribute_choice(t, "direction", direction_names)}};
    op.directions = recurrence_directions(op.recurrence);
    op.zoneout = t->mode == MODE_EVALUATE ? 0 : attribute_real(t, "zoneout", 0);
    int64_t layout = attribute_integer(t, "layout", 0);
    if (layout != 0 && layout != 1)
        return REFUSE(t, "its layout must be 0 or 1");
    bool are_usual = read_activations(t, &op);
    if (!read_sizes(t, &op, layout))
        return NO_NODE;

    const int swap[] = {(int)layout, !layout, 2};
    op.x = graph_transpose(graph, t->inputs[IN_X], swap);
    for (int i = 0; i < 2; i++)
        op.starts[i] = graph_transpose(graph, translator_input(t, IN_START_H + i), swap);
    op.bias = translator_input(t, IN_B);
    if (op.bias == NO_NODE)
        op.bias = graph_zeros(graph, t->x.type,
                              SHAPE(op.directions, 2 * UNIT_GATES(op.recurrence.unit) * op.width));
    NodeId outputs[3] = {NO_NODE, NO_NODE, NO_NODE};
    (are_usual && has_fused_form(t, &op) ? fuse : recurrent_unroll)(t, &op, outputs);
    for (int i = 1; i < MIN(t->output_count, COUNT_OF(outputs)); i++)
        t->outputs[i] = graph_transpose(graph, outputs[i], swap);
    return layout ? graph_transpose(graph, outputs[0], (int[]){2, 0, 1, 3}) : outputs[0];
}
