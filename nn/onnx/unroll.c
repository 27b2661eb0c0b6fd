// RNN, GRU and LSTM as single steps, each written out in the formulas of ONNX's manual.
#include "nn/onnx/rules_recurrent.h"

#include <stdlib.h>

enum { MAX_UNROLLED_STEPS = 2048 }; // each takes some 30 nodes

// One direction. Tensors of a step are [cases, width], or [cases, gates·width].
typedef struct {
    Translator *t;
    Graph *graph;
    const RecurrentOperation *op;
    const GateActivation *activations;
    NodeId h2h[2], h2h_bias[2]; // [width, rows] and [rows]; a GRU's last gate has its own
    NodeId peepholes;           // NO_NODE if there are none
    NodeId states[2];           // h and c
} Cell;

static NodeId add(const Cell *cell, NodeId a, NodeId b) {
    return graph_binary(cell->graph, FUNCTION_ADD, a, b);
}

static NodeId subtract(const Cell *cell, NodeId a, NodeId b) {
    return graph_binary(cell->graph, FUNCTION_SUB, a, b);
}

static NodeId multiply(const Cell *cell, NodeId a, NodeId b) {
    return graph_binary(cell->graph, FUNCTION_MUL, a, b);
}

static NodeId scalar(const Cell *cell, double value) {
    return graph_scalar(cell->graph, cell->t->x.type, value);
}

// x·weight + bias
static NodeId linear(const Cell *cell, NodeId x, NodeId weight, NodeId bias) {
    return graph_is_native(cell->graph, x)
               ? GRAPH_ADD(cell->graph, OP_GEMM, NULL, x, weight, bias)
               : add(cell, GRAPH_ADD(cell->graph, OP_MATMUL, NULL, x, weight), bias);
}

// x[index], without its first axis.
static NodeId item(Graph *graph, NodeId x, int index) {
    View view = view_whole(shape_tail(graph_shape(graph, x), x != NO_NODE));
    view.offset = (ptrdiff_t)(index * shape_count(view.shape));
    return x == NO_NODE ? NO_NODE : graph_view(graph, x, view);
}

// Some gates' part of the last axis.
static NodeId gates(const Cell *cell, NodeId x, int first, int count) {
    View view = view_whole(graph_shape(cell->graph, x));
    int64_t width = cell->op->width;
    if (x == NO_NODE)
        return NO_NODE;
    view_slice(&view, view.shape.rank - 1, first * width, (first + count) * width, 1);
    return graph_view(cell->graph, x, view);
}

static NodeId apply(const Cell *cell, int which, NodeId x) {
    GateActivation activation = cell->activations[which];
    return graph_function(cell->graph, activation.function, activation.alpha, activation.beta, x);
}

// Applies f (0) or g (1) to a gate's sum.
static NodeId activate(const Cell *cell, int which, NodeId sum) {
    const Attribute *clip = operation_attribute(cell->t->operation, "clip");
    if (clip) {
        sum = graph_binary(cell->graph, FUNCTION_MAX, sum, scalar(cell, -clip->f));
        sum = graph_binary(cell->graph, FUNCTION_MIN, sum, scalar(cell, clip->f));
    }
    return apply(cell, which, sum);
}

static NodeId lstm_gate(const Cell *cell, NodeId sums, int gate, NodeId memory) {
    NodeId sum = gates(cell, sums, gate, 1);
    if (cell->peepholes != NO_NODE)
        sum = add(cell, sum, multiply(cell, memory, gates(cell, cell->peepholes, gate, 1)));
    return activate(cell, 0, sum);
}

static void lstm_step(Cell *cell, NodeId i2h, NodeId h2h) {
    NodeId sums = add(cell, i2h, h2h), c = cell->states[1];
    NodeId input = lstm_gate(cell, sums, LSTM_INPUT, c);
    NodeId forget = attribute_integer(cell->t, "input_forget", 0)
                        ? subtract(cell, scalar(cell, 1), input)
                        : lstm_gate(cell, sums, LSTM_FORGET, c);
    NodeId added = multiply(cell, input, activate(cell, 1, gates(cell, sums, LSTM_NEW, 1)));
    cell->states[1] = c = add(cell, multiply(cell, forget, c), added);
    NodeId output = lstm_gate(cell, sums, LSTM_OUTPUT, c);
    cell->states[0] = multiply(cell, output, apply(cell, 2, c));
}

