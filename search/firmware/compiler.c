#include "search/firmware/compiler.h"

Statement *compiler_call(Compiler *compiler, Procedure procedure, const Address *addresses,
                         int address_count, const int *numbers, int number_count) {
    Routine *routine = compiler->routine;
    Statement statement = {procedure, .address_count = address_count, .number_count = number_count};
    memcpy(statement.addresses, addresses, address_count * sizeof(Address));
    memcpy(statement.numbers, numbers, number_count * sizeof(int));
    APPEND(routine->statements, routine->statement_count, statement);
    return &routine->statements[routine->statement_count - 1];
}

static Address add_variable(Routine *routine, Variable variable) {
    variable.home = routine->variable_count;
    APPEND(routine->variables, routine->variable_count, variable);
    return (Address){AT_VARIABLE, variable.home};
}

Address compiler_variable(Compiler *compiler, NodeId id, Element element) {
    Shape shape = shape_tail(graph_shape(compiler->graph, id), 1);
    return add_variable(compiler->routine, (Variable){element, shape});
}

Address compiler_scratch(Compiler *compiler, size_t bytes) {
    Shape words = SHAPE((int)((bytes + 3) / 4));
    return add_variable(compiler->routine, (Variable){ELEMENT_FLOAT, words, .is_scratch = true});
}

Address compiler_constant(Compiler *compiler, const char *name, Element element, Shape shape,
                          const void *data) {
    Routine *routine = compiler->routine;
    APPEND(routine->constants, routine->constant_count, ((Constant){name, element, shape, data}));
    return (Address){AT_CONSTANT, routine->constant_count - 1};
}

Extent extent_of(Shape shape) {
    int rank = shape.rank - 2;
    return (Extent){.depth = rank > 2 ? shape.dims[rank - 1] : 1,
                    .height = rank > 1 ? shape.dims[rank] : 1,
                    .width = shape.dims[rank + 1],
                    .rank = rank};
}

Extent extent_flattened(Extent extent) {
    return (Extent){1, 1, extent.depth * extent.height * extent.width, 1};
}

void extents_of_pool(Shape x, Shape y, Extent *from, Extent *to) {
    bool is_whole = shape_positions(y) == 1;
    *from = is_whole ? extent_flattened(extent_of(x)) : extent_of(x);
    *to = is_whole ? extent_flattened(extent_of(y)) : extent_of(y);
}
