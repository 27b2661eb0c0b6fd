#include "base/json.h"

#include "base/file.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cJSON *json_get(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

// cJSON links an array's first item back to its last.
cJSON *json_last(const cJSON *array) {
    return array && array->child ? array->child->prev : NULL;
}

const char *json_text(const cJSON *item) {
    return item && cJSON_IsString(item) ? item->valuestring : "";
}

double json_number(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(json_get(object, key));
}

bool json_to_int(const cJSON *item, int lowest, int highest, int *value) {
    double number = cJSON_GetNumberValue(item);
    if (!cJSON_IsNumber(item) && !text_to_number(json_text(item), &number))
        return false;
    if (!(number >= lowest && number <= highest) || number != floor(number))
        return false;
    *value = (int)number;
    return true;
}

cJSON *json_of_float(float value) {
    char text[32];
    for (int digits = 6; digits <= 9; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((float)strtod(text, NULL) == value)
            break;
    }
    return cJSON_CreateNumber(strtod(text, NULL));
}

bool json_save(const char *path, const cJSON *json, Error *error) {
    enum { FIRST_BUFFER = 4096 };
    char *text = cJSON_PrintBuffered(json, FIRST_BUFFER, true); // cJSON_Print would copy the text
    if (!text)
        return FAIL(error, "not enough memory to write %s", path);
    size_t length = strlen(text);
    text[length] = '\n';
    bool ok = file_replace(path, text, length + 1, error);
    free(text);
    return ok;
}
