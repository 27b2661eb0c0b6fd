// A computation: an append-only array of nodes, each with its shape inferred as it is added.
#pragma once

#include "base/memory.h"
#include "nn/op.h"

typedef int NodeId;
enum { NO_NODE = -1 };

// Parameters are stored and trained in groups, each with its own optimiser. The library and ONNX
// files know the first three by name. A graph may number further groups from STANDARD_GROUPS.
typedef enum {
    GROUP_WEIGHTS,
    GROUP_LOGITS,     // of the ensembles
    GROUP_STATISTICS, // measured or fixed; the only group that never learns
    STANDARD_GROUPS,
    MAX_PARAMETER_GROUPS = 8
} ParameterGroup;

typedef unsigned GroupSet;
#define GROUP_BIT(group) (1U << (group))

// A parameter's first values: `values` if given, else uniform within `spread` of `centre`.
typedef struct {
    float centre, spread;
    const float *values;
} Initial;

typedef struct {
    Op op;
    Shape shape;
    DataType type;
    int input_count;
    NodeId inputs[MAX_INPUTS];
    Attributes attributes;
    const char *name;     // inputs and parameters; else a label for messages, or NULL
    const void *data;     // constants
    ParameterGroup group; // parameters
    Initial initial;      // parameters
} Node;

// A zeroed Graph is empty. Errors are sticky: after the first one, adding a node does nothing and
// returns NO_NODE. So a builder adds all its nodes, and then calls graph_check once.
typedef struct {
    Node *nodes;
    int count;
    Pool pool;
    const char *label; // names the nodes added from now on, in messages; may be NULL
    bool failed;
    Error error;
} Graph;

// The first axis counts cases, and a Plan may change it.
NodeId graph_input(Graph *graph, const char *name, Shape shape);

// An input of any type, which may be empty.
NodeId graph_typed_input(Graph *graph, const char *name, DataType type, Shape shape);

// Copies the data.
NodeId graph_constant(Graph *graph, Value value);

// Copies the name and any initial values.
NodeId graph_parameter(Graph *graph, const char *name, Shape shape, ParameterGroup group,
                       Initial initial);

// `attributes` may be NULL.
NodeId graph_add(Graph *graph, Op op, const Attributes *attributes, const NodeId *inputs,
                 int input_count);
#define GRAPH_ADD(graph, op, attributes, ...)                 \
    graph_add(graph, op, attributes, (NodeId[]){__VA_ARGS__}, \
              (int)(sizeof((NodeId[]){__VA_ARGS__}) / sizeof(NodeId)))

NodeId graph_activation(Graph *graph, Activation activation, NodeId x);

// Adds a node of another graph, whose nodes have the ids `ids` in this one.
NodeId graph_copy_node(Graph *graph, const Node *node, const NodeId *ids);

// Copies `output` and all that it depends on from another graph. The copy of `output` comes last.
void graph_copy_needed(Graph *graph, const Graph *source, NodeId output);

// Fails the graph, unless it has failed already. Returns NO_NODE.
PRINTF_LIKE(2) NodeId graph_fail(Graph *graph, const char *format, ...);

bool graph_check(const Graph *graph, Error *error);

// The shape of a node; of rank 0 for NO_NODE.
Shape graph_shape(const Graph *graph, NodeId id);

// A node's type and shape, and for a constant its data, which the graph still owns. NO_NODE gives a
// float32 scalar.
Value graph_value(const Graph *graph, NodeId id);

// For each node, how often `output` and the nodes it depends on read it; `output` counts once.
// Zero marks a node that is not needed. Release with free().
int *graph_count_uses(const Graph *graph, NodeId output);
int *graph_count_uses_of(const Graph *graph, const NodeId *outputs, int count);

// The number of values in the parameters of one group.
size_t graph_count_values(const Graph *graph, ParameterGroup group);

// Multiply-accumulates in convolutions, linear and recurrent layers, for one forward pass.
double graph_count_macs(const Graph *graph);

// The rough time of a forward pass, in multiply-accumulates, with memory traffic counted in.
double graph_estimate_work(const Graph *graph);

void graph_free(Graph *graph);
