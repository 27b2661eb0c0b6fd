#include "search/data/formats/file_list.h"

#include "base/numbers.h"
#include "search/data/io/rows.h"
#include "search/data/io/value.h"
#include "search/data/reader/emit.h"
#include "search/data/table/names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NONE = -1, SEVERAL = -2, SAMPLE_BYTES = 4096, MOST_TITLES = 32 };

// What the list says of one file.
typedef struct {
    const char *label, *group;
    size_t matched; // the length of the name that matched
} Entry;

typedef struct {
    Reader *reader;
    Labels keys;    // what the files may be called: each end of a path, and perhaps a stem
    int *files;     // by key: an index into the reader's files, or SEVERAL
    Entry *entries; // by file
    int file_column, label_column, group_column;
    int absent; // rows that name no file
} List;

static void add_key(List *list, const char *text, int file) {
    int known = list->keys.count, key = labels_intern(&list->keys, text);
    if (key == known)
        APPEND(list->files, known, file);
    else if (list->files[key] != file)
        list->files[key] = SEVERAL;
}

static void add_keys(List *list, bool takes_stems) {
    const Files *files = &list->reader->files;
    for (int i = 0; i < files->count; i++) {
        const char *path = files->items[i].path;
        add_key(list, path, i);
        for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
            add_key(list, slash + 1, i);
        if (takes_stems)
            add_key(list, file_stem(&files->items[i]).text, i);
    }
}

// True if the folder just before `rest`, which is an end of the path, is named like train or test.
static bool follows_part(const char *path, const char *rest) {
    return name_matches(phrase_format("%.*s", (int)(rest - path), path).text,
                        "?(*/)" PART_NAMES "/");
}

// A list may have been made elsewhere, or before the files were converted. So a path loses its
// leading folders until it matches, and at last its extension. But test/a is not train/a.
static int find_file(const List *list, char *text, size_t *matched) {
    for (char *backslash; (backslash = strchr(text, '\\'));)
        *backslash = '/';
    const char *rest = text;
    int key;
    while ((key = labels_find(&list->keys, rest)) < 0 && strchr(rest, '/'))
        rest = strchr(rest, '/') + 1;
    *matched = key < 0 ? 0 : strlen(rest);
    if (key < 0 && (key = labels_find(&list->keys, file_stem(&(File){rest}).text)) < 0)
        return NONE;
    // NOLINTNEXTLINE(*NullDereference): each key has an entry
    if (list->files[key] == SEVERAL)
        return rest == text ? SEVERAL : NONE;
    const char *path = list->reader->files.items[list->files[key]].path;
    bool is_other_part =
        follows_part(text, rest) && follows_part(path, path + strlen(path) - *matched);
    return is_other_part ? NONE : list->files[key];
}

// A title, a comment or a spreadsheet's "sep=," fills only the first field, and names no file.
static bool is_title(const List *list, const Rows *rows) {
    for (int i = 1; i < rows->count; i++)
        if (rows->fields[i][0])
            return false;
    size_t matched;
    return rows->count && find_file(list, rows->fields[0], &matched) == NONE;
}

// Reads the first row below any titles.
static bool read_first_row(const List *list, Rows *rows, Stream *stream, Dialect dialect,
                           Error *error) {
    bool ok = rows_begin(rows, stream, dialect, error) && rows_next(rows, error);
    for (int i = 0; ok && i < MOST_TITLES && is_title(list, rows); i++)
        ok = rows_next(rows, error);
    return ok;
}

// Bare numbers count the rows, unless they are in the first column and name every file.
static void find_file_column(List *list, Rows *rows, Stream *stream, Dialect dialect) {
    Error ignored; // it will come again when the file is read as plain labels
    int numbered = 0;
    for (bool ok = read_first_row(list, rows, stream, dialect, &ignored);
         ok && list->file_column == NONE && rows->count > 1; ok = rows_next(rows, &ignored))
        for (int i = rows->count - 1; i >= 0; i--) {
            double number;
            size_t matched;
            int file = find_file(list, rows->fields[i], &matched);
            if (!text_to_number(rows->fields[i], &number))
                list->file_column = file == NONE ? list->file_column : i;
            else
                numbered += i == 0 && file >= 0 && matched;
        }
    if (list->file_column == NONE && numbered > 1 && numbered == list->reader->files.count)
        list->file_column = 0;
}

// Finds a column by its name or number.
static int find_column(const Rows *first, const char *name) {
    for (int i = 0; name && i < first->count; i++)
        if (strcasecmp(name, first->fields[i]) == 0 || text_equal(name, text_of_number(i + 1).text))
            return i;
    return NONE;
}

static int guess_label_column(const List *list, const Rows *first) {
    int column = NONE, count = first->count;
    while (count > 2 && !first->fields[count - 1][0]) // spreadsheets leave separators at the end
        count--;
    for (int i = 0, best = 0; i < count; i++) {
        NameKind kind = name_kind(first->fields[i]);
        int merit = kind == NAME_LABEL ? 2 : kind == NAME_LIKELY_LABEL || count == 2;
        if (i != list->file_column && merit > best) {
            best = merit;
            column = i;
        }
    }
    return column;
}

