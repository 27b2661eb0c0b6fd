// What the writers of C and Python share: source text that grows in memory, and string literals.
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "search/data/reader/options.h"

#include <stdio.h>

enum { LISTING_COLUMNS = 100 };

// Text in memory, which is written through `file`. The file points at `bytes`, so a Listing must
// not be moved while it is open.
typedef struct {
    FILE *file;
    Bytes bytes;
} Listing;

void listing_open(Listing *listing);

// Closes the file, after which `bytes` holds the text. Release the bytes also after a failure.
bool listing_close(Listing *listing, Error *error);

// True for the characters of identifiers.
bool listing_is_in_word(char c);

// The text with its ASCII letters in upper case, for the name of a constant.
Phrase listing_capitals(const char *text);

typedef enum { LANGUAGE_C, LANGUAGE_PYTHON } Language;

// Writes users' text as a list of string literals, one on each indented line. The literals are pure
// ASCII, and are escaped so that no text can end one early.
void listing_write_strings(FILE *file, Language language, Names texts);
