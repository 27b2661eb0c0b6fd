#include "base/text.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <ctype.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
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
    *code = (unsigned char)*text;
    if (*code < 0x80)
        return 1;
    wchar_t wide = 0;
    char *in = (char *)text, *out = (char *)&wide;
    size_t left = strnlen(text, 4), room = sizeof wide;
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8"); // unlike mbrtowc, it needs no locale
    iconv(decoder, &in, &left, &out, &room);
    iconv_close(decoder);
    *code = (unsigned)wide;
    return *code <= 0x10ffff ? (size_t)(in - text) : 0;
}

bool text_is_utf8(const char *text) {
    unsigned code;
    for (size_t size; *text && (size = text_decode(text, &code));)
        text += size;
    return !*text;
}

size_t text_next_character(const char *text, bool *is_printable) {
    static const unsigned barred[][2] = {
        {0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff}};
    unsigned code;
    size_t size = text_decode(text, &code);
    *is_printable = size > 0;
    for (int i = 0; i < COUNT_OF(barred); i++)
        *is_printable &= code < barred[i][0] || code > barred[i][1];
    return MAX(size, 1);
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
