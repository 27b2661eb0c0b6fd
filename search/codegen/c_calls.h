// Writes a Routine's statements as C.
#pragma once

#include "search/codegen/listing.h"
#include "search/firmware/routine.h"

// The statements use the variables `input`, `output` and `work`, and read the constants through
// `k`, in which each has one of the `members`.
void c_calls_write(FILE *file, const Routine *routine, char *const *members);

const char *c_calls_type(Element element);
