// The config's keys, in one table that drives parsing, defaults, ranges, --set, help, and the copy
// in the run folder.
#pragma once

#include "cli/config/key.h"

extern const Key schema[];
extern const int schema_count;

// NULL if there is none.
const Key *schema_find(const char *path);

// True if some key lies below the path; "" is the root.
bool schema_is_section(const char *path);

// Says that a name is not in a section, what is, and the nearest key.
void schema_explain_unknown(const char *section, const char *name, Error *error);
