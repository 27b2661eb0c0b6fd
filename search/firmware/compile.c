// From a graph to a Routine, and the statements of the nodes that compute in float32.
#include "search/firmware/compiler.h"
#include "search/firmware/limits.h"
#include "search/firmware/placement.h"

#include <stdlib.h>

#define CALL(ID, addresses, numbers) compiler_call(compiler, PROCEDURE_##ID, addresses, numbers)

static const Address input = {AT_INPUT};

Address compiler_floats(Compiler *compiler, NodeId id) {
    if (compiler->floats[id].kind == AT_NULL)
        compiler->floats[id] = compile_dequantize(compiler, id);
    return compiler->floats[id];
}

Address compiler_codes(Compiler *compiler, NodeId id) {
    if (compiler->codes[id].kind == AT_NULL) {
        compiler->codes[id] = compiler_variable(compiler, id, ELEMENT_INT8);
        CALL(QUANTIZE,
             ADDRESSES(compiler->codes[id], compiler->floats[id], compile_coding(compiler, id)),
             NUMBERS((int)shape_count(graph_shape(compiler->graph, id))));
    }
    return compiler->codes[id];
}

// The product by which the centred input is scaled, if nothing else reads that. Otherwise NO_NODE.
static NodeId scaling_of(const Graph *graph, NodeId centred, const int *uses) {
    Shape means = graph_shape(graph, graph->nodes[centred].inputs[1]);
    for (NodeId id = centred; uses[centred] == 1 && id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        if (node->op == OP_MUL && node->inputs[0] == centred &&
            graph->nodes[node->inputs[1]].op == OP_PARAMETER &&
            shape_equal(graph_shape(graph, node->inputs[1]), means))
            return id;
    }
    return NO_NODE;
}

static bool is_read_as_floats(const Compiler *compiler, NodeId id) {
    for (NodeId reader = id; reader < compiler->graph->count; reader++)
        for (int i = 0; i < compiler->graph->nodes[reader].input_count; i++)
            if (compiler->graph->nodes[reader].inputs[i] == id &&
                !(compiler->codings && compiler->codings[reader].is_integer))
                return true;
    return false;
}

// One statement centres the input, fills its gaps and scales it, and quantises it too if it can.
static void compile_input(Compiler *compiler, NodeId centred, const int *uses) {
    const Graph *graph = compiler->graph;
    NodeId scaled = scaling_of(graph, centred, uses), id = scaled == NO_NODE ? centred : scaled;
    Address mean = compiler->floats[graph->nodes[centred].inputs[1]];
    Address factor = id == scaled ? compiler->floats[graph->nodes[id].inputs[1]] : (Address){0};
    Shape shape = graph_shape(graph, id);
    int length = shape.dims[shape.rank - 1], lines = shape_positions(shape) / length;
    if (id == scaled && compiler->codings && compiler->codings[id].as == CODED_VALUES &&
        !is_read_as_floats(compiler, id)) {
        Address y = compiler->codes[id] = compiler_variable(compiler, id, ELEMENT_INT8);
        CALL(QUANTIZE_INPUT, ADDRESSES(y, input, mean, factor, compile_coding(compiler, id)),
             NUMBERS(shape.dims[1], lines, length));
    } else {
        Address y = compiler->floats[id] = compiler_variable(compiler, id, ELEMENT_FLOAT);
        CALL(SCALE_INPUT, ADDRESSES(y, input, mean, factor), NUMBERS(shape.dims[1], lines, length));
    }
}

// A node's operands: its output, and then its inputs.
typedef struct {
    const Node *node;
    Address at[1 + MAX_INPUTS];
    int count;
    Shape x, y;
} Operands;

#define OPERANDS o->at, o->count

static void compile_conv(Compiler *compiler, const Operands *o) {
    const ConvAttributes *attributes = &o->node->attributes.conv;
    Filter f = attributes->filters[0];
    Extent e = f.size == 1 ? extent_flattened(extent_of(o->x)) : extent_of(o->x);
    int inputs = o->x.dims[1], outputs = o->y.dims[1];
    if (!attributes->depthwise)
        CALL(CONV, OPERANDS,
             NUMBERS(inputs, outputs, e.depth, e.height, e.width, e.rank, f.size, f.dilation));
    else if (e.rank == 1)
        CALL(DEPTHWISE1D, OPERANDS, NUMBERS(inputs, e.width, f.size, f.dilation));
    else
        CALL(DEPTHWISE, OPERANDS,
             NUMBERS(inputs, e.depth, e.height, e.width, e.rank, f.size, f.dilation));
}

