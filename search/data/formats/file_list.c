#include "search/data/formats/file_list.h"

#include "search/data/io/rows.h"
#include "search/data/io/value.h"
#include "search/data/reader/emit.h"
#include "search/data/table/names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NONE = -1, SEVERAL = -2, SAMPLE_BYTES = 4096 };

typedef struct {
    Reader *reader;
    Labels keys; // what the files may be called: each end of a path, and a name without extension
    int *files;  // by key: an index into the reader's files, or SEVERAL
    const char **labels; // by file
    int file_column, label_column;
} List;

static void add_key(List *list, const char *text, int file) {
    int known = list->keys.count, key = labels_intern(&list->keys, text);
    if (key == known)
        APPEND(list->files, known, file);
    else if (list->files[key] != file)
        list->files[key] = SEVERAL;
}

static void add_keys(List *list) {
    const Files *files = &list->reader->files;
    for (int i = 0; i < files->count; i++) {
        const char *path = files->items[i].path;
        add_key(list, path, i);
        for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
            add_key(list, slash + 1, i);
        add_key(list, file_stem(&files->items[i]).text, i);
    }
}

// A list may have been made elsewhere, so a path loses its leading folders until it matches.
static int find_file(const List *list, char *text) {
    for (char *backslash; (backslash = strchr(text, '\\'));)
        *backslash = '/';
    for (const char *rest = text; rest; rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL) {
        int key = labels_find(&list->keys, rest);
        if (key >= 0)
            return list->files[key] == SEVERAL && rest > text ? NONE : list->files[key];
    }
    return NONE;
}

// A bare number is a row's number, and not the name of a file.
static void find_file_column(List *list, Rows *rows) {
    Error ignored; // it will come again when the file is read as plain labels
    double number;
    while (list->file_column == NONE && rows_next(rows, &ignored) && rows->count > 1)
        for (int i = rows->count - 1; i >= 0; i--)
            if (!text_to_number(rows->fields[i], &number) &&
                find_file(list, rows->fields[i]) != NONE)
                list->file_column = i;
}

static bool find_label_column(List *list, const Rows *first, Error *error) {
    Names given = list->reader->request.options.label;
    int best = 0;
    for (int i = 0; i < first->count; i++) {
        NameKind kind = name_kind(first->fields[i]);
        int merit = given.count == 1 && (strcasecmp(given.items[0], first->fields[i]) == 0 ||
                                         text_equal(given.items[0], text_of_number(i + 1).text))
                        ? 3
                    : kind == NAME_LABEL ? 2
                                         : kind == NAME_LIKELY_LABEL || first->count == 2;
        if (i != list->file_column && merit > best) {
            best = merit;
            list->label_column = i;
        }
    }
    return best || FAIL(error, "it lists files; name the column of their labels in data.label");
}

static bool take_row(List *list, const Rows *rows, Error *error) {
    char *name = list->file_column < rows->count ? rows->fields[list->file_column] : NULL;
    int file = name ? find_file(list, name) : NONE;
    if (file == SEVERAL)
        return FAIL(error, "several files are called %.100s; give its folder too", name);
    if (file == NONE)
        return true;
    const char *label = list->label_column < rows->count ? rows->fields[list->label_column] : "";
    if (label_is_missing(label))
        return FAIL(error, "%.100s has no label", name);
    if (list->labels[file] && !text_equal(list->labels[file], label))
        return FAIL(error, "%.100s is listed twice, with different labels", name);
    list->labels[file] = pool_adopt(&list->reader->pool, text_format("%s", label));
    return true;
}

static bool take_rows(List *list, Rows *rows, Stream *stream, Dialect dialect, Error *error) {
    bool ok = rows_begin(rows, stream, dialect, error) && rows_next(rows, error) &&
              find_label_column(list, rows, error);
    while (ok && rows->count)
        ok = (take_row(list, rows, error) || FAIL_IN(error, "line %ld", rows->line)) &&
             rows_next(rows, error);
    return ok;
}

static bool has_label(const File *file, const void *unused) {
    return file->folder != NULL;
}

static void label_files(const List *list) {
    Reader *reader = list->reader;
    Files *files = &reader->files;
    for (int i = 0; i < files->count; i++)
        files->items[i].folder = list->labels[i];
    int unlisted = files_keep(files, has_label, NULL);
    if (unlisted)
        warnings_add(&reader->warnings, "%d of %d files are left out, since %s does not list them",
                     unlisted, unlisted + files->count, reader->request.label_paths.items[0]);
    reader->request.label_paths.count = 0;
    reader->labelling = LABELS_BY_LIST;
}

static bool read_list(List *list, Stream *stream, const char *sample, Error *error) {
    Rows rows = {0};
    Dialect dialect = {strchr(sample, '\t')  ? '\t'
                       : strchr(sample, ';') ? ';'
                       : strchr(sample, ',') ? ','
                                             : ' '};
    add_keys(list);
    if (rows_begin(&rows, stream, dialect, error))
        find_file_column(list, &rows);
    bool ok = list->file_column == NONE || take_rows(list, &rows, stream, dialect, error);
    if (ok && list->file_column != NONE)
        label_files(list);
    rows_free(&rows);
    return ok;
}

bool file_list_apply(Reader *reader, Error *error) {
    const Request *request = &reader->request;
    if (request->label_paths.count != 1 || reader->files.count < 2 ||
        request->options.has_first_rules)
        return true;
    const char *path = request->label_paths.items[0];
    List list = {
        .reader = reader, .labels = NEW(const char *, reader->files.count), .file_column = NONE};
    char sample[SAMPLE_BYTES + 1] = "";
    size_t size;
    Stream stream;
    bool is_text = reader_open_text(reader, &stream, path, error) &&
                   stream_read(&stream, sample, SAMPLE_BYTES, &size, error) &&
                   strlen(sample) == size;
    bool ok = !is_text || read_list(&list, &stream, sample, error);
    stream_close(&stream);
    labels_free(&list.keys);
    free(list.files);
    free(list.labels);
    return ok || FAIL_IN(error, "%s", path);
}
