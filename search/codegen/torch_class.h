// Writes part of a network's graph as one nn.Module class.
//
// Add, Sub and Mul become Python's operators, and every other op becomes a layer. Layers that
// follow each other in one scope, each the only reader of the one before, form a run, which is one
// attribute of the class. A scope that is a single run gives the attribute its own name:
//
//     self.c1_left = nn.Sequential(nn.Conv1d(3, 8, 1), nn.ReLU())
//     ...
//     c1 = self.c1_left(x) + x  # [8, 64]
//
// The runs of any other scope are numbered, and `forward` connects them:
//
//     c1_left_0 = self.c1_left_0(x)  # [8, 64]
//     c1_left = c1_left_0 * self.c1_left_1(c1_left_0)  # [8, 64]
#pragma once

#include "nn/store.h"
#include "search/codegen/listing.h"
#include "search/data/io/npz.h"
#include "search/data/reader/labels.h"
#include "search/space/lower.h"

// The nodes that compute `to` from `from`: those after the one, up to and including the other.
typedef struct {
    NodeId from, to;
} Span;

// It holds a Listing, so it must not be moved.
typedef struct {
    // The caller sets these before torch_class_begin.
    FILE *file;
    NpzWriter *weights;
    const char *key_prefix; // begins each key of the state_dict, as in "networks.0."
    const Network *network;
    const Store *store;

    Listing forward;              // the statements of `forward`, held back until __init__ is whole
    struct TorchTerm *terms;      // the Python expression for each node so far
    int *readers;                 // how often each node is read
    Labels attributes, variables; // the names in use
    Pool pool;
} TorchClass;

// Writes the class's first lines, up to the body of __init__.
void torch_class_begin(TorchClass *class, const char *name);

// How the values that several networks have for one parameter become one tensor.
typedef enum {
    MERGE_MEAN,
    MERGE_STACK // along a new first axis, to match values of the shape [networks, cases, ...]
} Merge;

// Registers the parameters that the span's Add, Sub and Mul nodes read, with the values that they
// have in `count` stores. Call this before adding the span's nodes.
bool torch_class_add_operands(TorchClass *class, Span span, const Store *stores, int count,
                              Merge merge, Error *error);

// Adds the span's layers to __init__, and its statements to `forward`. `from` must have a value.
// The value of `to` is left as an expression for the caller to use.
bool torch_class_add_nodes(TorchClass *class, Span span, Error *error);

// Says that a variable or a call holds a node's value from now on.
void torch_class_set_value(TorchClass *class, NodeId id, const char *code);

// The expression for a node's value.
const char *torch_class_value(const TorchClass *class, NodeId id);

// The same, in brackets if a method could not be called on it otherwise.
const char *torch_class_receiver(TorchClass *class, NodeId id);

// Writes `forward`, which returns `result`, and releases the class. The docstring may be NULL.
// After a failure, pass a NULL result, and the function only releases the class and fails too.
bool torch_class_end(TorchClass *class, const char *docstring, const char *result, Error *error);
