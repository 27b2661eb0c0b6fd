#include "search/data/reader/files.h"

#include "base/file.h"
#include "search/data/reader/labels.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 8 }; // this also ends a loop of symbolic links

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
            APPEND(files->items, files->count, ((File){path, name}));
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

static bool has_image_name(const File *file) {
    return fnmatch("*.@(png|jpg|jpeg)?(.gz)", file->path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

// If there are any images, drops the other files, such as licences, lists and thumbnail caches.
static void keep_images_if_any(Files *files, int first) {
    int kept = first;
    for (int i = first; i < files->count; i++)
        if (has_image_name(&files->items[i]))
            files->items[kept++] = files->items[i];
    if (kept > first) {
        files->passed_over += files->count - kept;
        files->count = kept;
    }
}

static bool add_path(Files *files, const char *path, Error *error) {
    int first = files->count;
    if (!folder_exists(path)) {
        const char *folder = pool_adopt(&files->pool, path_folder(path));
        APPEND(files->items, files->count,
               ((File){keep(files, path), name_of_folder(files, folder)}));
        return true;
    }
    if (!add_folder(files, path, name_of_folder(files, path), 0, error))
        return false;
    keep_images_if_any(files, first);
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

static bool add_matches(Files *files, const char *pattern, Error *error) {
    glob_t matches = {0};
    char *escaped = escape_existing(pattern);
    bool ok = glob(escaped, 0, NULL, &matches) == 0 || FAIL(error, "no file matches %s", pattern);
    for (size_t i = 0; ok && i < matches.gl_pathc; i++)
        ok = add_path(files, matches.gl_pathv[i], error);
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

bool files_expand(Files *files, Names paths, Error *error) {
    *files = (Files){0};
    for (int i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        bool is_pattern = strpbrk(path, "*?[") && !file_exists(path);
        if (!(is_pattern ? add_matches : add_path)(files, path, error))
            return false;
    }
    files->shared_length = files->count ? measure_shared(files) : 0;
    return true;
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
