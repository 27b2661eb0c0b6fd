// The bytes of a file that may be gzipped, or of an entry in a zip archive.
#pragma once

#include "base/error.h"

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
bool stream_skip(Stream *stream, size_t size, Error *error);

// Fails if bytes are left. Only reading to the end, as this does, verifies a checksum.
bool stream_check_end(Stream *stream, Error *error);

bool stream_rewind(Stream *stream, Error *error);

void stream_close(Stream *stream);
