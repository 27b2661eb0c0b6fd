// The config's keys, in one table that drives parsing, defaults, ranges, --set, help, and the copy
// in the run folder.
#pragma once

#include "cli/config/key.h"

extern const Key schema[];
extern const int schema_count;

// Returns the key with that path, or NULL.
const Key *schema_find(const char *path);

// True if some key lies below the path; "" is the root.
bool schema_is_section(const char *path);

// Sets the error for an unknown key, with the nearest key and those that the section allows.
void schema_explain_unknown(const char *section, const char *name, Error *error);
