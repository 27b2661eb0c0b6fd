// Matches the columns, arrays or files of one source with those of the training data, by name.
#pragma once

#include "search/data/reader/reader.h"

enum { MAX_NAMES = 10000 }; // the columns of a wider table go by their places

// Adds a name in a form that is UTF-8 and unique: the second "x" becomes "x (2)". So a name's id is
// its place.
void matching_add(Labels *names, const char *name);

// Finds a name exactly, or else in any case, or else as a pattern such as *_x. Returns its id, or
// -1.
int matching_find(const Labels *names, const char *wanted);

// Remembers the names of a log's channels, or of a case's values, for later files and for the
// model.
void matching_learn_channels(Reader *reader, const char *const *names, int count);
void matching_learn_columns(Reader *reader, const char *const *names, int count);

// Finds the place among `names` of each value that the training cases had, and gives their number
// in `count`, which comes in as the number of values that the file seems to have. It returns NULL
// if the values are to be read in their own order, and warns if that is because a name is missing.
// Release the places with free().
int *matching_place_columns(Reader *reader, const Labels *names, int *count);

// Finds the place among `names` of each channel that is wanted. If none is known yet, it takes and
// learns all of them. Returns the places, or NULL; release them with free().
int *matching_place_channels(Reader *reader, const Labels *names, int *count, Error *error);

// Adds the names of the channels to the account.
void matching_describe(Reader *reader, const char *const *names, int count);