static void gru_step(Cell *cell, NodeId i2h, NodeId h2h) {
    NodeId h = cell->states[0];
    NodeId both = activate(cell, 0, add(cell, gates(cell, i2h, GRU_UPDATE, 2), h2h));
    NodeId reset = gates(cell, both, GRU_RESET, 1);
    NodeId recalled = attribute_integer(cell->t, "linear_before_reset", 0)
                          ? multiply(cell, reset, linear(cell, h, cell->h2h[1], cell->h2h_bias[1]))
                          : linear(cell, multiply(cell, reset, h), cell->h2h[1], cell->h2h_bias[1]);
    NodeId fresh = activate(cell, 1, add(cell, gates(cell, i2h, GRU_NEW, 1), recalled));
    NodeId change = subtract(cell, h, fresh);
    cell->states[0] = add(cell, fresh, multiply(cell, gates(cell, both, GRU_UPDATE, 1), change));
}

static void step(Cell *cell, NodeId i2h) {
    NodeId h2h = linear(cell, cell->states[0], cell->h2h[0], cell->h2h_bias[0]);
    if (cell->op->recurrence.unit == UNIT_LSTM)
        lstm_step(cell, i2h, h2h);
    else if (cell->op->recurrence.unit == UNIT_GRU)
        gru_step(cell, i2h, h2h);
    else
        cell->states[0] = activate(cell, 0, add(cell, i2h, h2h));
}

static NodeId weight_of(const Cell *cell, int input, int direction) {
    return graph_transpose(cell->graph, item(cell->graph, cell->t->inputs[input], direction),
                           (int[]){1, 0});
}

// Gives the input's projection for all the steps, [steps, cases, gates·width].
static NodeId open_cell(Cell *cell, int direction) {
    Graph *graph = cell->graph;
    const RecurrentOperation *op = cell->op;
    int count = UNIT_GATES(op->recurrence.unit), apart = op->recurrence.unit == UNIT_GRU;
    NodeId h2h = weight_of(cell, IN_R, direction), bias = item(graph, op->bias, direction);
    for (int i = 0; i <= apart; i++) {
        int first = i ? GRU_NEW : 0, length = i ? 1 : count - apart;
        cell->h2h[i] = gates(cell, h2h, first, length);
        cell->h2h_bias[i] = gates(cell, bias, count + first, length);
    }
    cell->peepholes = item(graph, translator_input(cell->t, IN_PEEPHOLES), direction);
    for (int i = 0; i < 2; i++)
        cell->states[i] = op->starts[i] == NO_NODE
                              ? graph_zeros(graph, cell->t->x.type, SHAPE(op->cases, op->width))
                              : item(graph, op->starts[i], direction);
    NodeId rows =
        graph_reshape(graph, op->x, SHAPE(op->steps * op->cases, cell->t->x.shape.dims[2]));
    rows = linear(cell, rows, weight_of(cell, IN_W, direction), gates(cell, bias, 0, count));
    return graph_reshape(graph, rows, SHAPE(op->steps, op->cases, count * op->width));
}

// keep·new + (1 − keep)·old, which is exact for a mask of zeros and ones
static NodeId zone_out(const Cell *cell, NodeId keep, NodeId new, NodeId old) {
    NodeId stays = multiply(cell, subtract(cell, scalar(cell, 1), keep), old);
    return add(cell, multiply(cell, keep, new), stays);
}

// True for the cases whose sequence has ended before this step.
static NodeId has_ended(const Cell *cell, int at) {
    NodeId lengths =
        graph_reshape(cell->graph, cell->t->inputs[IN_LENGTHS], SHAPE(cell->op->cases, 1));
    return graph_binary(cell->graph, FUNCTION_OUTSIDE, graph_scalar(cell->graph, TYPE_INT32, at),
                        lengths);
}

