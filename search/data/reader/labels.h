// The distinct labels of a source, or its groups.
#pragma once

#include "base/text.h"
#include "search/data/io/limits.h"

enum { MANY_CLASSES = 20 }; // more may be a column of values, taken for the labels

// A zeroed Labels is empty.
typedef struct {
    char **names; // by id, in the order in which they first came
    int count;
    int *slots; // a hash table of ids plus 1, at most half full
    size_t slot_count;
    struct Spelling *spellings; // recent texts by their hash, since most rows repeat one
} Labels;

// Gives a name's id, and adds the name if it is new.
int labels_intern(Labels *labels, const char *name);

// Likewise, within the limits for labels.
bool labels_add_name(Labels *labels, const char *name, int *id, Error *error);

// Likewise, for text that may spell a number: 1, 1.0 and 1e+00 are one label.
bool labels_add(Labels *labels, const char *text, int *id, Error *error);

// The one spelling of a whole number; any other text as it is.
Phrase labels_spell(const char *text);

// Empty, ? or NaN. Words such as "none" and "null" are often classes.
bool label_is_missing(const char *text);

// Gives a number that has a decimal comma a point instead, in place. Returns the text.
const char *label_with_point(char *text, char mark);

// A name's id, or -1.
int labels_find(const Labels *labels, const char *name);

// The first name that is not among the known, or NULL.
const char *labels_first_unknown(const Labels *labels, const Labels *known);

// The ids in class order: numbers by value, then words by code point. Release with free().
int *labels_order(const Labels *labels);

void labels_free(Labels *labels);
