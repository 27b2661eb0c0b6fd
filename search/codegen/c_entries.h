// The public functions of the C export, and their declarations.
#pragma once

#include "search/codegen/listing.h"
#include "search/data/reader/preprocessing.h"

// What the self-test reads: members of the struct of constants.
typedef struct {
    const char *mean, *factor;
    const char *deviation; // of the targets, or NULL
} SelfTest;

void c_entries_declare(FILE *file, const Preprocessing *preprocessing);

// They call model_run, which must come before them.
void c_entries_define(FILE *file, const Preprocessing *preprocessing, SelfTest test);