static NodeId choose(const Cell *cell, NodeId where, NodeId yes, NodeId no) {
    Attributes attributes = {.general.function = FUNCTION_WHERE};
    return GRAPH_ADD(cell->graph, OP_MAP, &attributes, where, yes, no);
}

// Gives its part of Y, [steps, 1, cases, width].
static NodeId run_cell(Cell *cell, int direction) {
    Graph *graph = cell->graph;
    const RecurrentOperation *op = cell->op;
    int count = UNIT_STATES(op->recurrence.unit);
    NodeId projected = open_cell(cell, direction), masks[2] = {NO_NODE, NO_NODE};
    for (int i = 0; op->zoneout && i < count; i++)
        masks[i] = translator_mask(cell->t, SHAPE(op->steps, op->cases, op->width), op->zoneout, 1);
    NodeId *outputs = NEW(NodeId, op->steps);
    for (int tick = 0; tick < op->steps; tick++) {
        int at = recurrence_runs_backward(op->recurrence, direction) ? op->steps - 1 - tick : tick;
        NodeId *states = cell->states, old[2] = {states[0], states[1]};
        step(cell, item(graph, projected, at));
        for (int i = 0; op->zoneout && i < count; i++)
            states[i] = zone_out(cell, item(graph, masks[i], at), states[i], old[i]);
        outputs[at] = states[0];
        if (translator_input(cell->t, IN_LENGTHS) == NO_NODE)
            continue;
        NodeId ended = has_ended(cell, at);
        outputs[at] = choose(cell, ended, scalar(cell, 0), states[0]);
        for (int i = 0; i < count; i++)
            states[i] = choose(cell, ended, old[i], states[i]);
    }
    NodeId y = graph_concat(graph, 0, outputs, op->steps);
    free(outputs);
    return graph_reshape(graph, y, SHAPE(op->steps, 1, op->cases, op->width));
}

static void check_lengths(Translator *t, int steps) {
    Graph *graph = t->graph;
    NodeId lengths = t->inputs[IN_LENGTHS];
    NodeId doubled = graph_binary(graph, FUNCTION_ADD, lengths, lengths);
    // −steps − 1 ≤ 2·length − steps < steps + 1 holds just for lengths from 0 to `steps`.
    NodeId centred =
        graph_binary(graph, FUNCTION_SUB, doubled, graph_scalar(graph, TYPE_INT32, steps));
    NodeId limit = graph_scalar(graph, TYPE_INT32, steps + 1);
    const char *message = "a length in sequence_lens is negative, or more than there are steps";
    translator_forbid(t, graph_binary(graph, FUNCTION_OUTSIDE, centred, limit), message);
    translator_forbid(t, graph_binary(graph, FUNCTION_OUTSIDE, lengths, limit), message);
}

void recurrent_unroll(Translator *t, const RecurrentOperation *op, NodeId outputs[3]) {
    Graph *graph = t->graph;
    if (op->steps > MAX_UNROLLED_STEPS) {
        REFUSE(t, "this form is run step by step, which takes up to %d steps, not %d",
               MAX_UNROLLED_STEPS, op->steps);
        return;
    }
    if (translator_input(t, IN_LENGTHS) != NO_NODE)
        check_lengths(t, op->steps);
    NodeId parts[3][2];
    for (int direction = 0; direction < op->directions; direction++) {
        Cell cell = {.t = t, .graph = graph, .op = op, .activations = op->activations[direction]};
        parts[0][direction] = run_cell(&cell, direction);
        for (int i = 0; i < 2; i++)
            parts[1 + i][direction] =
                graph_reshape(graph, cell.states[i], SHAPE(1, op->cases, op->width));
    }
    for (int i = 0; i < 3; i++)
        outputs[i] = graph_concat(graph, i == 0, parts[i], op->directions);
}