static void compile_pool(Compiler *compiler, const Operands *o) {
    int takes_max = o->node->op == OP_MAX_POOL, channels = o->x.dims[1];
    Extent from, to;
    extents_of_pool(o->x, o->y, &from, &to);
    if (from.rank == 1)
        CALL(POOL1D, OPERANDS, NUMBERS(takes_max, channels, from.width, to.width));
    else
        CALL(POOL, OPERANDS,
             NUMBERS(takes_max, channels, from.depth, from.height, from.width, to.depth, to.height,
                     to.width));
}

// There is a call for each direction. The second has the second half of the output and of each
// parameter. An LSTM keeps its cell state in scratch memory.
static void compile_recurrent(Compiler *compiler, Operands *o) {
    Recurrence recurrence = o->node->attributes.recurrence;
    int directions = recurrence_directions(recurrence), width = o->y.dims[1] / directions;
    Procedure procedure = recurrence.unit == UNIT_LSTM  ? PROCEDURE_LSTM
                          : recurrence.unit == UNIT_GRU ? PROCEDURE_GRU
                                                        : PROCEDURE_RNN;
    if (procedure == PROCEDURE_LSTM)
        o->at[o->count++] = compiler_scratch(compiler, sizeof(float) * width);
    for (int direction = 0; direction < directions; direction++) {
        compiler_call(compiler, procedure, OPERANDS,
                      NUMBERS(o->x.dims[1], width, o->x.dims[2],
                              recurrence_runs_backward(recurrence, direction) ? -1 : 1));
        o->at[0].offset += shape_count(o->y) / directions;
        for (int i = RECURRENT_X + 1; i < o->node->input_count; i++)
            o->at[1 + i].offset +=
                shape_count(graph_shape(compiler->graph, o->node->inputs[i])) / directions;
    }
}

static void compile_spectrogram(Compiler *compiler, Operands *o) {
    Spectrogram s = o->node->attributes.spectrogram;
    int size = graph_shape(compiler->graph, o->node->inputs[SPECTROGRAM_WINDOW]).dims[0];
    o->at[o->count++] = compiler_scratch(compiler, sizeof(float) * size);
    compiler_call(compiler,
                  o->node->inputs[0] ? PROCEDURE_SPECTROGRAM : PROCEDURE_INPUT_SPECTROGRAM,
                  OPERANDS,
                  NUMBERS(o->x.dims[1], o->x.dims[2], size, s.hop, s.frames, s.bands,
                          s.averages ? 1 : s.frames));
}

// The operand of the output's size goes first. If the other is smaller, it has a value for each
// channel or one for all, and each of its values applies to a block of consecutive outputs.
static void compile_arithmetic(Compiler *compiler, const Operands *o) {
    Op op = o->node->op;
    int count = (int)shape_count(o->y), swaps = shape_count(o->x) < shape_count(o->y);
    int blocks = (int)shape_count(graph_shape(compiler->graph, o->node->inputs[!swaps]));
    Address at[] = {o->at[0], o->at[1 + swaps], o->at[2 - swaps]};
    if (op == OP_SUB || blocks < count)
        compiler_call(compiler,
                      op == OP_SUB   ? PROCEDURE_CENTRE
                      : op == OP_ADD ? PROCEDURE_SHIFT
                                     : PROCEDURE_SCALE,
                      at, COUNT_OF(at), NUMBERS(blocks, count / blocks));
    else
        compiler_call(compiler, op == OP_ADD ? PROCEDURE_ADD : PROCEDURE_MULTIPLY, at, COUNT_OF(at),
                      NUMBERS(count));
}

