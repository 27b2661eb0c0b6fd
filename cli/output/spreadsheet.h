// Users' text in CSV.
#pragma once

#include <stdio.h>

// Writes one CSV field, quoted if needed. `prefix` is trusted text, and may be empty.
void spreadsheet_write(FILE *file, const char *prefix, const char *text);
