#include "base/matrix.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static size_t count_digits(int number) {
    size_t digits = 1;
    while (number /= 10)
        digits++;
    return digits;
}

cJSON *matrix_to_json(const int *counts, size_t rows, size_t columns) {
    size_t size = sizeof "[]" + rows * strlen("[],");
    for (size_t i = 0; i < rows * columns; i++)
        size += count_digits(counts[i]) + strlen(",");
    char *text = NEW(char, size), *end = stpcpy(text, "[");
    for (size_t row = 0; row < rows; row++) {
        end = stpcpy(end, row ? ",[" : "[");
        for (size_t column = 0; column < columns; column++)
            end += sprintf(end, column ? ",%d" : "%d", *counts++);
        end = stpcpy(end, "]");
    }
    *end = ']';
    cJSON *matrix = cJSON_CreateRaw(text);
    free(text);
    return matrix;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, SPACES);
}

// Returns what follows a list of `depth` dimensions of counts, or NULL if the text starts
// otherwise.
static const char *skip_counts(const char *text, int depth) {
    if (depth == 0)
        return isdigit((unsigned char)*text) ? text + strspn(text, "0123456789") : NULL;
    if (*text != '[')
        return NULL;
    do {
        text = skip_counts(skip_spaces(text + 1), depth - 1);
        if (!text)
            return NULL;
        text = skip_spaces(text);
    } while (*text == ',');
    return *text == ']' ? text + 1 : NULL;
}

// Rewrites a matrix in place as a string without spaces, which the parser takes for one item. Its
// quotes take the place of the outer brackets.
static void quote_matrix(char *matrix, size_t length) {
    char *end = matrix;
    for (size_t i = 0; i < length; i++)
        if (!isspace((unsigned char)matrix[i]))
            *end++ = matrix[i];
    matrix[0] = end[-1] = '"';
    memset(end, ' ', matrix + length - end);
}

static void quote_matrices(char *text, const char *key) {
    Phrase label = phrase_format("\"%s\":", key);
    while ((text = strstr(text, label.text))) {
        text += strlen(label.text);
        text += strspn(text, SPACES);
        const char *end = skip_counts(text, 2);
        if (end)
            quote_matrix(text, end - text);
    }
}

// Turns the strings that quote_matrices made into raw items, with their brackets.
static void unquote_matrices(cJSON *json, const char *key) {
    for (cJSON *item = json->child; item; item = item->next) {
        unquote_matrices(item, key);
        if (!item->string || !text_equal(item->string, key) || json_text(item)[0] != '[')
            continue;
        char *rows = item->valuestring;
        item->valuestring = NEW(char, strlen(rows) + sizeof "[]");
        sprintf(item->valuestring, "[%s]", rows);
        item->type = cJSON_Raw;
        free(rows);
    }
}

cJSON *matrix_load_json(const char *path, const char *key, Error *error) {
    Bytes bytes;
    if (!file_read_stored(path, &bytes, error))
        return NULL;
    quote_matrices(bytes.data, key);
    cJSON *json = cJSON_ParseWithOpts(bytes.data, NULL, true);
    free(bytes.data);
    if (json)
        unquote_matrices(json, key);
    else
        error_set(error, "%s is damaged: it is not valid JSON", path);
    return json;
}

MatrixCursor matrix_begin(const cJSON *matrix) {
    return (MatrixCursor){.row = -1, .rest = cJSON_IsRaw(matrix) ? matrix->valuestring + 1 : ""};
}

bool matrix_next(MatrixCursor *cursor) {
    for (; !isdigit((unsigned char)*cursor->rest); cursor->rest++) {
        if (!*cursor->rest)
            return false;
        if (*cursor->rest == '[') {
            cursor->row++;
            cursor->column = -1;
        }
    }
    char *end;
    long count = strtol(cursor->rest, &end, 10);
    cursor->count = (int)MIN(count, INT_MAX);
    cursor->column++;
    cursor->rest = end;
    return true;
}
