#include "search/codegen/c_calls.h"

#include <stdlib.h>

typedef struct {
    FILE *file;
    const Graph *graph;
    const Place *places;
    char *const *members;
    int *numbers; // of each home's variable
} Caller;

static Phrase value_of(const Caller *caller, NodeId id) {
    NodeId home = caller->places[id].home;
    if (caller->members[id])
        return phrase_format("k->%s", caller->members[id]);
    if (home == caller->places[caller->graph->count - 1].home)
        return (Phrase){"output"};
    return id == 0 ? (Phrase){"input"} : phrase_format("x%d", caller->numbers[home]);
}

// The node's output, and then its inputs.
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

// Breaks the lines between arguments.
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

// A call for each direction, on its part of the output and of the parameters.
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

// A parameter as the second operand has a value for each channel, or one for all.
static void write_arithmetic(const Caller *caller, NodeId id, Shape y) {
    const Node *node = &caller->graph->nodes[id];
    Phrase operands = operands_of(caller, id);
    size_t channels = shape_count(graph_shape(caller->graph, node->inputs[1]));
    if (node->op == OP_SUB || channels < shape_count(y))
        CALL("%s(%s, %zu, %zu)", node->op == OP_SUB ? "centre" : "scale", operands.text, channels,
             shape_count(y) / channels);
    else
        CALL("%s(%s, %s)", node->op == OP_ADD ? "add" : "multiply", operands.text,
             sizes_from(y, 1, " * ").text);
    if (node->inputs[0] == 0)
        CALL("fill_gaps(%s, %zu, %d)", value_of(caller, id).text,
             shape_count(y) / y.dims[y.rank - 1], y.dims[y.rank - 1]);
}

// False if there is no function for it.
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
    case OP_CROP:
        CALL("crop(%s, %d, %d, %d)", operands.text, y.dims[1], x.dims[2], y.dims[2]);
        return true;
    case OP_GEMM:
        CALL("linear(%s, %d, %d)", operands.text, x.dims[1], y.dims[1]);
        return true;
    case OP_SOFTMAX:
        CALL("softmax(%s, %s)", operands.text, count.text);
        return true;
    default:
        return node->op == OP_FLATTEN && caller->places[id].home != id;
    }
}

// The scaling of the input, and each cell, end in a sum or a product.
static bool ends_paragraph(const Graph *graph, NodeId id) {
    Op op = graph->nodes[id].op;
    return (op == OP_ADD || op == OP_MUL) && graph->nodes[id].shape.rank > 2;
}

bool c_calls_write(FILE *file, const Graph *graph, Placement placement, char *const *members,
                   Error *error) {
    Caller caller = {file, graph, placement.places, members, NEW(int, graph->count)};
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
        ok = write_node(&caller, id) || FAIL(error, "%s has no C form", op_name(node->op));
        if (ends_paragraph(graph, id))
            fputc('\n', file);
    }
    free(caller.numbers);
    return ok;
}
