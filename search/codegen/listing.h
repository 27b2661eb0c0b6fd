// What the writers of C and Python share: a growing text, and literals.
#pragma once

#include "base/file.h"
#include "search/data/reader/options.h"

#include <stdio.h>

enum { LISTING_COLUMNS = 100 };

// Text in memory, written through `file`. It must not be moved.
typedef struct {
    FILE *file;
    Bytes bytes;
} Listing;

void listing_open(Listing *listing);

// Closes the file. Release the bytes also after a failure.
bool listing_close(Listing *listing, Error *error);

// True for the characters of identifiers.
bool listing_is_in_word(char c);

typedef enum { LANGUAGE_C, LANGUAGE_PYTHON } Language;

// Users' text, as a list of string literals in ASCII, one on each indented line.
void listing_write_strings(FILE *file, Language language, Names texts);
