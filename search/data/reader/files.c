#include "search/data/reader/files.h"

#include "base/file.h"
#include "search/data/reader/labels.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 8 }; // this also ends a loop of symbolic links

#define IMAGES "*.@(png|jpg|jpeg)?(.gz)"
#define SOUNDS "*.@(wav|flac|mp3|ogg|opus|m4a|aac|aif?(f)|webm)"
#define UNREAD_PICTURES "*.@(bmp|webp|tif|tiff|gif|heic|heif|avif|p[gp]m)"
#define PAPERS "@(readme|licen[cs]e)?(.*)|*.@(md|pdf|labels)|thumbs.db|desktop.ini"

static const char *keep(Files *files, const char *text) {
    return pool_adopt(&files->pool, text_format("%s", text));
}

static const char *name_of_folder(Files *files, const char *folder) {
    return basename(pool_adopt(&files->pool, path_resolve(folder)));
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && !text_equal(entry->d_name, "__MACOSX");
}

static bool holds_test_beside(const char *folder) {
    char *test = text_format("%s/../test", folder);
    bool found = folder_exists(test);
    free(test);
    return found;
}

// Adds a folder's files recursively. However deep a file lies, its `folder` is the one directly
// below the folder that the user gave.
static bool add_folder(Files *files, const char *folder, const char *name, int depth,
                       Error *error) {
    if (depth > MAX_DEPTH)
        return FAIL(error, "%s lies more than %d folders deep", folder, MAX_DEPTH);
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        return FAIL(error, "cannot read %s: %s", folder, strerror(errno));
    bool ok = true;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *entry = entries[i]->d_name;
        char *path = pool_adopt(&files->pool, text_format("%s%s%s", folder, slash, entry));
        if (!folder_exists(path))
            APPEND(files->items, files->count, ((File){path, name, path, depth}));
        else if (ok && depth == 1 && text_equal(name, "train") && holds_test_beside(folder))
            ok = FAIL(error,
                      "%s is a part, not a class; name it in data.train, and the test "
                      "folder beside it in data.test",
                      folder);
        else if (ok)
            ok = add_folder(files, path, depth ? name : keep(files, entry), depth + 1, error);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool name_matches(const char *name, const char *pattern) {
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static int keep_from(Files *files, int first, bool (*is_kept)(const File *, const void *),
                     const void *state) {
    int count = files->count;
    files->count = first;
    for (int i = first; i < count; i++)
        if (is_kept(&files->items[i], state))
            files->items[files->count++] = files->items[i];
    return count - files->count;
}

int files_keep(Files *files, bool (*is_kept)(const File *, const void *), const void *state) {
    return keep_from(files, 0, is_kept, state);
}

static bool has_name(const File *file, const void *pattern) {
    return name_matches(basename(file->path), pattern);
}

static bool lacks_name(const File *file, const void *pattern) {
    return !has_name(file, pattern);
}

// Leaves a folder's sound, or its images, or else its other data. A few pictures among other files
// are plots, and sound must be at least half of them.
static void drop_extras(Files *files, int first, bool has_first_rules) {
    int sounds = 0, images = 0, unread = 0, count = files->count - first;
    for (const File *file = files->items + first; file < files->items + files->count; file++) {
        sounds += has_name(file, SOUNDS);
        images += has_name(file, IMAGES);
        if (has_name(file, UNREAD_PICTURES) && unread++ == 0 && !files->unread_pictures)
            files->unread_picture = file->path;
    }
    if (!has_first_rules && sounds && 2 * sounds >= count - images && sounds >= images) {
        files->passed_over += keep_from(files, first, has_name, SOUNDS);
    } else if (images && (has_first_rules || 4 * (images + unread) > count)) {
        files->unread_pictures += unread;
        files->passed_over += keep_from(files, first, has_name, IMAGES) - unread;
    } else if (!has_first_rules) {
        files->passed_over +=
            keep_from(files, first, lacks_name, "@(" IMAGES "|" SOUNDS "|" PAPERS ")");
    }
}

static bool add_path(Files *files, const char *path, Error *error) {
    if (folder_exists(path))
        return add_folder(files, path, name_of_folder(files, path), 0, error);
    const char *folder = pool_adopt(&files->pool, path_folder(path)), *kept = keep(files, path);
    APPEND(files->items, files->count, ((File){kept, name_of_folder(files, folder), kept}));
    return true;
}

static bool add_data(Files *files, const char *path, bool has_first_rules, Error *error) {
    int first = files->count;
    if (!add_path(files, path, error))
        return false;
    if (folder_exists(path))
        drop_extras(files, first, has_first_rules);
    return files->count > first || FAIL(error, "%s is a folder without files", path);
}

// Escapes the leading folders of a pattern that exist, so that glob takes their names literally.
static char *escape_existing(const char *pattern) {
    size_t literal = 0;
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = text_format("%.*s", (int)(slash - pattern), pattern);
        if (file_exists(folder))
            literal = slash - pattern;
        free(folder);
    }
    char *escaped = NEW(char, strlen(pattern) + literal + 1), *end = escaped;
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[\\", pattern[i]))
            *end++ = '\\';
        *end++ = pattern[i];
    }
    return escaped;
}

static bool add_matches(Files *files, const char *pattern, bool has_first_rules, Error *error) {
    glob_t matches = {0};
    char *escaped = escape_existing(pattern);
    bool ok = glob(escaped, 0, NULL, &matches) == 0 || FAIL(error, "no file matches %s", pattern);
    for (size_t i = 0; ok && i < matches.gl_pathc; i++)
        ok = add_data(files, matches.gl_pathv[i], has_first_rules, error);
    globfree(&matches);
    free(escaped);
    return ok;
}

static size_t measure_shared(const Files *files) {
    const char *first = files->items[0].path;
    size_t length = strlen(first);
    for (int i = 0; i < files->count; i++)
        while (length &&
               (first[length - 1] != '/' || strncmp(first, files->items[i].path, length) != 0))
            length--;
    return length;
}

bool files_expand(Files *files, Names paths, bool has_first_rules, Error *error) {
    *files = (Files){.are_in_one_folder = paths.count == 1 && folder_exists(paths.items[0])};
    for (int i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        bool is_pattern = strpbrk(path, "*?[") && !file_exists(path);
        if (!(is_pattern ? add_matches : add_data)(files, path, has_first_rules, error))
            return false;
    }
    files->shared_length = files->count ? measure_shared(files) : 0;
    return true;
}

const char *files_find_in(Files *files, const char *folder, const char *pattern) {
    DIR *entries = opendir(folder);
    const char *found = NULL;
    int count = 0;
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        if (is_visible(entry) && name_matches(entry->d_name, pattern) && count++ == 0)
            found = pool_adopt(&files->pool, text_format("%s/%s", folder, entry->d_name));
    if (entries)
        closedir(entries);
    return count == 1 ? found : NULL;
}

Phrase file_stem(const File *file) {
    Phrase name = phrase_format("%s", basename(file->path));
    for (int turn = name_matches(name.text, "*.gz") ? 2 : 1; turn > 0; turn--) {
        char *dot = strrchr(name.text, '.');
        if (dot && dot > name.text)
            *dot = '\0';
    }
    return name;
}

Phrase file_class(const File *file) {
    const char *name = basename(file->path);
    return phrase_format("%.*s", (int)strcspn(name, "."), name);
}

Phrase file_sensor(const File *file, bool drops_digits) {
    Phrase stem = file_stem(file), name = {0};
    for (char *rest = stem.text, *word; (word = strsep(&rest, "_- "));) {
        char *end = word;
        for (const char *c = word; *c; c++)
            if (!drops_digits || !isdigit((unsigned char)*c))
                *end++ = *c;
        *end = '\0';
        if (word[0] && !name_matches(word, PART_NAMES))
            phrase_append(&name, "%s%s", name.text[0] ? "_" : "", word);
    }
    return name;
}

bool files_are_siblings(const File *a, const File *b) {
    ptrdiff_t length = basename(a->path) - a->path;
    return length == basename(b->path) - b->path && strncmp(a->path, b->path, length) == 0;
}

// Returns a file's device and inode as text, or "" if there is no such file.
static Phrase identity_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0
               ? phrase_format("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)
               : (Phrase){""};
}

bool files_are_one(const char *a, const char *b) {
    Phrase identity = identity_of(a);
    return identity.text[0] && text_equal(identity.text, identity_of(b).text);
}

const char *files_find_shared(const Files *a, const Files *b) {
    Labels identities = {0};
    const char *shared = NULL;
    for (int i = 0; i < a->count; i++)
        labels_intern(&identities, identity_of(a->items[i].path).text);
    for (int i = 0; !shared && i < b->count; i++)
        if (labels_find(&identities, identity_of(b->items[i].path).text) >= 0)
            shared = b->items[i].path;
    labels_free(&identities);
    return shared;
}

void files_free(Files *files) {
    free(files->items);
    pool_free(&files->pool);
    *files = (Files){0};
}
