#include "search/data/reader/labels.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

enum { SPELLINGS = 1024 };

struct Spelling {
    char text[60];
    int id;
};

// Parses as a long double, which can tell all 64-bit integers apart.
static bool is_finite_number(const char *text, long double *number) {
    double rounded;
    if (!text_to_number(text, &rounded) || !isfinite(rounded))
        return false;
    *number = strtold(text, NULL);
    return true;
}

static int compare_ids(const void *left, const void *right, void *names) {
    const char *a = ((char **)names)[*(const int *)left],
               *b = ((char **)names)[*(const int *)right];
    long double x, y;
    bool a_is_number = is_finite_number(a, &x), b_is_number = is_finite_number(b, &y);
    if (a_is_number && b_is_number && x != y)
        return x > y ? 1 : -1;
    return a_is_number == b_is_number ? strcmp(a, b) : b_is_number - a_is_number;
}

int *labels_order(const Labels *labels) {
    int *ids = NEW(int, labels->count);
    for (int id = 0; id < labels->count; id++)
        ids[id] = id;
    qsort_r(ids, labels->count, sizeof(int), compare_ids, labels->names);
    return ids;
}

// The name's slot, or the empty one where it belongs.
static int *slot_of(const Labels *labels, const char *name) {
    size_t place = XXH3_64bits(name, strlen(name));
    for (;; place++) {
        int *slot = &labels->slots[place & (labels->slot_count - 1)];
        if (!*slot || text_equal(labels->names[*slot - 1], name))
            return slot;
    }
}

static bool check_name(const char *name, Error *error) {
    if (!name[0])
        return FAIL(error, "the label is missing");
    if (strlen(name) > MAX_LABEL_BYTES)
        return FAIL(error, "the label is longer than %d bytes", MAX_LABEL_BYTES);
    return text_is_utf8(name) || FAIL(error, "the label is not UTF-8 text; " NAME_THE_ENCODING);
}

int labels_intern(Labels *labels, const char *name) {
    if (2 * (size_t)labels->count >= labels->slot_count) {
        free(labels->slots);
        labels->slot_count = labels->slot_count ? 2 * labels->slot_count : 16;
        labels->slots = NEW(int, labels->slot_count);
        for (int id = 0; id < labels->count; id++)
            *slot_of(labels, labels->names[id]) = id + 1;
    }
    int *slot = slot_of(labels, name);
    if (!*slot) {
        APPEND(labels->names, labels->count, text_format("%s", name));
        *slot = labels->count;
    }
    return *slot - 1;
}

bool labels_add_name(Labels *labels, const char *name, int *id, Error *error) {
    *id = labels_find(labels, name);
    if (*id >= 0)
        return true;
    if (!check_name(name, error))
        return false;
    if (labels->count == MAX_CLASSES)
        return FAIL(error, "there are more than %d different labels", MAX_CLASSES);
    *id = labels_intern(labels, name);
    return true;
}

// Digits are kept as they are written, since a double holds only 15 of them.
static Phrase spell_whole_number(const char *text, double number) {
    if (number == 0) // also −0
        return (Phrase){"0"};
    const char *digits = text + strspn(text, " +-0"), *rest = digits + strspn(digits, "0123456789");
    if (rest[0] == '\0' || (rest[0] == '.' && rest[1 + strspn(rest + 1, "0")] == '\0'))
        return phrase_format("%s%.*s", number < 0 ? "-" : "", (int)(rest - digits), digits);
    return phrase_format("%.0f", number);
}

Phrase labels_spell(const char *text) {
    double number;
    bool is_whole = text_to_number(text, &number) && isfinite(number) && number == floor(number);
    return is_whole ? spell_whole_number(text, number) : phrase_format("%s", text);
}

static bool add_spelled(Labels *labels, const char *text, int *id, Error *error) {
    double number;
    bool is_number = text_to_number(text, &number);
    if (is_number && isnan(number))
        return FAIL(error, "the label is missing");
    if (is_number && number != floor(number))
        return FAIL(error, "the label %.40s is not a whole number or a word", text);
    return labels_add_name(labels, labels_spell(text).text, id, error);
}

bool labels_add(Labels *labels, const char *text, int *id, Error *error) {
    if (!labels->spellings)
        labels->spellings = NEW(struct Spelling, SPELLINGS);
    size_t length = strlen(text);
    struct Spelling *recent = &labels->spellings[XXH3_64bits(text, length) % SPELLINGS];
    if (length && text_equal(recent->text, text)) {
        *id = recent->id;
        return true;
    }
    if (!add_spelled(labels, text, id, error))
        return false;
    if (length < sizeof recent->text) {
        memcpy(recent->text, text, length + 1);
        recent->id = *id;
    }
    return true;
}

bool label_is_missing(const char *text) {
    return !text[0] || text_equal(text, "?") || strcasecmp(text, "nan") == 0;
}

const char *label_with_point(char *text, char mark) {
    char *comma = mark == ',' ? strchr(text, ',') : NULL;
    double number;
    if (comma) {
        *comma = '.';
        *comma = text_to_number(text, &number) ? '.' : ',';
    }
    return text;
}

int labels_find(const Labels *labels, const char *name) {
    return labels->count ? *slot_of(labels, name) - 1 : -1;
}

const char *labels_first_unknown(const Labels *labels, const Labels *known) {
    for (int id = 0; id < labels->count; id++)
        if (labels_find(known, labels->names[id]) < 0)
            return labels->names[id];
    return NULL;
}

void labels_free(Labels *labels) {
    for (int i = 0; i < labels->count; i++)
        free(labels->names[i]);
    free(labels->names);
    free(labels->slots);
    free(labels->spellings);
    *labels = (Labels){0};
}
