#include "search/firmware/routine.h"

#include "base/numbers.h"

#include <stdlib.h>

const char *const procedure_names[] = {
#define X(ID, name) #name,
    PROCEDURES(X)
#undef X
        NULL};

// The export orders the constants from the widest to the narrowest, so only the last is padded.
size_t routine_flash(const Routine *routine) {
    size_t bytes = sizeof(float) * routine->output_size;
    for (int i = 0; i < routine->constant_count; i++)
        bytes +=
            element_size(routine->constants[i].element) * shape_count(routine->constants[i].shape);
    return round_up(bytes, sizeof(float));
}

size_t routine_ram(const Routine *routine) {
    return sizeof(float) * (routine->input_size + routine->output_size + routine->workspace);
}

void routine_free(Routine *routine) {
    free(routine->statements);
    free(routine->variables);
    free(routine->constants);
    pool_free(&routine->pool);
}
