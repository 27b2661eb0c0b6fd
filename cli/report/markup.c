#include "cli/report/markup.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

char *markup_escape(const char *text, int most) {
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    char *escaped = NEW(char, sizeof "&quot;" * (strlen(text) + 1)), *end = escaped;
    for (int count = 1; *text; count++) {
        bool is_printable;
        size_t size = text_next_character(text, &is_printable);
        if (count == most && text[size]) {
            stpcpy(end, "…");
            break;
        }
        const char *found = strchr(special, *text);
        end = found          ? stpcpy(end, entities[found - special])
              : is_printable ? mempcpy(end, text, size)
                             : stpcpy(end, "?");
        text += size;
    }
    return escaped;
}

void page_print(Page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vfprintf(page->out, format, arguments) < 0) // the page is built in memory
        memory_exhausted();
    va_end(arguments);
}

const char *page_text(Page *page, const char *text) {
    return page_label(page, text, INT_MAX);
}

const char *page_label(Page *page, const char *text, int most) {
    return pool_adopt(&page->pool, markup_escape(text, most));
}
