// Writing HTML and SVG in which users' text stays text.
#pragma once

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>

// Escapes text for an element or a quoted attribute, and cuts it to `most` characters. Release the
// result with free().
char *markup_escape(const char *text, int most);

typedef struct {
    FILE *out;
    Pool pool;
} Page;

// Whatever comes from a file must pass through page_text or page_label first.
PRINTF_LIKE(2) void page_print(Page *page, const char *format, ...);

// These two escape text, and page_label also shortens it. The page owns the result.
const char *page_text(Page *page, const char *text);
const char *page_label(Page *page, const char *text, int most);
