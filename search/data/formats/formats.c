#include "search/data/formats/formats.h"

#include "base/numbers.h"
#include "search/data/formats/arrangement.h"
#include "search/data/formats/joined.h"
#include "search/data/io/marks.h"
#include "search/data/table/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const FileFormat *const formats[] = {
#define X(name) &format_##name,
    FORMATS(X)
#undef X
};
static const FileFormat table_format = {.read = read_table, .peek = table_peek, .is_text = true};

#define UTF16_COMPLAINT "it is UTF-16 text; set data.encoding: utf-16"
#define PICTURE_COMPLAINT(name) \
    "it is a " name " picture; convert it to PNG, as by mogrify -format png IN"

// Text too could begin like one of the second list, which counts only if the file has a NUL.
static const struct {
    const char *magic, *complaint;
} unsupported[] =
    {
        {"\xff\xfe", UTF16_COMPLAINT},
        {"\xfe\xff", UTF16_COMPLAINT},
        {"\x80", "it holds pickled Python objects; save the arrays with numpy.savez"},
        {"\x89HDF", "it is HDF5; save the arrays with numpy.savez, as by python3 -c \"import h5py, "
                    "numpy, sys; "
                    "numpy.savez(sys.argv[2], **h5py.File(sys.argv[1]))\" IN OUT.npz"},
        {"\xd0\xcf\x11\xe0", SPREADSHEET_COMPLAINT},
        {"PAR1\x15", "it is Parquet; convert it to CSV, as by " CONVERT_BY_PANDAS("read_parquet")},
},
  binary_unsupported[] = {
      {"BM", PICTURE_COMPLAINT("BMP")},
      {"II*", PICTURE_COMPLAINT("TIFF")},
      {"GIF8", PICTURE_COMPLAINT("GIF")},
      {"RIFF", "it is a WebP picture, a video or a truncated WAV file; save a picture as PNG, and "
               "sound as WAV"},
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

static const FileFormat *match(Head head) {
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->matches(head))
            return formats[i];
    return &table_format;
}

static bool check_is_text(Head head, Error *error) {
    bool has_nul = strlen(head.bytes) < head.size;
    for (int i = 0; i < COUNT_OF(unsupported); i++)
        if (head_starts_with(head, unsupported[i].magic))
            return FAIL(error, "%s", unsupported[i].complaint);
    for (int i = 0; has_nul && i < COUNT_OF(binary_unsupported); i++)
        if (head_starts_with(head, binary_unsupported[i].magic))
            return FAIL(error, "%s", binary_unsupported[i].complaint);
    return !has_nul ||
           FAIL(error,
                "it holds NUL bytes, so it is not text, and it is not a NumPy, MATLAB, IDX, CIFAR, "
                "PNG, JPEG, WAV or FLAC file either; if it is text after all, " NAME_THE_ENCODING);
}

// Finds the format, and decodes text if data.encoding is set. `is_utf8` says what the head is then.
static bool choose_format(const Reader *reader, Stream *stream, const FileFormat **format,
                          bool *is_utf8, Error *error) {
    const char *encoding = reader->request.options.encoding;
    char bytes[HEAD_BYTES + 1];
    Head head;
    if (!head_read(&head, bytes, stream, error))
        return false;
    if (encoding && match(head)->is_text &&
        !(stream_decode(stream, encoding, error) && head_read(&head, bytes, stream, error)))
        return false;
    *format = match(head);
    if (*format == &table_format && !check_is_text(head, error))
        return false;
    // The head may end within a character.
    for (size_t end = head.size; head.size == HEAD_BYTES && end && bytes[end - 1] & 0x80;)
        bytes[--end] = '\0';
    *is_utf8 = !(*format)->is_text || text_is_utf8(bytes);
    return true;
}

static Glimpse peek(Reader *reader) {
    Error ignored;
    Stream stream;
    const FileFormat *format;
    bool is_utf8;
    reader->file = arrangement_typical_file(&reader->files);
    bool ok = stream_open(&stream, reader->file->path, &ignored) &&
              choose_format(reader, &stream, &format, &is_utf8, &ignored);
    Glimpse glimpse =
        ok && format->peek ? format->peek(reader, &stream) : (Glimpse){.has_labels = true};
    stream_close(&stream);
    return glimpse;
}

