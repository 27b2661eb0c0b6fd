#include "search/data/io/npz.h"

#include "search/data/io/npy.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// libzip has to seek, so a gzipped archive is unpacked into a temporary file.
static FILE *unpack(Stream *stream, Error *error) {
    FILE *file = tmpfile();
    char chunk[1 << 16];
    bool written = file != NULL, read = true;
    for (size_t got = 1; written && read && got;) {
        read = stream_read(stream, chunk, sizeof chunk, &got, error);
        written = fwrite(chunk, 1, got, file) == got && fflush(file) == 0;
    }
    if (written && read)
        return file;
    if (read)
        error_set(error, "cannot unpack it: %s", strerror(errno));
    if (file)
        fclose(file);
    return NULL;
}

zip_t *npz_open_stream(Stream *stream, const char *path, Error *error) {
    bool is_gzipped = stream->size == SIZE_MAX;
    FILE *unpacked = is_gzipped ? unpack(stream, error) : NULL;
    if (is_gzipped && !unpacked)
        return NULL;
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = unpacked ? zip_source_filep_create(unpacked, 0, -1, &cause)
                                    : zip_source_file_create(path, 0, -1, &cause);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!archive) {
        error_set(error, "it is truncated or damaged (%s)", zip_error_strerror(&cause));
        zip_source_free(source);
    }
    zip_error_fini(&cause);
    return archive;
}

zip_t *npz_open(const char *path, Error *error) {
    Stream stream;
    if (!stream_open(&stream, path, error))
        return NULL;
    zip_t *archive = npz_open_stream(&stream, path, error);
    if (!archive)
        error_prefix(error, "%s", path);
    stream_close(&stream);
    return archive;
}

// Finds an entry. It tries an exact match first, which is faster, and right if two names differ
// only in case.
static zip_int64_t locate(zip_t *archive, const char *name, const char *suffix) {
    char *entry = text_format("%s%s", name, suffix);
    zip_int64_t index = zip_name_locate(archive, entry, 0);
    if (index < 0)
        index = zip_name_locate(archive, entry, ZIP_FL_NOCASE);
    free(entry);
    return index;
}

bool npz_has_array(zip_t *archive, const char *name) {
    return locate(archive, name, ".npy") >= 0;
}

bool npz_open_array(zip_t *archive, const char *name, Stream *stream, Array *header, Error *error) {
    *header = (Array){0};
    return stream_open_entry(stream, archive, locate(archive, name, ".npy"), error) &&
           npy_read_header(stream, header, error);
}

bool npz_read_array(zip_t *archive, const char *name, Array *array, Error *error) {
    Stream stream;
    bool ok =
        npz_open_array(archive, name, &stream, array, error) && array_read(array, &stream, error);
    stream_close(&stream);
    if (!ok) {
        free(array->data);
        array->data = NULL;
        error_prefix(error, "array %s", name);
    }
    return ok;
}

bool npz_read_text(zip_t *archive, const char *entry, Bytes *text, Error *error) {
    *text = (Bytes){0};
    Stream stream;
    if (!stream_open_entry(&stream, archive, locate(archive, entry, ""), error))
        return FAIL_IN(error, "%s", entry);
    *text = (Bytes){stream.size < INT_MAX ? calloc(stream.size + 1, 1) : NULL, stream.size};
    bool ok = (text->data || FAIL(error, "it is too large")) &&
              stream_read_exactly(&stream, text->data, text->size, error) &&
              stream_check_end(&stream, error);
    stream_close(&stream);
    if (!ok) {
        free(text->data);
        text->data = NULL;
        error_prefix(error, "%s", entry);
    }
    return ok;
}

Phrase npz_array_name(zip_t *archive, zip_int64_t index) {
    const char *entry = zip_get_name(archive, index, 0) ?: "", *suffix = strstr(entry, ".npy");
    return phrase_format("%.*s", suffix ? (int)(suffix - entry) : 0, entry);
}

