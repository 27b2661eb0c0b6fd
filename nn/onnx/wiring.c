#include "nn/onnx/wiring.h"

#include "nn/onnx/tensor.h"

#include <stdlib.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Symbol *)a)->name, ((const Symbol *)b)->name);
}

Symbol *wiring_find(const Wiring *wiring, const char *name) {
    return wiring->symbol_count ? bsearch(&(Symbol){.name = name}, wiring->symbols,
                                          wiring->symbol_count, sizeof(Symbol), compare_names)
                                : NULL;
}

static bool list_inputs(Wiring *wiring, const Program *program, Error *error) {
    wiring->inputs = POOL_NEW(&wiring->pool, Port, program->input_count);
    for (size_t i = 0; i < program->input_count; i++) {
        Port input = {.declaration = program->inputs[i],
                      .name = or_empty(program->inputs[i]->name)};
        if (!declaration_read(input.declaration, &input.declared, error))
            return FAIL_IN(error, "the input '%.200s'", input.name);
        wiring->inputs[wiring->input_count++] = input;
    }
    return true;
}

static bool list_symbols(Wiring *wiring, const Program *program, Error *error) {
    for (size_t i = 0; i < program->tensor_count; i++) {
        const Onnx__TensorProto *tensor = program->tensors[i];
        APPEND(wiring->symbols, wiring->symbol_count,
               ((Symbol){.name = or_empty(tensor->name),
                         .input = NO_SOURCE,
                         .operation = NO_SOURCE,
                         .tensor = tensor,
                         .role = tensor_role(tensor)}));
    }
    if (!list_inputs(wiring, program, error))
        return false;
    for (int i = 0; i < wiring->input_count; i++)
        APPEND(wiring->symbols, wiring->symbol_count,
               ((Symbol){.name = wiring->inputs[i].name, .input = i, .operation = NO_SOURCE}));
    for (size_t i = 0; i < program->operation_count; i++)
        for (size_t k = 0; k < program->operations[i]->n_output; k++)
            if (program->operations[i]->output[k][0])
                APPEND(wiring->symbols, wiring->symbol_count,
                       ((Symbol){.name = program->operations[i]->output[k],
                                 .input = NO_SOURCE,
                                 .operation = (int)i}));
    if (wiring->symbol_count)
        qsort(wiring->symbols, wiring->symbol_count, sizeof(Symbol), compare_names);
    for (int i = 0; i < wiring->symbol_count; i++) {
        const Symbol *symbol = &wiring->symbols[i];
        if (!symbol->name[0])
            return FAIL(error, "an input or a tensor has no name");
        if (i > 0 && text_equal(symbol[-1].name, symbol->name))
            return FAIL(error, "two values are named '%.200s'", symbol->name);
        if (symbol->input != NO_SOURCE)
            wiring->inputs[symbol->input].symbol = i;
    }
    return true;
}

typedef enum { UNSEEN, OPEN, PLACED } Mark;

typedef struct {
    Mark mark;
    int caller; // the operation that waits for this one
    Reads reads;
    size_t next_read;
} Visit;

// Places an operation after all that it depends on, depth first but without recursion.
static bool place(Wiring *wiring, const Program *program, Visit *visits, int at, Error *error) {
    visits[at] = (Visit){OPEN, NO_SOURCE, operation_reads(program->operations[at], &wiring->pool)};
    while (at != NO_SOURCE) {
        Operation *operation = program->operations[at];
        if (visits[at].next_read == visits[at].reads.count) {
            wiring->operations[wiring->operation_count++] = operation;
            visits[at].mark = PLACED;
            at = visits[at].caller;
            continue;
        }
        const char *name = visits[at].reads.names[visits[at].next_read++];
        const Symbol *symbol = wiring_find(wiring, name);
        if (!symbol && name[0])
            return FAIL(error, "%s: its input '%.200s' is missing: nothing yields it",
                        operation_phrase(operation).text, name);
        if (!symbol || symbol->operation == NO_SOURCE || visits[symbol->operation].mark == PLACED)
            continue;
        if (visits[symbol->operation].mark == OPEN)
            return FAIL(error, "%s: there is a cycle through its input '%.200s'",
                        operation_phrase(operation).text, name);
        visits[symbol->operation] = (Visit){
            OPEN, at, operation_reads(program->operations[symbol->operation], &wiring->pool)};
        at = symbol->operation;
    }
    return true;
}