static bool read_stream(Reader *reader, Stream *stream, Error *error) {
    const FileFormat *format;
    bool is_utf8;
    if (!choose_format(reader, stream, &format, &is_utf8, error) ||
        (!format->peek && !reader_check_keys_for_cases(reader, false, error)))
        return false;
    if (!is_utf8 && !reader->has_warned_of_encoding)
        warnings_add(&reader->warnings,
                     "%s is not UTF-8 text, so its names may look wrong; " NAME_THE_ENCODING,
                     reader->file->path);
    reader->has_warned_of_encoding |= !is_utf8;
    if (format->read(reader, stream, error))
        return true;
    Error cause = *error;
    if (!is_utf8 && !strstr(cause.message, "data.encoding"))
        error_set(error, "%.800s; it is not UTF-8 text, so " NAME_THE_ENCODING, cause.message);
    return false;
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

// True for an empty file, or a short text without a line that starts with a number. A logger that
// is stopped at once leaves such a file, and people leave notes.
static bool holds_no_data(const char *path) {
    enum { SHORT_BYTES = 4096 };
    struct stat status;
    Error ignored;
    Bytes text = {0};
    if (stat(path, &status) != 0 || status.st_size == 0)
        return file_exists(path);
    bool is_prose = file_read(path, SHORT_BYTES, &text, &ignored) &&
                    strlen(text.data) == text.size && text_is_utf8(text.data);
    for (char *rest = text.data, *line; is_prose && (line = strsep(&rest, "\r\n"));)
        is_prose =
            !strspn(line + strspn(line, " \t+-.\""), "0123456789{[(") && !marks_name_length(line);
    free(text.data);
    return is_prose;
}

// Reads the current file, with any that are joined to it, and gives their number. Among files that
// are cases or recordings, one that gives no case does not stop the predictions for the others.
static bool read_files(Reader *reader, int *count, Error *error) {
    const ReadOptions *options = &reader->request.options;
    long cases = reader->count, windows = reader->repairs.unlabelled_windows;
    *count = 1;
    bool ok = options->arrangement == FILES_ARE_SENSORS ? joined_read_sensors(reader, count, error)
              : options->arrangement == FILES_ARE_CHANNELS
                  ? joined_read_channels(reader, count, error)
                  : read_file(reader, error);
    if (reader->count > cases || windows < reader->repairs.unlabelled_windows ||
        reader->labelling == LABELS_INSIDE)
        return ok;
    if (!ok && !reader->request.skips_labels && holds_no_data(reader->file->path)) {
        warnings_add(&reader->warnings, "%s holds no data, and is left out", reader->file->path);
        reader->files.passed_over++;
        return true;
    }
    if (ok && !reader->request.skips_labels) {
        reader->repairs.short_files++;
        return true;
    }
    if (ok)
        error_set(error, "%s: no %d rows follow each other without a break", reader->file->path,
                  options->window);
    return *count < reader->files.count ? reader_skip_file(reader, error) : ok;
}

static bool read_label_files(Reader *reader, Error *error) {
    Files files;
    bool ok = files_expand(&files, reader->request.label_paths, true, error);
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
        if (!reader_passes_over(reader, files->items[i].group))
            files->items[kept++] = files->items[i];
    files->count = kept;
}

static bool find_files(Reader *reader, Error *error) {
    const Request *request = &reader->request;
    Files *files = &reader->files;
    if (!files_expand(files, request->paths, request->options.has_first_rules, error))
        return false;
    Glimpse typical = peek(reader);
    reader->file = NULL;
    if (!arrangement_find_labels(reader, typical, error) || !read_label_files(reader, error))
        return false;
    arrangement_find(reader, typical);
    drop_files_passed_over(reader);
    if (files->unread_pictures)
        warnings_add(&reader->warnings,
                     "%d picture%s left out, such as %s, since nas reads only PNG and JPEG; to "
                     "convert them, run mogrify -format png on them",
                     files->unread_pictures, files->unread_pictures == 1 ? " is" : "s are",
                     files->unread_picture);
    return true;
}

bool reader_run(Reader *reader, const Request *request, Error *error) {
    reader_begin(reader, request);
    if (!reader_check_label_columns(reader, error) || !find_files(reader, error))
        return false;
    reader->names_cases =
        reader->files.count > 1 && request->options.arrangement != FILES_ARE_CHANNELS;
    for (int i = 0, count; i < reader->files.count; i += count) {
        reader->file = &reader->files.items[i];
        if (!read_files(reader, &count, error))
            return false;
        reader->is_described = reader->notes.text[0] != '\0';
    }
    if (!reader_check_usable(reader, error))
        return false;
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