Phrase npz_list_arrays(zip_t *archive) {
    Phrase list = {0};
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *entry = zip_get_name(archive, i, 0), *suffix = strstr(entry, ".npy");
        phrase_append(&list, "%s%.*s", i ? ", " : "", suffix ? (int)(suffix - entry) : -1, entry);
    }
    return list;
}

NpzWriter npz_begin(void) {
    NpzWriter writer = {.memory = zip_source_buffer_create(NULL, 0, 0, NULL)};
    if (writer.memory)
        writer.archive = zip_open_from_source(writer.memory, ZIP_TRUNCATE, NULL);
    writer.failed = !writer.archive;
    if (writer.archive)
        zip_source_keep(writer.memory);
    return writer;
}

// libzip 1.7 fills in static variables as it opens its first archive, and may refuse another
// thread's archive meanwhile. So the first is opened before there are threads.
__attribute__((constructor)) static void open_first_archive(void) {
    NpzWriter writer = npz_begin();
    zip_discard(writer.archive);
    zip_source_free(writer.memory);
}

// Adds an uncompressed entry, and takes ownership of `data`.
static void add_entry(NpzWriter *writer, const char *entry, char *data, size_t size) {
    zip_source_t *source =
        data && !writer->failed ? zip_source_buffer(writer->archive, data, size, 1) : NULL;
    zip_int64_t index = source ? zip_file_add(writer->archive, entry, source, 0) : -1;
    if (!source)
        free(data);
    else if (index < 0)
        zip_source_free(source);
    // Trained weights hardly compress.
    if (index < 0 || zip_set_file_compression(writer->archive, index, ZIP_CM_STORE, 0) != 0)
        writer->failed = true;
}

void npz_add_array(NpzWriter *writer, const char *name, const Array *array) {
    char header[256], *entry = text_format("%s.npy", name);
    size_t header_size = npy_format_array(array, header), size = array_bytes(array);
    char *data = malloc(header_size + size);
    if (data)
        memcpy(mempcpy(data, header, header_size), array->data, size);
    add_entry(writer, entry, data, header_size + size);
    free(entry); // NOLINT(clang-analyzer-unix.Malloc): libzip frees the data
}

void npz_add_floats(NpzWriter *writer, const char *name, Shape shape, const float *values) {
    npz_add_array(writer, name,
                  &(Array){{'f', sizeof(float), IS_BIG_ENDIAN}, shape, .data = (char *)values});
}

void npz_add_text(NpzWriter *writer, const char *entry, const char *text) {
    add_entry(writer, entry, strdup(text), strlen(text));
} // NOLINT(clang-analyzer-unix.Malloc): libzip frees the copy

static bool read_back(zip_source_t *memory, Bytes *bytes) {
    zip_stat_t status;
    if (zip_source_stat(memory, &status) != 0 || zip_source_open(memory) != 0)
        return false;
    *bytes = (Bytes){malloc(status.size), status.size};
    bool ok = bytes->data && zip_source_read(memory, bytes->data, bytes->size) == (long)bytes->size;
    zip_source_close(memory);
    return ok;
}

bool npz_pack(NpzWriter *writer, Bytes *bytes, Error *error) {
    *bytes = (Bytes){0};
    bool closed = !writer->failed && zip_close(writer->archive) == 0;
    if (!closed && writer->archive)
        zip_discard(writer->archive);
    bool ok = closed && read_back(writer->memory, bytes);
    zip_source_free(writer->memory);
    return ok || FAIL(error, "not enough memory for the archive");
}

bool npz_finish(NpzWriter *writer, const char *path, Error *error) {
    Bytes bytes;
    bool ok = (npz_pack(writer, &bytes, error) || FAIL_IN(error, "%s", path)) &&
              file_replace(path, bytes.data, bytes.size, error);
    free(bytes.data);
    return ok;
}
