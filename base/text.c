#include "base/text.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

char *text_vformat(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *text_join(const char *const *items, int count, const char *separator) {
    size_t size = 1;
    for (int i = 0; i < count; i++)
        size += strlen(separator) + strlen(items[i]);
    char *text = NEW(char, size), *end = text;
    for (int i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), items[i]);
    return text;
}

char *text_escape(const char *text) {
    char *escaped = NEW(char, strlen("\\xff") * strlen(text) + 1), *end = escaped;
    for (size_t size; *text; text += MAX(size, 1)) {
        unsigned code;
        size = text_decode(text, &code);
        end = size ? mempcpy(end, text, size) : end + sprintf(end, "\\x%02x", (unsigned char)*text);
    }
    return escaped;
}

Phrase phrase_format(const char *format, ...) {
    Phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

void phrase_append(Phrase *phrase, const char *format, ...) {
    size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}

void phrase_list(Phrase *phrase, const char *item) {
    phrase_append(phrase, "%s%s", phrase->text[0] ? ", " : "", item);
}

Phrase phrase_of_words(const char *const *words) {
    Phrase phrase = {0};
    for (; *words; words++)
        phrase_list(&phrase, *words);
    return phrase;
}

int text_find(const char *const *words, const char *word) {
    for (int i = 0; words[i]; i++)
        if (text_equal(words[i], word))
            return i;
    return -1;
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_to_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && *end == '\0' && !strpbrk(text, "xX");
}

Phrase text_of_number(double number) {
    Phrase phrase;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(phrase.text, sizeof phrase.text, "%.*g", digits, number);
        if (strtod(phrase.text, NULL) == number)
            break;
    }
    return phrase;
}

size_t text_decode(const char *text, unsigned *code) {
    int size = u8_mbtoucr(code, (const uint8_t *)text, strnlen(text, 3) + 1);
    return MAX(size, 0);
}

bool text_is_utf8(const char *text) {
    return u8_check((const uint8_t *)text, strlen(text)) == NULL;
}

// uc_is_print would also refuse every character that is newer than the library's tables.
size_t text_next_character(const char *text, bool *is_printable) {
    unsigned code;
    size_t size = text_decode(text, &code);
    *is_printable = size > 0 && !uc_is_cntrl(code) && !uc_is_property_bidi_control(code) &&
                    !uc_is_property_not_a_character(code);
    return MAX(size, 1);
}

int text_width(const char *text) {
    return u8_strwidth((const uint8_t *)text, "UTF-8");
}

int text_distance(const char *a, const char *b) {
    int length = (int)strlen(b);
    int *row = NEW(int, length + 1); // distances from the prefix of `a` read so far
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            bool differ = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            int replaced = diagonal + differ;
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    int distance = row[length];
    free(row);
    return distance;
}
