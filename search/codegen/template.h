// A template is the library of functions or classes from which an export copies those that it uses.
// It consists of the files in firmware/layers/ for C, or of one in templates/ for PyTorch, which
// are built into the program. Then comes a definition for each activation.
//
// A template is split into definitions by its layout alone. After the file's heading, each one
// begins in the first column after a blank line, and it may use only the definitions above it.
#pragma once

#include "base/text.h"
#include "nn/activation.h"
#include "search/codegen/listing.h"

// Writes the definitions that `code` uses, directly or through others, each with the blank lines
// that follow it.
void template_write_needed(FILE *file, Language language, const char *code);

// What the definitions in C need before them.
const char *template_c_prelude(void);

// The expression that makes an activation's layer in PyTorch.
Phrase template_torch_activation(Activation activation);
