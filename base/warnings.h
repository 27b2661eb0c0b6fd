// Messages about things that did not stop the work, but that the user should know.
#pragma once

#include "base/error.h"

// A zeroed one is empty.
typedef struct {
    char **items;
    int count;
} Warnings;

PRINTF_LIKE(2) void warnings_add(Warnings *warnings, const char *format, ...);

void warnings_free(Warnings *warnings);
