#include "base/warnings.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>

void warnings_add(Warnings *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    APPEND(warnings->items, warnings->count, text);
}

void warnings_free(Warnings *warnings) {
    for (int i = 0; i < warnings->count; i++)
        free(warnings->items[i]);
    free(warnings->items);
    *warnings = (Warnings){0};
}
