// Conveniences on cJSON.
#pragma once

#include "base/error.h"

#include <cJSON.h>

// NULL if the object is NULL or lacks the key.
cJSON *json_get(const cJSON *object, const char *key);

// In constant time. NULL if the array is NULL or empty.
cJSON *json_last(const cJSON *array);

// "" if the item is not a string.
const char *json_text(const cJSON *item);

// NaN if the object has no number under that key.
double json_number(const cJSON *object, const char *key);

// Reads a number, or a string that spells one, if it is whole and within the bounds.
bool json_to_int(const cJSON *item, int lowest, int highest, int *value);

// A number with the digits that a float holds, and no more.
cJSON *json_of_float(float value);

// Replaces the file atomically.
bool json_save(const char *path, const cJSON *json, Error *error);