static bool order_operations(Wiring *wiring, const Program *program, Error *error) {
    Visit *visits = NEW(Visit, program->operation_count);
    wiring->operations = POOL_NEW(&wiring->pool, Operation *, program->operation_count);
    bool ok = true;
    for (size_t i = 0; ok && i < program->operation_count; i++)
        ok = visits[i].mark == PLACED || place(wiring, program, visits, (int)i, error);
    free(visits);
    return ok;
}

static Declaration *find_output(const Program *program, const char *name) {
    for (size_t i = 0; i < program->output_count; i++)
        if (text_equal(or_empty(program->outputs[i]->name), name))
            return program->outputs[i];
    return NULL;
}

static bool list_outputs(Wiring *wiring, const Program *program, const char *const *names,
                         Error *error) {
    for (size_t i = 0; names ? names[i] != NULL : i < program->output_count; i++) {
        Port output = {.declaration = names ? find_output(program, names[i]) : program->outputs[i],
                       .declared = {TYPE_COUNT}};
        const char *name = names ? names[i] : or_empty(output.declaration->name);
        Symbol *symbol = wiring_find(wiring, name);
        if (!symbol)
            return FAIL(error, "the output '%.200s' is missing: nothing yields it", name);
        if (output.declaration && output.declaration->type &&
            output.declaration->type->value_case != ONNX__TYPE_PROTO__VALUE__NOT_SET &&
            !declaration_read(output.declaration, &output.declared, error))
            return FAIL_IN(error, "the output '%.200s'", name);
        symbol->needed = true;
        output.name = symbol->name;
        output.symbol = (int)(symbol - wiring->symbols);
        APPEND(wiring->outputs, wiring->output_count, output);
    }
    return wiring->output_count || FAIL(error, "the graph has no output");
}

static bool is_needed(const Wiring *wiring, const Operation *operation) {
    for (size_t k = 0; k < operation->n_output; k++)
        if (operation->output[k][0] && wiring_find(wiring, operation->output[k])->needed)
            return true;
    return false;
}

static void keep_needed(Wiring *wiring) {
    int first = wiring->operation_count;
    for (int i = wiring->operation_count - 1; i >= 0; i--) {
        Operation *operation = wiring->operations[i];
        if (!is_needed(wiring, operation))
            continue;
        wiring->operations[--first] = operation;
        Reads reads = operation_reads(operation, &wiring->pool);
        for (size_t k = 0; k < reads.count; k++) {
            Symbol *symbol = wiring_find(wiring, reads.names[k]);
            if (symbol)
                symbol->needed = true;
        }
    }
    wiring->operations += first;
    wiring->operation_count -= first;
}

bool wiring_create(Wiring *wiring, const Program *program, const char *const *outputs,
                   Error *error) {
    *wiring = (Wiring){.opset = program->opset, .extensions = program->extensions};
    if (!list_symbols(wiring, program, error) || !order_operations(wiring, program, error) ||
        !list_outputs(wiring, program, outputs, error))
        return false;
    keep_needed(wiring);
    return true;
}

bool wiring_check_input(const Port *input, Value value, Error *error) {
    Shape declared = input->declared.shape;
    bool fits = declared.rank == ANY_RANK || declared.rank == value.shape.rank;
    Phrase expected = phrase_format("%s", type_names[input->declared.type]);
    for (int axis = 0; axis < declared.rank; axis++) {
        bool is_free = declared.dims[axis] == FREE_SIZE;
        fits = fits && (is_free || declared.dims[axis] == value.shape.dims[axis]);
        phrase_append(&expected, "%s%s", axis ? ", " : " [",
                      is_free ? "any" : phrase_format("%d", declared.dims[axis]).text);
    }
    phrase_append(&expected, "%s", declared.rank > 0 ? "]" : declared.rank ? "" : " []");
    return (fits && value.type == input->declared.type) ||
           FAIL(error, "the input '%.200s' must be %s, not %s", input->name, expected.text,
                value_phrase(value).text);
}

void wiring_free(Wiring *wiring) {
    free(wiring->symbols);
    free(wiring->outputs);
    pool_free(&wiring->pool);
    *wiring = (Wiring){0};
}
