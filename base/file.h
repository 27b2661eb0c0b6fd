// Whole files in and out. Messages here give the cause and the path.
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    char *data; // release with free()
    size_t size;
} Bytes;

bool file_exists(const char *path);
bool folder_exists(const char *path);

// Fails unless the path is a readable file with something in it.
bool file_check(const char *path, Error *error);

// Reads a file of at most `limit` bytes, and puts a NUL after them.
bool file_read(const char *path, size_t limit, Bytes *bytes, Error *error);

// Reads a file that nas has written. Callers take a failure for damage, so a lack of memory ends
// the process instead.
bool file_read_stored(const char *path, Bytes *bytes, Error *error);

// The suffix of a file that is still being written. A crash can leave such a file behind.
#define FILE_PARTIAL ".partial"

// Atomic and durable: after a crash the path holds either the old content or the new.
bool file_replace(const char *path, const void *data, size_t size, Error *error);

// Creates a folder and any missing parents.
bool folder_create(const char *path, Error *error);

// Creates the folder `path`, or else the first free one of `path`-2, `path`-3, and so on. Processes
// that do so at once each get their own. Returns its path, to release with free(), or NULL.
char *folder_create_numbered(const char *path, Error *error);

// `path` taken relative to `folder`, which is itself relative to the working directory.
char *path_absolute(const char *folder, const char *path);

// The absolute path with its links followed. The file itself need not exist.
char *path_resolve(const char *path);

// The folder that holds a path.
char *path_folder(const char *path);
