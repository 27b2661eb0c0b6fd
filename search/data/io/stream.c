#include "search/data/io/stream.h"

#include "base/numbers.h"
#include "base/system.h"
#include "search/data/io/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 };

// Takes ownership of the descriptor, and closes it on failure.
static bool open_descriptor(Stream *stream, int descriptor) {
    struct stat status;
    *stream = (Stream){.file = fstat(descriptor, &status) == 0 ? gzdopen(descriptor, "rb") : NULL};
    if (!stream->file) {
        close(descriptor);
        return false;
    }
    gzbuffer(stream->file, CHUNK);
    stream->size = gzdirect(stream->file) ? (size_t)status.st_size : SIZE_MAX;
    return true;
}

bool stream_open(Stream *stream, const char *path, Error *error) {
    *stream = (Stream){0};
    if (!file_check(path, error))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return (descriptor >= 0 && open_descriptor(stream, descriptor)) ||
           FAIL(error, "cannot read %s: %s", path, strerror(errno));
}

bool stream_open_memory(Stream *stream, const void *data, size_t size, Error *error) {
    *stream = (Stream){0};
    int descriptor = memfd_create("data", MFD_CLOEXEC);
    bool written = descriptor >= 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size;
    if (!written && descriptor >= 0)
        close(descriptor);
    return (written && open_descriptor(stream, descriptor)) ||
           FAIL(error, "cannot unpack the data: %s", strerror(errno));
}

bool stream_open_entry(Stream *stream, zip_t *archive, zip_int64_t index, Error *error) {
    *stream = (Stream){.archive = archive, .index = index};
    if (index < 0)
        return FAIL(error, "it is missing");
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) == 0)
        stream->entry = zip_fopen_index(archive, index, 0);
    if (!stream->entry)
        return FAIL(error, "%s", zip_strerror(archive));
    stream->size = status.size;
    return true;
}

static bool read_entry(Stream *stream, void *data, size_t size, size_t *got, Error *error) {
    zip_int64_t count = zip_fread(stream->entry, data, size);
    *got = MAX(count, 0);
    stream->position += *got;
    return count >= 0 || FAIL(error, "it is damaged (%s)", zip_file_strerror(stream->entry));
}

static bool read_file(Stream *stream, void *data, size_t size, size_t *got, Error *error) {
    *got = gzfread(data, 1, size, stream->file);
    stream->position += *got;
    int code;
    gzerror(stream->file, &code);
    if (code == Z_ERRNO)
        return FAIL(error, "%s", strerror(errno));
    if (code != Z_OK)
        return FAIL(error, "the gzip data is %s", code == Z_BUF_ERROR ? "truncated" : "damaged");
    return stream->size != SIZE_MAX || stream->position <= FREE_EXPANSION_BYTES ||
           stream->position / MAX_EXPANSION <= (size_t)gzoffset(stream->file) ||
           FAIL(error, "it unpacks to more than %d times its size; if that is right, gunzip it",
                MAX_EXPANSION);
}

bool stream_read(Stream *stream, void *data, size_t size, size_t *got, Error *error) {
    return (stream->archive ? read_entry : read_file)(stream, data, size, got, error);
}

bool stream_read_exactly(Stream *stream, void *data, size_t size, Error *error) {
    size_t got;
    return stream_read(stream, data, size, &got, error) &&
           (got == size || FAIL(error, "it is truncated after %zu bytes", stream->position));
}

bool stream_read_rest(Stream *stream, size_t limit, Bytes *bytes, Error *error) {
    *bytes = (Bytes){0};
    for (size_t capacity = CHUNK, got;; capacity *= 2) {
        if (bytes->size >= limit || (stream->size != SIZE_MAX && stream->size >= limit))
            return FAIL(error, "it is larger than %s", system_phrase_bytes((double)limit).text);
        char *larger = realloc(bytes->data, capacity);
        if (!larger)
            return FAIL(error, "not enough memory to read it");
        bytes->data = larger;
        if (!stream_read(stream, larger + bytes->size, capacity - bytes->size, &got, error))
            return false;
        if ((bytes->size += got) < capacity) {
            larger[bytes->size] = '\0';
            return true;
        }
    }
}

// No character takes more than four times as many bytes in UTF-8.
static bool convert(iconv_t converter, Bytes from, Bytes *to, const char *encoding, Error *error) {
    size_t left = from.size, room = 4 * from.size;
    char *end = to->data = malloc(room + 1);
    if (!end)
        return FAIL(error, "not enough memory to decode it");
    iconv(converter, &from.data, &left, &end, &room);
    to->size = end - to->data;
    return left == 0 || FAIL(error, "its byte %zu is not text in %s; correct data.encoding",
                             from.size - left + 1, encoding);
}

bool stream_decode(Stream *stream, const char *encoding, Error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL(error, "data.encoding: '%.40s' is unknown; `iconv -l` lists the encodings",
                    encoding);
    Bytes stored, text = {0};
    bool ok = stream_read_rest(stream, (size_t)(system_memory() / 4), &stored, error) &&
              convert(converter, stored, &text, encoding, error);
    iconv_close(converter);
    free(stored.data);
    stream_close(stream);
    ok = ok && stream_open_memory(stream, text.data, text.size, error);
    free(text.data);
    return ok;
}

bool stream_skip(Stream *stream, size_t size, Error *error) {
    char chunk[CHUNK];
    for (size_t step; size; size -= step) {
        step = MIN(size, sizeof chunk);
        if (!stream_read_exactly(stream, chunk, step, error))
            return false;
    }
    return true;
}

bool stream_check_end(Stream *stream, Error *error) {
    char extra;
    size_t got;
    return stream_read(stream, &extra, 1, &got, error) &&
           (got == 0 || FAIL(error, "it is damaged: it is longer than its header says"));
}

bool stream_rewind(Stream *stream, Error *error) {
    stream->position = 0;
    if (!stream->archive)
        return gzrewind(stream->file) == 0 || FAIL(error, "it cannot be read a second time");
    zip_fclose(stream->entry);
    return stream_open_entry(stream, stream->archive, stream->index, error);
}

void stream_close(Stream *stream) {
    if (stream->file)
        gzclose(stream->file);
    if (stream->entry)
        zip_fclose(stream->entry);
    *stream = (Stream){0};
}
