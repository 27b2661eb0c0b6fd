// Shorthands for adding general ops to a Graph. Like graph_add, they return NO_NODE once the graph
// has failed.
#pragma once

#include "nn/graph.h"

// True if the search's own ops can read the node: it is float32, and not empty.
bool graph_is_native(const Graph *graph, NodeId id);

// True for a constant whose every element equals `value`.
bool graph_is_filled(const Graph *graph, NodeId id, double value);

NodeId graph_scalar(Graph *graph, DataType type, double value);

NodeId graph_zeros(Graph *graph, DataType type, Shape shape);

NodeId graph_unary(Graph *graph, Function function, float alpha, float beta, NodeId x);

// The same, by the search's own activation where there is one.
NodeId graph_function(Graph *graph, Function function, float alpha, float beta, NodeId x);

// Uses the search's own sum, difference and product where it can.
NodeId graph_binary(Graph *graph, Function function, NodeId a, NodeId b);

// The same, where b is a number, which takes a's type.
NodeId graph_binary_scalar(Graph *graph, Function function, NodeId a, double b);

// Gives x itself if it has that type.
NodeId graph_cast(Graph *graph, NodeId x, DataType type);

// condition ? a : b
NodeId graph_where(Graph *graph, NodeId condition, NodeId a, NodeId b);

// The indices must be in range.
NodeId graph_gather(Graph *graph, NodeId x, int axis, NodeId indices);

// The places from `start` up to but without `end` along an axis, by the rule of view_slice.
NodeId graph_slice(Graph *graph, NodeId x, int axis, int64_t start, int64_t end, int64_t step);

NodeId graph_view(Graph *graph, NodeId x, View view);

// `shape` has as many elements as x.
NodeId graph_reshape(Graph *graph, NodeId x, Shape shape);

// `permutation` gives the old axis of each new one. A transpose of a transpose is merged into one
// node, or into none if the two cancel.
NodeId graph_transpose(Graph *graph, NodeId x, const int *permutation);

// Makes the axis `from` the axis `to`, and keeps the order of the others.
NodeId graph_move_axis(Graph *graph, NodeId x, int from, int to);

// Adds places at both ends of an axis, and fills them with the scalar `value`.
NodeId graph_pad(Graph *graph, NodeId x, int axis, int before, int after, NodeId value);

// Joins any number of parts along an axis. It uses the array `parts` as working space.
NodeId graph_concat(Graph *graph, int axis, NodeId *parts, int count);

// The reduced axes stay, with size 1.
NodeId graph_reduce(Graph *graph, Reduction reduction, NodeId x, const bool reduced[MAX_RANK]);

// Reduces the axes from `first` on.
NodeId graph_reduce_from(Graph *graph, Reduction reduction, NodeId x, int first);

// Shapes a vector as [length, 1, ...], to broadcast along one axis of a tensor of `rank` axes.
NodeId graph_along(Graph *graph, NodeId vector, int axis, int rank);
