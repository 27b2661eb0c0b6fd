// The distinct labels of a source, or its groups.
#pragma once

#include "base/text.h"
#include "search/data/io/limits.h"

#define NAME_THE_ENCODING "name the file's encoding in data.encoding, as in windows-1252 or utf-16"

enum { MANY_CLASSES = 20 }; // with more, the label column may really hold measurements

// A zeroed Labels is empty.
typedef struct {
    char **names; // by id, in the order in which they first came
    int count;
    int *slots; // a hash table of ids plus 1, at most half full
    size_t slot_count;
    struct Spelling *spellings; // a cache of recent texts, since most rows repeat one
} Labels;

// Gives a name's id, and adds the name if it is new.
int labels_intern(Labels *labels, const char *name);

// Like labels_intern, but checks the name and the limit on the number of classes.
bool labels_add_name(Labels *labels, const char *name, int *id, Error *error);

// Like labels_add_name, but normalises numbers, so that 1, 1.0 and 1e+00 are one label.
bool labels_add(Labels *labels, const char *text, int *id, Error *error);

// Returns the canonical spelling of a whole number, and any other text unchanged.
Phrase labels_spell(const char *text);

// True for "", "?" and NaN. Words such as "none" and "null" are not missing: they are often
// classes.
bool label_is_missing(const char *text);

// Replaces the decimal comma of a number with a point, in place. Returns the text.
const char *label_with_point(char *text, char mark);

// A name's id, or -1.
int labels_find(const Labels *labels, const char *name);

// The first name that is not among the known, or NULL.
const char *labels_first_unknown(const Labels *labels, const Labels *known);

// The ids in class order: numbers by value, then words by code point. Release with free().
int *labels_order(const Labels *labels);

void labels_free(Labels *labels);
