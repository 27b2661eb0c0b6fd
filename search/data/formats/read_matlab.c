// MATLAB's files. Their variables are read just like the arrays of a NumPy archive.
#include "base/numbers.h"
#include "base/system.h"
#include "search/data/formats/formats.h"
#include "search/data/formats/matlab.h"
#include "search/data/io/npz.h"

#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONVERT                                                                                    \
    "python3 -c \"import numpy, scipy.io, sys; numpy.savez(sys.argv[2], **{k: v.squeeze() for k, " \
    "v "                                                                                           \
    "in scipy.io.loadmat(sys.argv[1]).items() if k[0] != '_'})\" IN OUT.npz"

enum { CHUNK = 1 << 15 };

static bool is_matlab(Head head) {
    return head_starts_with(head, "MATLAB ") && strlen(head.bytes) < head.size;
}

static void add_array(void *writer, const char *name, const Array *array) {
    npz_add_array(writer, name, array);
}

// Unpacks the next `size` bytes, to verify their checksum, and adds what they hold to `total`.
static bool check_packed(Stream *stream, size_t size, double *total, Error *error) {
    unsigned char packed[CHUNK], unpacked[CHUNK];
    z_stream zip = {0};
    int status = inflateInit(&zip);
    bool ok = true;
    while (ok && status == Z_OK && (size || zip.avail_in || !zip.avail_out)) {
        if (!zip.avail_in) {
            zip.next_in = packed;
            size -= zip.avail_in = MIN(size, CHUNK);
            ok = stream_read_exactly(stream, packed, zip.avail_in, error);
        }
        zip.next_out = unpacked;
        zip.avail_out = CHUNK;
        status = inflate(&zip, Z_NO_FLUSH);
    }
    *total += (double)zip.total_out;
    inflateEnd(&zip);
    return ok && (status == Z_STREAM_END || FAIL(error, "it is damaged")) &&
           stream_skip(stream, size, error);
}

// matio fills in zeros where a file of version 5 to 7 is cut or damaged, so this walks through its
// elements first. Each has a type and a size in 32 bits. `total` gets their unpacked bytes.
static bool check_elements(Stream *stream, double *total, Error *error) {
    enum { HEADER = 128, COMPRESSED = 15 };
    unsigned char header[HEADER];
    if (!stream_rewind(stream, error) || !stream_read_exactly(stream, header, HEADER, error))
        return false;
    bool is_big_endian = header[HEADER - 2] == 'M';
    if (header[HEADER - (is_big_endian ? 4 : 3)] != 1) { // version 7.3 is HDF5, which checks itself
        *total = FREE_EXPANSION_BYTES + (double)stream->size * MAX_EXPANSION;
        return true;
    }
    for (*total = 0; stream->position < stream->size;) {
        uint32_t tag[2];
        if (!stream_read_exactly(stream, tag, sizeof tag, error))
            return false;
        uint32_t type = is_big_endian ? be32toh(tag[0]) : le32toh(tag[0]);
        uint32_t size = is_big_endian ? be32toh(tag[1]) : le32toh(tag[1]);
        *total += size;
        if (!(type == COMPRESSED ? check_packed(stream, size, total, error)
                                 : stream_skip(stream, size, error)))
            return false;
    }
    return system_check_memory(2 * *total, error);
}

// Writes the variables to a file as an archive, and ends the process.
__attribute__((noreturn)) static void convert(MatlabRead *read, const char *path, double bytes,
                                              int file) {
    rlim_t seconds = (rlim_t)(5 + bytes / 1e7);
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    close(STDERR_FILENO);
    Error ignored;
    Bytes archive;
    NpzWriter writer = npz_begin();
    bool ok = read(path, fmin(bytes, system_memory() / 16), add_array, &writer) &&
              npz_pack(&writer, &archive, &ignored);
    for (ssize_t count; ok && archive.size;
         archive = (Bytes){archive.data + count, archive.size - count})
        ok = (count = write(file, archive.data, archive.size)) > 0;
    _exit(!ok);
}

// matio trusts the sizes within an element, and can crash if they are damaged. So it runs in a
// process of its own, which leaves a whole archive only if all went well.
static zip_t *convert_apart(MatlabRead *read, const char *path, double bytes, Error *error) {
    int file = memfd_create("arrays", MFD_CLOEXEC);
    pid_t child = file < 0 ? -1 : fork();
    if (child == 0)
        convert(read, path, bytes, file);
    if (child < 0)
        error_set(error, "cannot start a process to read it: %s", strerror(errno));
    else
        error_set(
            error,
            "it is damaged, holds no arrays or two with one name, or is too large for the memory");
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    zip_t *archive =
        child > 0 && lseek(file, 0, SEEK_END) > 0 ? zip_fdopen(file, ZIP_RDONLY, NULL) : NULL;
    if (!archive && file >= 0)
        close(file);
    return archive;
}

zip_t *matlab_open(const char *path, Stream *stream, Error *error) {
    void *module = dlopen("nas-matlab.so", RTLD_NOW);
    MatlabRead *read = module ? (MatlabRead *)dlsym(module, "nas_matlab_read") : NULL;
    double bytes;
    bool ok =
        (read ||
         FAIL(error,
              "it is a MATLAB file; build nas with libmatio-dev, or convert it by " CONVERT)) &&
        (stream->size != SIZE_MAX || FAIL(error, "it is a gzipped MATLAB file; gunzip it")) &&
        check_elements(stream, &bytes, error);
    return ok ? convert_apart(read, path, bytes, error) : NULL;
}

static Glimpse peek_matlab(const Reader *reader, Stream *stream) {
    Error ignored;
    return archive_peek(reader, matlab_open(reader->file->path, stream, &ignored));
}

static bool read_matlab(Reader *reader, Stream *stream, Error *error) {
    reader_note(reader, "MATLAB file");
    return archive_read(reader, matlab_open(reader->file->path, stream, error), error);
}

const FileFormat format_matlab = {is_matlab, read_matlab, peek_matlab};
