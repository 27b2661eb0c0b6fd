// NumPy's .npz: a zip archive of .npy arrays. Data sets and checkpoints both use it.
#pragma once

#include "base/file.h"
#include "search/data/io/array.h"

#include <zip.h>

// Opens an archive, or returns NULL. Close it with zip_discard.
zip_t *npz_open(const char *path, Error *error);

// Like npz_open, for a file that is already open. Its messages leave out the path.
zip_t *npz_open_stream(Stream *stream, const char *path, Error *error);

// Names are matched in any case. Give an array's name without ".npy".
bool npz_has_array(zip_t *archive, const char *name);
bool npz_read_array(zip_t *archive, const char *name, Array *array, Error *error);

// Reads only the header, and leaves the values in the stream. Close that also after a failure.
bool npz_open_array(zip_t *archive, const char *name, Stream *stream, Array *header, Error *error);

// Reads an entry as it is, and puts a NUL after it.
bool npz_read_text(zip_t *archive, const char *entry, Bytes *text, Error *error);

// The name of an entry without ".npy", or "" if it is no array.
Phrase npz_array_name(zip_t *archive, zip_int64_t index);

Phrase npz_list_arrays(zip_t *archive);

// Builds an archive in memory, then replaces the file atomically.
typedef struct {
    zip_source_t *memory;
    zip_t *archive;
    bool failed;
} NpzWriter;

NpzWriter npz_begin(void);
void npz_add_floats(NpzWriter *writer, const char *name, Shape shape, const float *values);
void npz_add_array(NpzWriter *writer, const char *name, const Array *array);
void npz_add_text(NpzWriter *writer, const char *entry, const char *text);
bool npz_finish(NpzWriter *writer, const char *path, Error *error);

// In place of npz_finish, gives the file's bytes. Release them also after a failure.
bool npz_pack(NpzWriter *writer, Bytes *bytes, Error *error);