// Returns false for an op that no function computes.
static bool compile_op(Compiler *compiler, Operands *o) {
    int count = (int)shape_count(o->y), channels = o->y.dims[1];
    switch (o->node->op) {
    case OP_ACTIVATION:
        CALL(ACTIVATE, OPERANDS, NUMBERS(count, o->node->attributes.activation));
        return true;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        compile_arithmetic(compiler, o);
        return true;
    case OP_CONV:
        compile_conv(compiler, o);
        return true;
    case OP_MAX_POOL:
    case OP_AVERAGE_POOL:
        compile_pool(compiler, o);
        return true;
    case OP_BATCH_NORM:
        CALL(BATCH_NORM, OPERANDS, NUMBERS(channels, count / channels));
        return true;
    case OP_INSTANCE_NORM:
        CALL(INSTANCE_NORM, OPERANDS, NUMBERS(channels, count / channels));
        return true;
    case OP_RECURRENT:
        compile_recurrent(compiler, o);
        return true;
    case OP_SPECTROGRAM:
        compile_spectrogram(compiler, o);
        return true;
    case OP_CROP:
        CALL(CROP, OPERANDS, NUMBERS(channels, o->x.dims[2], o->y.dims[2]));
        return true;
    case OP_GEMM:
        CALL(LINEAR, OPERANDS, NUMBERS(o->x.dims[1], channels));
        return true;
    case OP_SOFTMAX:
        CALL(SOFTMAX, OPERANDS, NUMBERS(count));
        return true;
    default:
        return false;
    }
}

static bool compile_float_node(Compiler *compiler, NodeId id) {
    const Node *node = &compiler->graph->nodes[id];
    Operands operands = {.node = node,
                         .count = 1 + node->input_count,
                         .x = graph_shape(compiler->graph, node->inputs[0]),
                         .y = node->shape};
    for (int i = 0; i < node->input_count; i++)
        operands.at[1 + i] = compiler_floats(compiler, node->inputs[i]);
    if (node->op == OP_FLATTEN) { // the values keep their order, and so their place
        compiler->floats[id] = operands.at[1];
        return true;
    }
    operands.at[0] = compiler->floats[id] = compiler_variable(compiler, id, ELEMENT_FLOAT);
    if (!compile_op(compiler, &operands))
        return false;
    Routine *routine = compiler->routine;
    routine->statements[routine->statement_count - 1].runs_in_place =
        op_info(node->op)->runs_in_place;
    return true;
}

static bool compile_node(Compiler *compiler, NodeId id, const int *uses, Error *error) {
    const Node *node = &compiler->graph->nodes[id];
    bool is_done = compiler->floats[id].kind != AT_NULL || compiler->codes[id].kind != AT_NULL;
    if (!op_info(node->op) || is_done)
        return true;
    const char *obstacle = limits_obstacle(compiler->graph, id);
    if (obstacle)
        return FAIL(error, "%s has no C form: %s", op_name(node->op), obstacle);
    if (node->op == OP_SUB && node->inputs[0] == 0)
        compile_input(compiler, id, uses);
    else if (compiler->codings && compiler->codings[id].is_integer)
        compile_integer_node(compiler, id);
    else if (!compile_float_node(compiler, id))
        return FAIL(error, "%s has no C form: the export has no function for this op",
                    op_name(node->op));
    return true;
}

static void add_float_parameters(Compiler *compiler) {
    for (NodeId id = 0; id < compiler->graph->count; id++) {
        const Node *node = &compiler->graph->nodes[id];
        compiler->has_values &= node->op != OP_PARAMETER || node->initial.values;
        if (node->op == OP_PARAMETER && !(compiler->codings && compiler->codings[id].as))
            compiler->floats[id] = compiler_constant(compiler, node->name, ELEMENT_FLOAT,
                                                     node->shape, node->initial.values);
    }
}

bool routine_compile(Routine *routine, const Graph *graph, const Coding *codings, Error *error) {
    NodeId last = graph->count - 1;
    *routine = (Routine){.input_size = shape_count(graph_shape(graph, 0)),
                         .output_size = shape_count(graph_shape(graph, last))};
    Compiler compiler = {.routine = routine,
                         .graph = graph,
                         .codings = codings,
                         .has_values = true,
                         .floats = NEW(Address, graph->count),
                         .codes = NEW(Address, graph->count)};
    int *uses = graph_count_uses(graph, last);
    compiler.floats[0] = input;
    add_float_parameters(&compiler);
    bool ok = true;
    for (NodeId id = 0; ok && id <= last; id++)
        ok = compile_node(&compiler, id, uses, error);
    if (ok)
        placement_choose(routine, compiler_floats(&compiler, last).index);
    free(uses);
    free(compiler.floats);
    free(compiler.codes);
    return ok;
}
