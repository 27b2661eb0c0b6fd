// All that `nas help` prints. It comes from the tables that drive the parsers: `commands`,
// `options` and `schema`.
#pragma once

#include "cli/commands/command.h"
#include "cli/config/schema.h"

#include <stdio.h>

#define HELP_PURPOSE "finds and trains a neural network for labelled signals or images"
#define HELP_STATUSES                                                       \
    "Exit status: 0 done, 1 the run failed, 2 bad usage, config or data,\n" \
    "128+N stopped by signal N after saving a checkpoint.\n"

typedef struct {
    const char *name, *summary;
    void (*print)(void);
} Topic;

extern const Topic topics[]; // ends in an empty one

void help_overview(FILE *stream);
void help_command(const Command *command);

// Describes a key's default, as in "0.25", "as seed" or "(not set)".
Phrase help_default(const Key *key);

// These topics have files of their own.
void help_reference(void);
void help_json_schema(void);
void help_man_page(void);
void help_completion(void);
