#include "search/firmware/placement.h"

#include "base/numbers.h"
#include "nn/arena.h"

#include <stdlib.h>

static size_t bytes_of(const Variable *variable) {
    return element_size(variable->element) * shape_count(variable->shape);
}

// Lets a statement's output overwrite an input of its size that no later statement reads.
static void choose_home(Routine *routine, int index, const int *last_uses) {
    const Statement *statement = &routine->statements[index];
    Variable *output = &routine->variables[statement->addresses[0].index];
    for (int i = statement->address_count - 1; statement->runs_in_place && i > 0; i--) {
        Address input = statement->addresses[i];
        if (input.kind == AT_VARIABLE && last_uses[input.index] == index &&
            !routine->variables[input.index].is_scratch &&
            bytes_of(&routine->variables[input.index]) == bytes_of(output))
            output->home = routine->variables[input.index].home;
    }
}

static int compare_sizes(const void *left, const void *right) {
    const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : (a > b) - (a < b);
}

static bool collide(const Buffer *a, const Buffer *b) {
    return a->first <= b->last && b->first <= a->last && a->offset < b->offset + b->count &&
           b->offset < a->offset + a->count;
}

// Places the largest buffers first, each at the lowest free offset, so that small ones fill the
// holes. This is slower than arena_place and keeps no alignment, but on a small device every byte
// counts.
static size_t pack(Buffer *buffers, int count) {
    Buffer **by_size = NEW(Buffer *, count);
    for (int i = 0; i < count; i++)
        by_size[i] = &buffers[i];
    qsort(by_size, count, sizeof(Buffer *), compare_sizes);
    size_t total = 0;
    for (int i = 0; i < count && by_size[i]->count; i++) {
        Buffer *buffer = by_size[i];
        for (int other = 0; other < i; other++)
            if (collide(buffer, by_size[other])) {
                buffer->offset = by_size[other]->offset + by_size[other]->count;
                other = -1; // and start again
            }
        total = MAX(total, buffer->offset + buffer->count);
    }
    free(by_size);
    return total;
}

void placement_choose(Routine *routine, int result) {
    Variable *variables = routine->variables;
    int *last_uses = NEW(int, routine->variable_count);
    for (int index = 0; index < routine->statement_count; index++)
        for (int i = 0; i < routine->statements[index].address_count; i++)
            if (routine->statements[index].addresses[i].kind == AT_VARIABLE)
                last_uses[routine->statements[index].addresses[i].index] = index;

    Buffer *buffers = NEW(Buffer, routine->variable_count);
    for (int index = 0; index < routine->statement_count; index++) {
        const Statement *statement = &routine->statements[index];
        choose_home(routine, index, last_uses);
        for (int i = 0; i < statement->address_count; i++)
            if (statement->addresses[i].kind == AT_VARIABLE) {
                const Variable *variable = &variables[statement->addresses[i].index];
                buffer_use(&buffers[variable->home], (bytes_of(variable) + 3) / 4, index);
            }
    }
    routine->output = variables[result].home;
    buffers[routine->output].count = 0;
    routine->workspace = pack(buffers, routine->variable_count);
    for (int i = 0; i < routine->variable_count; i++)
        variables[i].offset = buffers[variables[i].home].offset;
    free(buffers);
    free(last_uses);
}
