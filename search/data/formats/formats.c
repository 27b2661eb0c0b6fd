#include "search/data/formats/formats.h"

#include "base/numbers.h"
#include "search/data/table/table.h"

#include <stdlib.h>
#include <string.h>

typedef bool ReadFunction(Reader *reader, Stream *stream, Error *error);

static const struct {
    bool (*matches)(Head head);
    ReadFunction *read;
} formats[] = {
#define X(name) {is_##name, read_##name},
    FORMATS(X)
#undef X
};

static const struct {
    const char *magic, *complaint;
} unsupported[] = {
    {"\xff\xfe", "it is UTF-16 text; save it as UTF-8"},
    {"\xfe\xff", "it is UTF-16 text; save it as UTF-8"},
    {"\x80", "it holds pickled Python objects; save the arrays with numpy.savez"},
    {"\x89HDF", "it is HDF5; save the arrays with numpy.savez"},
    {"\xd0\xcf\x11\xe0", "it is a spreadsheet; save it as CSV"},
};

bool head_read(Head *head, char bytes[HEAD_BYTES + 1], Stream *stream, Error *error) {
    *head = (Head){bytes};
    if (!stream_read(stream, bytes, HEAD_BYTES, &head->size, error))
        return false;
    bytes[head->size] = '\0';
    return stream_rewind(stream, error);
}

bool head_starts_with(Head head, const char *magic) {
    return strncmp(head.bytes, magic, strlen(magic)) == 0;
}

const char *head_skip_comments(Head head) {
    const char *text = head.bytes + (head_starts_with(head, "\xef\xbb\xbf") ? 3 : 0);
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (*text != '#' && *text != '%')
            return text;
        text += strcspn(text, "\r\n");
    }
}

static bool choose_format(Head head, ReadFunction **read, Error *error) {
    *read = read_table;
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].matches(head)) {
            *read = formats[i].read;
            return true;
        }
    for (int i = 0; i < COUNT_OF(unsupported); i++)
        if (head_starts_with(head, unsupported[i].magic))
            return FAIL(error, "%s", unsupported[i].complaint);
    return strlen(head.bytes) == head.size ||
           FAIL(error, "it holds NUL bytes, so it is not text, and it is not a NumPy, IDX, CIFAR, "
                       "PNG or JPEG file either");
}

// The first key in use that only a table can obey, or NULL.
static const char *key_for_tables(const ReadOptions *options, bool is_archive) {
    return options->window                                                       ? "window"
           : options->id                                                         ? "id"
           : options->channels.count                                             ? "channels"
           : options->group && !is_archive && !option_is(options->group, "file") ? "group"
                                                                                 : NULL;
}

static bool read_stream(Reader *reader, Stream *stream, Error *error) {
    char bytes[HEAD_BYTES + 1];
    Head head;
    ReadFunction *read;
    if (!head_read(&head, bytes, stream, error) || !choose_format(head, &read, error))
        return false;
    const char *key = key_for_tables(&reader->request.options, read == read_npz);
    if (key && read != read_table && !reader->request.model)
        return FAIL(error, "data.%s applies to text tables, and this is none", key);
    return read(reader, stream, error);
}

static bool check_labels_used(Reader *reader, Error *error) {
    LabelList listed = reader->listed;
    reader->listed.count = reader->listed.taken = 0;
    return listed.taken == listed.count ||
           FAIL(error, "there are %zu %s but %zu labels", listed.taken,
                reader->log_rows && reader->request.options.window ? "rows" : "cases",
                listed.count);
}

static bool read_file(Reader *reader, Error *error) {
    Stream stream;
    if (!stream_open(&stream, reader->file->path, error))
        return false;
    reader->stream = &stream;
    bool ok = read_stream(reader, &stream, error) &&
              (reader->request.label_paths.count || check_labels_used(reader, error));
    reader->stream = NULL;
    stream_close(&stream);
    return ok || FAIL_IN(error, "%s", reader->file->path);
}

static bool read_label_files(Reader *reader, Error *error) {
    Files files;
    bool ok = files_expand(&files, reader->request.label_paths, error);
    for (int i = 0; ok && i < files.count; i++)
        ok = read_label_file(reader, files.items[i].path, error);
    files_free(&files);
    return ok;
}

// The first file decides the order of the channels, so a withheld file is not even opened. A file
// of labels counts through all the files, though.
static void drop_files_passed_over(Reader *reader) {
    Files *files = &reader->files;
    if (!option_is(reader->request.options.group, "file") || reader->request.label_paths.count)
        return;
    int kept = 0;
    for (int i = 0; i < files->count; i++)
        if (!reader_passes_over(reader, files->items[i].path))
            files->items[kept++] = files->items[i];
    files->count = kept;
}

bool reader_run(Reader *reader, const Request *request, Error *error) {
    reader_begin(reader, request);
    if (!reader_check_label_columns(reader, error) ||
        !files_expand(&reader->files, request->paths, error) || !read_label_files(reader, error))
        return false;
    drop_files_passed_over(reader);
    reader->names_cases = reader->files.count > 1;
    for (int i = 0; i < reader->files.count; i++) {
        reader->file = &reader->files.items[i];
        if (!read_file(reader, error))
            return false;
    }
    const char *path = request->paths.items[0];
    if (reader->count == 0 && reader->repairs.unlabelled_windows)
        return FAIL(error, "%s: no window has a %s in enough of its rows; %s", path,
                    reader->task->label_noun, reader->label_hint.text);
    if (reader->count == 0 && reader->repairs.rows_outside_windows)
        return FAIL(error,
                    "%s: no %d rows follow each other without a gap in time; lower "
                    "data.window, or raise data.max_step",
                    path, request->options.window);
    if (reader->count == 0)
        return FAIL(error, "%s: it is empty: it holds no case", path);
    return check_labels_used(reader, error) || FAIL_IN(error, "%s", path);
}
