// The bytes of a file that may be gzipped, or of an entry in a zip archive.
#pragma once

#include "base/file.h"

#include <zip.h>
#include <zlib.h>

// A zeroed Stream can be closed.
typedef struct {
    gzFile file;
    zip_t *archive;
    zip_int64_t index;
    zip_file_t *entry;
    size_t position;
    size_t size; // SIZE_MAX for a gzipped file, whose size is not known
} Stream;

bool stream_open(Stream *stream, const char *path, Error *error);
bool stream_open_memory(Stream *stream, const void *data, size_t size, Error *error);
bool stream_open_entry(Stream *stream, zip_t *archive, zip_int64_t index, Error *error);

// Reads `size` bytes, or fewer at the end. Compressed data that is cut or damaged is an error.
bool stream_read(Stream *stream, void *data, size_t size, size_t *got, Error *error);

bool stream_read_exactly(Stream *stream, void *data, size_t size, Error *error);

// Reads what is left, which must be under `limit` bytes, and puts a NUL after it. Release the bytes
// also after a failure.
bool stream_read_rest(Stream *stream, size_t limit, Bytes *bytes, Error *error);

// Replaces a stream at its first byte with one that holds its text as UTF-8. The encoding is a name
// that iconv knows.
bool stream_decode(Stream *stream, const char *encoding, Error *error);

bool stream_skip(Stream *stream, size_t size, Error *error);

// Fails if bytes are left. Only reading to the end, as this does, verifies a checksum.
bool stream_check_end(Stream *stream, Error *error);

bool stream_rewind(Stream *stream, Error *error);

void stream_close(Stream *stream);
