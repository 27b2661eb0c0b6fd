// MATLAB's files. Their variables are read just like the arrays of a NumPy archive.
#include "base/numbers.h"
#include "base/system.h"
#include "search/data/formats/formats.h"
#include "search/data/formats/matlab.h"
#include "search/data/io/npz.h"

#include <dlfcn.h>
#include <endian.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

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

static bool add_variables(NpzWriter *writer, const char *path, Stream *stream, Error *error) {
    void *module = dlopen("nas-matlab.so", RTLD_NOW);
    MatlabRead *read = module ? (MatlabRead *)dlsym(module, "nas_matlab_read") : NULL;
    if (!read)
        return FAIL(error,
                    "it is a MATLAB file; build nas with libmatio-dev, or convert it by " CONVERT);
    if (stream->size == SIZE_MAX)
        return FAIL(error, "it is a gzipped MATLAB file; gunzip it");
    double bytes;
    return check_elements(stream, &bytes, error) &&
           (read(path, fmin(bytes, system_memory() / 16), add_array, writer) ||
            FAIL(error, "it is damaged, or too large for the memory"));
}

zip_t *matlab_open(const char *path, Stream *stream, Error *error) {
    Error ignored;
    NpzWriter writer = npz_begin();
    bool ok = add_variables(&writer, path, stream, error);
    writer.failed |= !ok;
    return npz_reopen(&writer, ok ? error : &ignored);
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
