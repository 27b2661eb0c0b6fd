// What the files that compile a Routine share.
#pragma once

#include "base/numbers.h"
#include "search/firmware/routine.h"

typedef struct {
    Routine *routine;
    const Graph *graph;
    const Coding *codings;
    bool has_values;
    Address *floats, *codes; // by node: where it lies in each form, once it does
} Compiler;

#define ADDRESSES(...) (Address[]){__VA_ARGS__}, COUNT_OF(((Address[]){__VA_ARGS__}))
#define NUMBERS(...) (int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__}))

Statement *compiler_call(Compiler *compiler, Procedure procedure, const Address *addresses,
                         int address_count, const int *numbers, int number_count);

// A new variable, of the shape of one case of a node.
Address compiler_variable(Compiler *compiler, NodeId id, Element element);

Address compiler_scratch(Compiler *compiler, size_t bytes);

// Adds a constant that refers to the name and the data.
Address compiler_constant(Compiler *compiler, const char *name, Element element, Shape shape,
                          const void *data);

// Each gives a node in one form, and first converts it if it lies only in the other.
Address compiler_floats(Compiler *compiler, NodeId id);
Address compiler_codes(Compiler *compiler, NodeId id);

// The spatial sizes of a tensor, with 1 for the axes that it lacks.
typedef struct {
    int depth, height, width, rank;
} Extent;

Extent extent_of(Shape shape);

// A filter of one tap, and a pool of everything, see a tensor as one line.
Extent extent_flattened(Extent extent);

// The sizes before and after a pool, as lines if that is the same.
void extents_of_pool(Shape x, Shape y, Extent *from, Extent *to);

// These are in compile_int8.c. The first compiles a node that reads codes.
void compile_integer_node(Compiler *compiler, NodeId id);
Address compile_dequantize(Compiler *compiler, NodeId id);

// The constant that model_quantize needs for a node.
Address compile_coding(Compiler *compiler, NodeId id);
