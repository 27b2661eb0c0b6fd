// The public functions of the C export, and their declarations.
#pragma once

#include "search/codegen/listing.h"
#include "search/data/reader/preprocessing.h"

// What the self-test reads: members of the struct of constants.
typedef struct {
    const char *mean, *factor;
    const char *deviation; // of the targets, or NULL
} SelfTest;

// True if they include model_push, as they do for a signal.
bool c_entries_has_stream(const Preprocessing *preprocessing);

void c_entries_declare(FILE *file, const Preprocessing *preprocessing);

// They call model_run, which must come before them.
void c_entries_define(FILE *file, const Preprocessing *preprocessing, SelfTest test);
