// Prints a JSON Schema (draft 7) of the config. It accepts the usual spelling of every valid value,
// and leaves to the parser the checks that depend on the data or on other keys.
#include "cli/help/help.h"

#include <math.h>
#include <stdlib.h>

static cJSON *add_form(cJSON *forms, const char *type) {
    cJSON *form = cJSON_CreateObject();
    cJSON_AddStringToObject(form, "type", type);
    cJSON_AddItemToArray(forms, form);
    return form;
}

static cJSON *words_to_json(const char *const *words) {
    cJSON *form = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(form, "enum");
    for (; *words; words++)
        cJSON_AddItemToArray(list, cJSON_CreateString(*words));
    return form;
}

static void add_number(cJSON *forms, const Key *key) {
    cJSON *form = add_form(forms, key->type->forms & FORM_INTEGER ? "integer" : "number");
    cJSON_AddNumberToObject(form, "minimum", key->lowest);
    if (key->highest > key->lowest && isfinite(key->highest))
        cJSON_AddNumberToObject(form, "maximum", key->highest);
}

// Lists the forms that a key's value may take. Null is always one, and means the default.
static cJSON *forms_of(const Key *key) {
    const ValueType *type = key->type;
    cJSON *forms = cJSON_CreateArray();
    if (type->forms & (FORM_INTEGER | FORM_NUMBER))
        add_number(forms, key);
    if (type->forms & FORM_BOOLEAN ||
        (type->forms & FORM_WORDS && text_find(key->words, "true") >= 0))
        add_form(forms, "boolean");
    if (type->forms & FORM_WORDS)
        cJSON_AddItemToArray(forms, words_to_json(key->words));
    if (type->forms & FORM_AUTO)
        cJSON_AddItemToArray(forms, words_to_json((const char *[]){"auto", NULL}));
    if (type->forms & FORM_NONE)
        cJSON_AddItemToArray(forms, words_to_json((const char *[]){"none", NULL}));
    if (type->forms & FORM_TEXT)
        cJSON_AddStringToObject(add_form(forms, "string"), "pattern",
                                type->pattern ? type->pattern : ".");
    if (type->items)
        cJSON_AddItemToArray(forms, words_to_json(type->items));
    cJSON *list = type->forms & FORM_LIST ? add_form(forms, "array") : NULL;
    if (list && type->items)
        cJSON_AddItemToObject(list, "items", words_to_json(type->items));
    add_form(forms, "null");
    return forms;
}

// Names with dots, which stand for several levels, go unchecked.
static cJSON *make_section(cJSON *json) {
    cJSON_AddItemToObject(json, "type",
                          cJSON_CreateStringArray((const char *[]){"object", "null"}, 2));
    cJSON_AddFalseToObject(json, "additionalProperties");
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(json, "patternProperties"), "\\.");
    return cJSON_AddObjectToObject(json, "properties");
}

static void add_key(cJSON *properties, const Key *key) {
    const char *path = key->path;
    for (const char *dot = strchr(path, '.'); dot; path = dot + 1, dot = strchr(path, '.')) {
        Phrase name = phrase_format("%.*s", (int)(dot - path), path);
        cJSON *inner = json_get(json_get(properties, name.text), "properties");
        properties = inner ? inner : make_section(cJSON_AddObjectToObject(properties, name.text));
    }
    cJSON *json = cJSON_AddObjectToObject(properties, path);
    char *description = text_format("%s Takes %s. Default: %s.", key->help,
                                    key->type->describe(key).text, help_default(key).text);
    cJSON_AddStringToObject(json, "description", description);
    free(description);
    if (key->fallback) {
        cJSON *literal = cJSON_ParseWithOpts(key->fallback, NULL, true);
        cJSON_AddItemToObject(json, "default",
                              literal ? literal : cJSON_CreateString(key->fallback));
    }
    cJSON_AddItemToObject(json, "anyOf", forms_of(key));
}

void help_json_schema(void) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(json, "title", "A config of nas " NAS_VERSION);
    cJSON *properties = make_section(json);
    for (const Key *key = schema; key < schema + schema_count; key++)
        add_key(properties, key);
    char *text = cJSON_Print(json);
    puts(text);
    free(text);
    cJSON_Delete(json);
}
