// A key of the config, and the type of its value.
#pragma once

#include "search/experiment/settings.h"

typedef struct Key Key;

// The context that a ValueType's `read` needs.
typedef struct {
    const Key *key;
    const char *folder; // relative paths start here
    Pool *pool;         // owns any memory that the field points to
    Fault *fault;
} Reading;

// How a value may be written, for the JSON Schema and for completion.
enum {
    FORM_INTEGER = 1 << 0, // integers and numbers must lie in the key's range
    FORM_NUMBER = 1 << 1,
    FORM_BOOLEAN = 1 << 2,
    FORM_WORDS = 1 << 3, // one of the key's `words`
    FORM_AUTO = 1 << 4,
    FORM_NONE = 1 << 5,
    FORM_TEXT = 1 << 6,
    FORM_LIST = 1 << 7
};

typedef struct {
    // If it fails without setting a message, the key's description serves as one.
    bool (*read)(void *field, const cJSON *item, const Reading *reading);
    cJSON *(*write)(const void *field, const Key *key); // NULL leaves the key out
    Phrase (*describe)(const Key *key);                 // says which values are allowed
    size_t size;                                        // the size of the field, in bytes
    bool is_list;
    unsigned forms;
    const char *pattern;      // a regular expression for FORM_TEXT, or NULL for any text
    const char *const *items; // the words that a list may hold, or NULL for anything
} ValueType;

struct Key {
    const char *path;
    const ValueType *type;
    size_t offset;        // of the key's field in Settings
    const char *fallback; // the default, as YAML; NULL for none
    const char *help;
    const char *inherits;     // in place of a fallback: the key whose value is the default
    double lowest, highest;   // the allowed range of a number
    const char *const *words; // the allowed choices, in the order of their enum
    Kind kind;                // for a list of candidates, their kind
    bool resumable;           // it may change when a run is resumed
};
