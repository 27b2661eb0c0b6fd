#include "search/data/reader/matching.h"

#include "search/data/reader/emit.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void matching_add(Labels *names, const char *name) {
    char *valid = text_escape(name);
    int count = names->count;
    labels_intern(names, valid);
    // Trying every number in turn would take quadratic time, so a third one goes by its place.
    for (int number = 2; names->count == count; number = number == 2 ? count + 3 : number + 1) {
        char *numbered = text_format("%s (%d)", valid, number);
        labels_intern(names, numbered);
        free(numbered);
    }
    free(valid);
}

int matching_find(const Labels *names, const char *wanted) {
    int id = labels_find(names, wanted);
    for (int i = 0; id < 0 && i < names->count; i++)
        if (strcasecmp(names->names[i], wanted) == 0)
            id = i;
    for (int i = 0; id < 0 && strchr(wanted, '*') && i < names->count; i++)
        if (fnmatch(wanted, names->names[i], 0) == 0)
            id = i;
    return id;
}

static Names copy_of(Reader *reader, const char *const *names, int count) {
    Names copy = {POOL_NEW(&reader->pool, const char *, count), count};
    for (int i = 0; i < count; i++)
        copy.items[i] = pool_adopt(&reader->pool, text_format("%s", names[i]));
    return copy;
}

void matching_learn_channels(Reader *reader, const char *const *names, int count) {
    reader->request.options.channels = reader->learnt.channels = copy_of(reader, names, count);
}

// Returns the length of a name without the digits that end it.
static int stem_length(const char *name) {
    int length = (int)strlen(name);
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

static Phrase numbered(const char *model, int number) {
    return phrase_format("%.*s%d", stem_length(model), model, number);
}

// Names such as x0, x1 and x2 say no more than their order. A model does not keep them, so it has
// the same bytes whether or not its table had such a header.
void matching_learn_columns(Reader *reader, const char *const *names, int count) {
    int start = text_equal(names[0], numbered(names[0], 1).text), counted = 0;
    while (counted < count && text_equal(names[counted], numbered(names[0], start + counted).text))
        counted++;
    reader->request.options.columns = copy_of(reader, names, count);
    reader->learnt.columns = counted < count ? reader->request.options.columns : (Names){0};
}

// For a model without names, expects those that count up, if at least half of them are there.
static Names expect_numbered(Reader *reader, const Labels *names, int count) {
    const char *example = names->names[names->count / 2];
    if (!stem_length(example)) // as pandas numbers all its columns, the label's too
        return (Names){0};
    int start = labels_find(names, numbered(example, 0).text) < 0, found = 0;
    if (count > 2 * names->count || labels_find(names, numbered(example, start + count).text) >= 0)
        return (Names){0};
    for (int i = 0; i < count; i++)
        found += labels_find(names, numbered(example, start + i).text) >= 0;
    if (2 * found <= count)
        return (Names){0};
    Names wanted = {POOL_NEW(&reader->pool, const char *, count), count};
    for (int i = 0; i < count; i++)
        wanted.items[i] =
            pool_adopt(&reader->pool, text_format("%s", numbered(example, start + i).text));
    return wanted;
}

int *matching_place_columns(Reader *reader, const Labels *names, int *count) {
    ReadOptions *options = &reader->request.options;
    const Preprocessing *model = reader->request.model;
    if (model && !options->columns.count && !options->has_first_rules)
        options->columns = expect_numbered(
            reader, names, model->any_length ? *count : (int)shape_count(model->shape));
    Names wanted = options->columns;
    // Where signals differ in length, so do the tables that hold them.
    if (!wanted.count || (model && model->any_length && *count != wanted.count))
        return NULL;
    bool *is_taken = NEW(bool, names->count);
    int *places = NEW(int, wanted.count), found = 0;
    while (found < wanted.count &&
           (places[found] = matching_find(names, wanted.items[found])) >= 0 &&
           !is_taken[places[found]])
        is_taken[places[found++]] = true;
    free(is_taken);
    if (found == wanted.count) {
        *count = found;
        return places;
    }
    if (!reader->has_warned_of_names)
        warnings_add(&reader->warnings,
                     "%s lacks the column '%s', so its values are read in their own order, "
                     "whatever their names",
                     reader->file->path, wanted.items[found]);
    reader->has_warned_of_names = true;
    free(places);
    return NULL;
}

int *matching_place_channels(Reader *reader, const Labels *names, int *count, Error *error) {
    const char *const *all = (const char *const *)names->names;
    if (!reader->request.options.channels.count)
        matching_learn_channels(reader, all, names->count);
    Names wanted = reader->request.options.channels;
    int *places = NEW(int, wanted.count);
    *count = wanted.count;
    for (int c = 0; c < wanted.count; c++)
        if ((places[c] = matching_find(names, wanted.items[c])) < 0) {
            char *list = text_join(all, names->count, ", ");
            error_set(error,
                      "it lacks the channel '%s'; data.channels may list those that all files "
                      "have, with a * for what differs in their names. This one has: %s",
                      wanted.items[c], list);
            free(list);
            free(places);
            return NULL;
        }
    matching_describe(reader, wanted.items, wanted.count);
    return places;
}

void matching_describe(Reader *reader, const char *const *names, int count) {
    if (reader->is_described)
        return;
    bool has_spaces = false;
    for (int c = 0; c < count; c++)
        has_spaces |= strchr(names[c], ' ') != NULL;
    char *list = text_join(names, count, has_spaces ? "', '" : " ");
    reader_decide(reader, has_spaces ? "channels '%s'" : "channels %s", list);
    free(list);
}