// A model's label column need not be in a new list.
static bool find_columns(List *list, const Rows *first, Error *error) {
    const Request *request = &list->reader->request;
    Names given = request->options.label;
    if (given.count > 1)
        return FAIL(error, "a list of files gives each one label; for several targets, leave out "
                           "the files' names, and keep their alphabetical order");
    list->group_column = option_is(request->options.group, "file")
                             ? NONE
                             : find_column(first, request->options.group);
    list->label_column = given.count ? find_column(first, given.items[0]) : NONE;
    if (list->label_column == NONE && (!given.count || request->model))
        list->label_column = guess_label_column(list, first);
    Phrase names = {0};
    for (int i = 0; i < first->count; i++)
        phrase_list(&names, first->fields[i]);
    return list->label_column != NONE ||
           FAIL(error, "it lists files; name the column of their labels in data.label: one of %s",
                names.text);
}

static const char *keep_field(List *list, const Rows *rows, int column) {
    return pool_adopt(
        &list->reader->pool,
        text_format("%s", column != NONE && column < rows->count ? rows->fields[column] : ""));
}

// Of several rows that fit a file, the one with the longest match counts.
static bool take_row(List *list, const Rows *rows, bool is_first, Error *error) {
    char *name = list->file_column < rows->count ? rows->fields[list->file_column] : NULL;
    Entry entry = {0};
    int file = name ? find_file(list, name, &entry.matched) : NONE;
    if (file == SEVERAL)
        return FAIL(error, "several files are called %.100s; give its folder too", name);
    list->absent += file == NONE && !is_first;
    if (file == NONE || entry.matched < list->entries[file].matched)
        return true;
    const Entry earlier = list->entries[file];
    entry.label = keep_field(list, rows, list->label_column);
    entry.group = keep_field(list, rows, list->group_column);
    if (label_is_missing(entry.label))
        return FAIL(error, "%.100s has no label", name);
    if (earlier.label && earlier.matched == entry.matched &&
        !text_equal(earlier.label, entry.label))
        return FAIL(error, "%.100s is listed twice, with different labels", name);
    list->entries[file] = entry;
    return true;
}

static bool take_rows(List *list, Rows *rows, Stream *stream, Dialect dialect, Error *error) {
    bool ok = read_first_row(list, rows, stream, dialect, error) && find_columns(list, rows, error);
    for (bool is_first = true; ok && rows->count; is_first = false)
        ok = (take_row(list, rows, is_first, error) || FAIL_IN(error, "line %ld", rows->line)) &&
             rows_next(rows, error);
    return ok;
}

static bool has_label(const File *file, const void *unused) {
    return file->folder != NULL;
}

static void label_files(const List *list) {
    Reader *reader = list->reader;
    Files *files = &reader->files;
    const char *path = reader->request.label_paths.items[0];
    for (int i = 0; i < files->count; i++) {
        files->items[i].folder = list->entries[i].label;
        files->items[i].listed_group = list->group_column == NONE ? NULL : list->entries[i].group;
    }
    int unlisted = files_keep(files, has_label, NULL);
    if (unlisted)
        warnings_add(&reader->warnings, "%d of %d files are left out, since %s does not list them",
                     unlisted, unlisted + files->count, path);
    reader_decide(reader, "labels in column %d of %s", list->label_column + 1, basename(path));
    if (list->absent)
        reader_decide(reader, "%d of its rows name none of these files", list->absent);
    reader->request.label_paths.count = 0;
    reader->labelling = LABELS_BY_LIST;
}

// The first line's delimiter is tried first. That line may be a title, so the others follow.
static bool read_list(List *list, Stream *stream, char *sample, Error *error) {
    Rows rows = {0};
    sample[strcspn(sample, "\r\n")] = '\0';
    const char delimiters[] = {*(strpbrk(sample, "\t;,") ?: " "), '\t', ';', ','};
    Dialect dialect = {0};
    for (int i = 0; list->file_column == NONE && i < COUNT_OF(delimiters); i++) {
        dialect.delimiter = delimiters[i];
        find_file_column(list, &rows, stream, dialect);
    }
    bool ok = list->file_column == NONE || take_rows(list, &rows, stream, dialect, error);
    if (ok && list->file_column != NONE)
        label_files(list);
    rows_free(&rows);
    return ok;
}

// A table of cases may well be named after their class, so its stem is no sign of a list.
bool file_list_apply(Reader *reader, Glimpse typical, Error *error) {
    const Request *request = &reader->request;
    if (request->label_paths.count != 1 || request->options.has_first_rules)
        return true;
    const char *path = request->label_paths.items[0];
    List list = {.reader = reader, .entries = NEW(Entry, reader->files.count), .file_column = NONE};
    add_keys(&list, typical.kind == CONTENT_IMAGE || typical.kind == CONTENT_RECORDING);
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
    free(list.entries);
    return ok || FAIL_IN(error, "%s", path);
}
