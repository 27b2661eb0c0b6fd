#include "search/codegen/c_calls.h"

#include "search/codegen/c_limits.h"

#include <stdlib.h>

typedef struct {
    FILE *file;
    const Graph *graph;
    const Place *places;
    char *const *members;
    int *numbers; // by node: the N of the variable xN that points at its buffer, if it owns one
} Caller;

// The C expression that points at a node's values.
static Phrase value_of(const Caller *caller, NodeId id) {
    NodeId home = caller->places[id].home;
    if (caller->members[id])
        return phrase_format("k->%s", caller->members[id]);
    if (home == caller->places[caller->graph->count - 1].home)
        return phrase_format("output");
    return id == 0 ? phrase_format("input") : phrase_format("x%d", caller->numbers[home]);
}

// The arguments with which most calls begin: the node's output, and then its inputs.
static Phrase operands_of(const Caller *caller, NodeId id) {
    const Node *node = &caller->graph->nodes[id];
    Phrase list = value_of(caller, id);
    for (int i = 0; i < node->input_count; i++)
        phrase_list(&list, value_of(caller, node->inputs[i]).text);
    return list;
}

static Phrase sizes_from(Shape shape, int axis, const char *separator) {
    Phrase list = phrase_format("%d", shape.dims[axis]);
    while (++axis < shape.rank)
        phrase_append(&list, "%s%d", separator, shape.dims[axis]);
    return list;
}

// Writes a call of the template's function model_NAME, given as "NAME(arguments)". A long call is
// broken between its arguments.
static void write_call(const Caller *caller, Phrase call) {
    int indent = (int)strlen("    model_") + (int)strcspn(call.text, "(") + 1;
    char *rest = call.text;
    int column = fprintf(caller->file, "    model_%s", strsep(&rest, ","));
    while (rest) {
        const char *argument = strsep(&rest, ",");
        if (column + (int)strlen(argument) + 2 > LISTING_COLUMNS)
            column = fprintf(caller->file, ",\n%*s%s", indent - 1, "", argument) - 2;
        else
            column += fprintf(caller->file, ",%s", argument);
    }
    fputs(";\n", caller->file);
}
#define CALL(...) write_call(caller, phrase_format(__VA_ARGS__))

static void write_conv(const Caller *caller, NodeId id, Shape x, Shape y) {
    const ConvAttributes *attributes = &caller->graph->nodes[id].attributes.conv;
    Phrase channels = attributes->depthwise ? phrase_format("%d", x.dims[1])
                                            : phrase_format("%d, %d", x.dims[1], y.dims[1]);
    CALL("%s%dd(%s, %s, %s, %d, %d)", attributes->depthwise ? "depthwise" : "conv", x.rank - 2,
         operands_of(caller, id).text, channels.text, sizes_from(x, 2, ", ").text,
         attributes->filters[0].size, attributes->filters[0].dilation);
}

// Writes a call for each direction. The second direction has the second half of the output and of
// each parameter.
static void write_recurrent(const Caller *caller, NodeId id, Shape x) {
    const Node *node = &caller->graph->nodes[id];
    Recurrence recurrence = node->attributes.recurrence;
    int directions = recurrence_directions(recurrence);
    for (int direction = 0; direction < directions; direction++) {
        Phrase list = {0};
        for (int i = -1; i < node->input_count; i++) {
            NodeId operand = i < 0 ? id : node->inputs[i];
            phrase_list(&list, value_of(caller, operand).text);
            if (direction && i != RECURRENT_X)
                phrase_append(&list, " + %zu",
                              shape_count(graph_shape(caller->graph, operand)) / directions);
        }
        phrase_append(&list, ", %d, %d, %d, %d", x.dims[1], node->shape.dims[1] / directions,
                      x.dims[2], recurrence_runs_backward(recurrence, direction) ? -1 : 1);
        if (recurrence.unit == UNIT_LSTM)
            CALL("lstm(%s, work + %zu)", list.text, caller->places[id].scratch);
        else
            CALL("%s(%s)", recurrence.unit == UNIT_GRU ? "gru" : "rnn", list.text);
    }
}

static void write_spectrogram(const Caller *caller, NodeId id, Shape x) {
    const Node *node = &caller->graph->nodes[id];
    Spectrogram s = node->attributes.spectrogram;
    CALL("spectrogram(%s%s, %s, %zu, %d, %d, %d, %d, work + %zu)", operands_of(caller, id).text,
         node->input_count > SPECTROGRAM_MEAN ? "" : ", NULL, NULL", sizes_from(x, 1, ", ").text,
         shape_count(graph_shape(caller->graph, node->inputs[SPECTROGRAM_WINDOW])), s.hop, s.frames,
         s.bands, s.averages ? 1 : s.frames, caller->places[id].scratch);
}

