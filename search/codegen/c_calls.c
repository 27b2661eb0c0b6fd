#include "search/codegen/c_calls.h"

#include <stdlib.h>

typedef struct {
    FILE *file;
    const Routine *routine;
    char *const *members;
    int *numbers; // by variable: the N of the pointer xN, once that is declared
    int declared;
} Caller;

const char *c_calls_type(Element element) {
    return (const char *[]){"float", "int32_t", "int16_t", "int8_t"}[element];
}

static Phrase spell_address(const Caller *caller, Address address) {
    const Routine *routine = caller->routine;
    if (address.kind == AT_NULL || address.kind == AT_INPUT)
        return phrase_format(address.kind == AT_INPUT ? "input" : "NULL");
    const Variable *variable =
        address.kind == AT_VARIABLE ? &routine->variables[address.index] : NULL;
    Phrase text = !variable              ? phrase_format("k->%s", caller->members[address.index])
                  : variable->is_scratch ? phrase_format("work + %zu", variable->offset)
                  : variable->home == routine->output
                      ? phrase_format("output")
                      : phrase_format("x%d", caller->numbers[variable->home]);
    if (address.offset)
        phrase_append(&text, " + %zu", address.offset);
    return text;
}

// A new tensor begins a paragraph, in which later calls may overwrite it.
static void declare(Caller *caller, int index) {
    const Variable *variable = &caller->routine->variables[index];
    if (variable->home != index || index == caller->routine->output || caller->numbers[index])
        return;
    caller->numbers[index] = ++caller->declared;
    fprintf(caller->file, "\n    %s *x%d = ", c_calls_type(variable->element), caller->declared);
    fprintf(caller->file,
            variable->element == ELEMENT_FLOAT ? "work + %zu" : "(int8_t *)(work + %zu)",
            variable->offset);
    fprintf(caller->file, "; // %s\n", shape_phrase(variable->shape).text);
}

static Phrase spell_argument(const Caller *caller, const Statement *statement, int index) {
    int number = index - statement->address_count;
    if (number < 0)
        return spell_address(caller, statement->addresses[index]);
    return statement->procedure == PROCEDURE_ACTIVATE && number == 1
               ? phrase_format("model_%s", activation_names[statement->numbers[number]])
               : phrase_format("%d", statement->numbers[number]);
}

// A long call is broken between its arguments.
static void write_call(const Caller *caller, const Statement *statement) {
    int indent = fprintf(caller->file, "    model_%s(", procedure_names[statement->procedure]);
    int column = indent + fprintf(caller->file, "%s", spell_argument(caller, statement, 0).text);
    for (int i = 1; i < statement->address_count + statement->number_count; i++) {
        Phrase argument = spell_argument(caller, statement, i);
        if (column + (int)strlen(argument.text) + 4 > LISTING_COLUMNS)
            column = fprintf(caller->file, ",\n%*s%s", indent, "", argument.text) - 2;
        else
            column += fprintf(caller->file, ", %s", argument.text);
    }
    fputs(");\n", caller->file);
}

void c_calls_write(FILE *file, const Routine *routine, char *const *members) {
    Caller caller = {file, routine, members, NEW(int, routine->variable_count)};
    for (int i = 0; i < routine->statement_count; i++) {
        declare(&caller, routine->statements[i].addresses[0].index);
        write_call(&caller, &routine->statements[i]);
    }
    free(caller.numbers);
}
