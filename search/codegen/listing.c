#include "search/codegen/listing.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>

void listing_open(Listing *listing) {
    *listing = (Listing){0};
    listing->file = open_memstream(&listing->bytes.data, &listing->bytes.size);
    if (!listing->file)
        memory_exhausted();
}

bool listing_close(Listing *listing, Error *error) {
    bool is_whole = !ferror(listing->file);
    return (fclose(listing->file) == 0 && is_whole) ||
           FAIL(error, "not enough memory for the source code");
}

// Writes the character that begins at `text` as \u or \U, and returns what follows it.
static const unsigned char *write_code_point(FILE *file, const unsigned char *text) {
    unsigned code;
    size_t length = text_decode((const char *)text, &code);
    fprintf(file, code > 0xFFFF ? "\\U%08x" : "\\u%04x", code);
    return text + length;
}

// In C, a question mark is escaped because it could begin a trigraph. In Python, a byte that is not
// UTF-8 becomes a lone surrogate, which is how Python itself represents such a byte in a file name.
static void write_string(FILE *file, Language language, const char *text) {
    bool is_utf8 = text_is_utf8(text);
    fputc('"', file);
    for (const unsigned char *c = (const unsigned char *)text; *c;)
        if (*c == '"' || *c == '\\' || (*c == '?' && language == LANGUAGE_C))
            fprintf(file, "\\%c", *c++);
        else if (*c >= ' ' && *c <= '~')
            fputc(*c++, file);
        else if (language == LANGUAGE_C)
            fprintf(file, "\\%03o", *c++);
        else if (is_utf8 || *c < 0x80)
            c = write_code_point(file, c);
        else
            fprintf(file, "\\udc%02x", *c++);
    fputc('"', file);
}

void listing_write_strings(FILE *file, Language language, Names texts) {
    for (int i = 0; i < texts.count; i++) {
        fputs("    ", file);
        write_string(file, language, texts.items[i]);
        fputs(language == LANGUAGE_C ? ", \\\n" : ",\n", file);
    }
}

Phrase listing_capitals(const char *text) {
    Phrase capitals = phrase_format("%s", text);
    for (char *c = capitals.text; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return capitals;
}

bool listing_is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}
