// Building and comparing strings.
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

// A new string; release with free().
PRINTF_LIKE(1) __attribute__((returns_nonnull)) char *text_format(const char *format, ...);

// Like text_format, with the arguments as a list.
__attribute__((format(printf, 1, 0), returns_nonnull)) char *text_vformat(const char *format,
                                                                          va_list arguments);

// A new string with the separator between the items; release with free().
char *text_join(const char *const *items, int count, const char *separator);

// A copy in which each byte that is not UTF-8 is spelled like \xb2; release with free().
char *text_escape(const char *text);

// A phrase for a message, held by value so that it needs no release. Too long a phrase is cut.
typedef struct {
    char text[512];
} Phrase;

PRINTF_LIKE(1) Phrase phrase_format(const char *format, ...);
PRINTF_LIKE(2) void phrase_append(Phrase *phrase, const char *format, ...);

// Appends an item to a list that is separated by commas.
void phrase_list(Phrase *phrase, const char *item);

// The words of a NULL-terminated list, separated by commas.
Phrase phrase_of_words(const char *const *words);

// The position of a word in a NULL-terminated list, or -1.
int text_find(const char *const *words, const char *word);

bool text_equal(const char *a, const char *b);

// True if the whole text is one decimal number, which may be infinite or NaN.
bool text_to_number(const char *text, double *number);

// The shortest decimal form that reads back as the same number.
Phrase text_of_number(double number);

// Stores the code point of a text's first character, and returns its length in bytes. Returns 0 if
// the text does not start with valid UTF-8.
size_t text_decode(const char *text, unsigned *code);

bool text_is_utf8(const char *text);

// Returns the length in bytes of a text's first character, and says whether it is safe to print.
// Control characters, bidirectional controls and noncharacters are not. Nor is a byte that is not
// valid UTF-8, which counts as a character of its own.
size_t text_next_character(const char *text, bool *is_printable);

// The columns that a text takes on screen: 2 for a wide character, and 0 for a combining one.
int text_width(const char *text);

// The number of single-character edits between two words, ignoring case.
int text_distance(const char *a, const char *b);
