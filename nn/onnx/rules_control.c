// If and Loop. A Graph has no control flow, so conditions are computed during the translation. Only
// the branch that is taken is added, and a loop is unrolled.
#include "base/numbers.h"
#include "nn/onnx/rules.h"
#include "nn/onnx/translate.h"

#include <math.h>
#include <stdlib.h>

#ifndef MAX_UNROLLED_NODES
#define MAX_UNROLLED_NODES (1 << 18)
#endif

// A loop's inputs are a limit, a condition and its state. Its body's inputs are the step, the
// condition and the state, and its body's outputs are the condition, the state and any values to
// collect from each step.
enum { STEP, CONDITION, STATE };

// NULL after a failure.
static const Subgraph *open_subgraph(Translator *t, const char *name, int inputs, int outputs) {
    const Attribute *attribute = operation_attribute(t->operation, name);
    if (!attribute)
        REFUSE(t, "needs the attribute '%s'", name);
    else if (attribute->g->n_input != (size_t)inputs || attribute->g->n_output != (size_t)outputs)
        REFUSE(t, "its %s must have %d inputs and %d outputs, not %zu and %zu", name, inputs,
               outputs, attribute->g->n_input, attribute->g->n_output);
    else
        translate_subgraph_tensors(t, attribute->g);
    return attribute && !t->graph->failed ? attribute->g : NULL;
}

NodeId rule_if(Translator *t) {
    const char *name = translator_number(t, t->inputs[0], 0) ? "then_branch" : "else_branch";
    const Subgraph *branch = open_subgraph(t, name, 0, t->output_count);
    if (branch)
        translate_subgraph(t, branch, NULL, t->outputs);
    return t->outputs[0];
}

// After no step, only the body's declaration tells what it would have yielded.
static NodeId stack_nothing(Translator *t, const Declaration *declaration) {
    Value value;
    Error error;
    if (!declaration_read(declaration, &value, &error) || value.shape.rank == MAX_RANK)
        return REFUSE(t, "it takes no step, and its body does not declare what a step yields");
    Shape shape = SHAPE(0);
    for (int axis = 0; axis < value.shape.rank; axis++)
        shape.dims[shape.rank++] = MAX(value.shape.dims[axis], 0);
    return graph_zeros(t->graph, value.type, shape);
}

NodeId stack_nodes(Translator *t, const NodeId *nodes, int count, int stride) {
    Value first = graph_value(t->graph, nodes[0]);
    if (first.shape.rank == MAX_RANK)
        return REFUSE(t, "the result has more than %d axes", MAX_RANK);
    NodeId *parts = POOL_NEW(&t->pool, NodeId, count);
    for (int i = 0; i < count; i++) {
        Value value = graph_value(t->graph, nodes[i * stride]);
        if (translator_sequence(t, nodes[i * stride]))
            return REFUSE(t, "cannot stack sequences");
        if (!value_alike(value, first))
            return REFUSE(t, "cannot stack %s and %s", value_phrase(first).text,
                          value_phrase(value).text);
        parts[i] = graph_reshape(t->graph, nodes[i * stride], shape_join(SHAPE(1), first.shape));
    }
    return graph_concat(t->graph, 0, parts, count);
}

NodeId rule_loop(Translator *t) {
    Graph *graph = t->graph;
    int carried = t->input_count - STATE, collected = t->output_count - carried;
    if (carried < 0 || collected < 0)
        return REFUSE(t, "cannot have %d inputs and %d outputs", t->input_count, t->output_count);
    const Subgraph *body = open_subgraph(t, "body", t->input_count, 1 + t->output_count);
    NodeId *values = POOL_NEW(&t->pool, NodeId, STATE + t->output_count);
    for (int i = STATE; i < t->input_count; i++)
        if ((values[i] = t->inputs[i]) == NO_NODE)
            REFUSE(t, "its input %d is missing", i);
    values[CONDITION] = translator_scalar(t, CONDITION, TYPE_BOOL, true);
    double limit = translator_number(t, t->inputs[STEP], INFINITY);
    bool is_conditional = t->inputs[CONDITION] != NO_NODE;

    NodeId *history = NULL; // [steps, collected]
    int steps = 0, count = 0;
    for (; steps < limit && !graph->failed; steps++) {
        if (is_conditional && !translator_number(t, values[CONDITION], false))
            break;
        if (graph->count > MAX_UNROLLED_NODES)
            REFUSE(t, "it is too long to unroll: %d steps have made more than %d nodes", steps,
                   MAX_UNROLLED_NODES);
        values[STEP] = graph_scalar(graph, TYPE_INT64, steps);
        translate_subgraph(t, body, values, values + CONDITION);
        for (int i = 0; i < collected; i++)
            APPEND(history, count, values[STATE + carried + i]);
    }
    for (int i = 0; i < t->output_count && !graph->failed; i++)
        t->outputs[i] = i < carried ? values[STATE + i]
                        : history   ? stack_nodes(t, history + i - carried, steps, collected)
                                    : stack_nothing(t, body->output[1 + i]);
    free(history);
    return t->outputs[0];
}
