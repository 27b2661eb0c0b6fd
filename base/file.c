#include "base/file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool folder_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool measure(const char *path, size_t *size, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "%s is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
    if (status.st_size == 0)
        return FAIL(error, "%s is empty", path);
    *size = (size_t)status.st_size;
    return true;
}

bool file_check(const char *path, Error *error) {
    size_t size;
    return measure(path, &size, error);
}

bool file_read(const char *path, size_t limit, Bytes *bytes, Error *error) {
    size_t size;
    if (!measure(path, &size, error))
        return false;
    if (size > limit)
        return FAIL(error, "%s has %zu bytes, and the limit is %zu", path, size, limit);
    char *data = malloc(size + 1);
    FILE *file = data ? fopen(path, "rbe") : NULL;
    bool ok = file && fread(data, 1, size, file) == size;
    if (ok) {
        data[size] = '\0';
        *bytes = (Bytes){data, size};
    } else {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        free(data);
    }
    if (file)
        fclose(file);
    return ok;
}

bool file_read_stored(const char *path, Bytes *bytes, Error *error) {
    errno = 0;
    bool ok = file_read(path, INT_MAX, bytes, error);
    if (!ok && errno == ENOMEM)
        memory_exhausted();
    return ok;
}

// Closes the descriptor, and keeps the errno of the first failure.
static bool close_after(int descriptor, bool ok) {
    int cause = errno;
    bool closed = close(descriptor) == 0;
    if (!ok)
        errno = cause;
    return ok && closed;
}

static bool write_durably(const char *path, const char *data, size_t size) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    for (ssize_t written; size > 0; data += written, size -= written) {
        written = write(descriptor, data, size);
        if (written < 0)
            return close_after(descriptor, false);
    }
    return close_after(descriptor, fsync(descriptor) == 0);
}

// EINVAL comes from file systems that cannot sync a folder, and EACCES from a write-only folder.
static bool sync_folder_of(const char *path) {
    char *folder = path_folder(path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    if (descriptor < 0)
        return errno == EACCES;
    return close_after(descriptor, fsync(descriptor) == 0 || errno == EINVAL);
}

bool file_replace(const char *path, const void *data, size_t size, Error *error) {
    char *temporary = text_format("%s" FILE_PARTIAL, path);
    bool ok = write_durably(temporary, data, size) && rename(temporary, path) == 0 &&
              sync_folder_of(path);
    if (!ok) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    return ok;
}

bool folder_create(const char *path, Error *error) {
    char *prefix = text_format("%s/", path);
    bool ok = true;
    for (char *slash = strchr(prefix + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) == 0 ? !sync_folder_of(prefix) : errno != EEXIST)
            ok = FAIL(error, "cannot create the folder %s: %s", prefix, strerror(errno));
        *slash = '/';
    }
    free(prefix);
    return ok;
}

char *folder_create_numbered(const char *path, Error *error) {
    char *parent = path_folder(path);
    bool has_parent = folder_create(parent, error);
    free(parent);
    if (!has_parent)
        return NULL;
    for (int number = 1;; number++) {
        char *folder = number == 1 ? text_format("%s", path) : text_format("%s-%d", path, number);
        bool is_created = mkdir(folder, 0777) == 0, is_taken = !is_created && errno == EEXIST;
        if (is_created && sync_folder_of(folder))
            return folder;
        if (!is_taken)
            error_set(error, "cannot create the folder %s: %s", folder, strerror(errno));
        free(folder);
        if (!is_taken)
            return NULL;
    }
}

char *path_absolute(const char *folder, const char *path) {
    if (path[0] == '/')
        return text_format("%s", path);
    char *base = realpath(folder, NULL);
    char *joined = text_format("%s/%s", base ? base : folder, path);
    free(base);
    return joined;
}

char *path_resolve(const char *path) {
    char *resolved = realpath(path, NULL);
    if (resolved)
        return resolved;
    const char *slash = strrchr(path, '/');
    char *folder = path_folder(path);
    resolved = path_absolute(folder, slash ? slash + 1 : path);
    free(folder);
    return resolved;
}

char *path_folder(const char *path) {
    char *copy = text_format("%s", path);
    char *folder = text_format("%s", dirname(copy));
    free(copy);
    return folder;
}
