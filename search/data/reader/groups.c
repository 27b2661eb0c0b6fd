#include "search/data/reader/groups.h"

#include <stdlib.h>
#include <string.h>

const char *group_name(const Reader *reader, int id) {
    bool is_path = option_is(reader->request.options.group, "file");
    return reader->groups.names[id] + (is_path ? reader->files.shared_length : 0);
}

// True if the word is the file's base name, with or without its extension.
static bool is_short_for(const char *word, const char *name) {
    const char *base = basename(name);
    size_t length = strlen(word);
    return strncmp(word, base, length) == 0 && (base[length] == '\0' || base[length] == '.');
}

int group_find(const Reader *reader, const char *word, const char *path) {
    if (!option_is(reader->request.options.group, "file"))
        return labels_find(&reader->groups, labels_spell(word).text);
    int found = NO_GROUP, matches = 0;
    for (int id = 0; id < reader->groups.count; id++) {
        if (text_equal(word, group_name(reader, id)))
            return id;
        if (is_short_for(word, group_name(reader, id)) && matches++ == 0)
            found = id;
    }
    for (int id = 0; matches != 1 && id < reader->groups.count; id++)
        if (files_are_one(path, reader->groups.names[id]))
            return id;
    return matches == 1 ? found : NO_GROUP;
}
