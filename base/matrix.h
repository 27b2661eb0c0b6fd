// A matrix of counts in JSON, held as one item of raw text. As a tree, each of its numbers would
// take 80 bytes instead of 2.
#pragma once

#include "base/json.h"

#include <stddef.h>

// The counts are [rows][columns]. The item prints as an array of rows.
cJSON *matrix_to_json(const int *counts, size_t rows, size_t columns);

// Loads a JSON file, in which each matrix under that key stays one item. NULL on failure.
cJSON *matrix_load_json(const char *path, const char *key, Error *error);

// A place in a matrix.
typedef struct {
    int row, column, count;
    const char *rest; // the text that is still to be read
} MatrixCursor;

// The place before the first count. An item that is not such a matrix has no counts.
MatrixCursor matrix_begin(const cJSON *matrix);

// Moves to the next count, row by row. Returns false after the last.
bool matrix_next(MatrixCursor *cursor);
