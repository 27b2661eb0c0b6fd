// Parses the numbers in text files.
#pragma once

#include "base/error.h"

typedef enum { VALUE_NUMBER, VALUE_MISSING, VALUE_WORD } ValueKind;

// `mark` is the decimal mark. A number comes out as strtod and a cast would give it, so it may be
// infinite. A missing value is NaN.
ValueKind value_parse(const char *text, char mark, float *value);

// Parses a number with a double's precision. Returns false unless the text is a finite number.
bool value_parse_double(const char *text, char mark, double *value);

// Fails for a word, and for what float32 cannot hold.
bool value_read(const char *text, char mark, float *value, Error *error);

// Calls value_read on the fields at `columns`, and returns how many it read, which is less than
// `count` on failure. It looks at up to LINE_SLACK bytes from a field's start, as rows_next allows.
int values_read(char *const *fields, const int *columns, int count, char mark, float *values,
                Error *error);