// The operand of the output's size goes first. If the other is smaller, it has a value for each
// channel or one for all, and each of its values applies to a block of consecutive outputs.
static void write_arithmetic(const Caller *caller, NodeId id, Shape y) {
    const Node *node = &caller->graph->nodes[id];
    bool swaps = shape_count(graph_shape(caller->graph, node->inputs[0])) < shape_count(y);
    NodeId whole = node->inputs[swaps], other = node->inputs[!swaps];
    Phrase operands = phrase_format("%s, %s, %s", value_of(caller, id).text,
                                    value_of(caller, whole).text, value_of(caller, other).text);
    size_t blocks = shape_count(graph_shape(caller->graph, other));
    if (node->op == OP_SUB || blocks < shape_count(y))
        CALL("%s(%s, %zu, %zu)",
             node->op == OP_SUB   ? "centre"
             : node->op == OP_ADD ? "shift"
                                  : "scale",
             operands.text, blocks, shape_count(y) / blocks);
    else
        CALL("%s(%s, %s)", node->op == OP_ADD ? "add" : "multiply", operands.text,
             sizes_from(y, 1, " * ").text);
    // The input is read-only, so its gaps are filled in the centred copy.
    if (node->inputs[0] == 0)
        CALL("fill_gaps(%s, %zu, %d)", value_of(caller, id).text,
             shape_count(y) / y.dims[y.rank - 1], y.dims[y.rank - 1]);
}

// Writes the calls for a node within the limits of c_limits.c. Returns false for an op that the
// template has no function for.
static bool write_node(const Caller *caller, NodeId id) {
    const Node *node = &caller->graph->nodes[id];
    Shape x = graph_shape(caller->graph, node->inputs[0]), y = node->shape;
    Phrase operands = operands_of(caller, id), count = sizes_from(y, 1, " * ");
    switch (node->op) {
    case OP_ACTIVATION:
        CALL("activate(%s, model_%s, %s)", operands.text,
             activation_names[node->attributes.activation], count.text);
        return true;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        write_arithmetic(caller, id, y);
        return true;
    case OP_CONV:
        write_conv(caller, id, x, y);
        return true;
    case OP_MAX_POOL:
    case OP_AVERAGE_POOL:
        CALL("pool%dd(%s, model_%s, %s, %s)", x.rank - 2, operands.text,
             node->op == OP_MAX_POOL ? "max" : "mean", sizes_from(x, 1, ", ").text,
             sizes_from(y, 2, ", ").text);
        return true;
    case OP_BATCH_NORM:
    case OP_INSTANCE_NORM:
        CALL("%s(%s, %d, %s)", op_name(node->op), operands.text, y.dims[1],
             sizes_from(y, 2, " * ").text);
        return true;
    case OP_RECURRENT:
        write_recurrent(caller, id, x);
        return true;
    case OP_SPECTROGRAM:
        write_spectrogram(caller, id, x);
        return true;
    case OP_CROP:
        CALL("crop(%s, %d, %d, %d)", operands.text, y.dims[1], x.dims[2], y.dims[2]);
        return true;
    case OP_GEMM:
        CALL("linear(%s, %d, %d)", operands.text, x.dims[1], y.dims[1]);
        return true;
    case OP_SOFTMAX:
        CALL("softmax(%s, %s)", operands.text, count.text);
        return true;
    case OP_FLATTEN:
        // The values keep their order, so they are copied only if they cannot stay where they are.
        if (caller->places[id].home == id)
            CALL("activate(%s, model_identity, %s)", operands.text, count.text);
        return true;
    default:
        return false;
    }
}

// A blank line follows the scaling of the input and each cell, which all end in a sum or a product.
static bool ends_paragraph(const Graph *graph, NodeId id) {
    Op op = graph->nodes[id].op;
    return (op == OP_ADD || op == OP_MUL) && graph->nodes[id].shape.rank > 2;
}

bool c_calls_write(FILE *file, const Graph *graph, Placement placement, char *const *members,
                   Error *error) {
    Caller caller = {.file = file,
                     .graph = graph,
                     .places = placement.places,
                     .members = members,
                     .numbers = NEW(int, graph->count)};
    NodeId output = placement.places[graph->count - 1].home;
    bool ok = true;
    for (NodeId id = 0, variables = 0; ok && id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        if (!op_info(node->op))
            continue;
        if (node->inputs[0] == 0)
            fputc('\n', file);
        if (placement.places[id].home == id && id != output) {
            caller.numbers[id] = ++variables;
            fprintf(file, "    float *x%d = work + %zu; // %s\n", variables,
                    placement.places[id].offset, shape_phrase(shape_tail(node->shape, 1)).text);
        }
        const char *obstacle = c_limits_obstacle(graph, id);
        if (!obstacle && !write_node(&caller, id))
            obstacle = "the export has no function for this op";
        ok = !obstacle || FAIL(error, "%s has no C form: %s", op_name(node->op), obstacle);
        if (ends_paragraph(graph, id))
            fputc('\n', file);
    }
    free(caller.numbers);
    return ok;
}
