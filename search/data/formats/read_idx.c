// IDX: two zero bytes, an element type, a rank, the dimensions, then the values; all big-endian.
#include "base/numbers.h"
#include "search/data/formats/formats.h"

#include <stdlib.h>
#include <string.h>

static const ElementType types[] = {
    [0x08] = {'u', 1, true}, [0x09] = {'i', 1, true}, [0x0b] = {'i', 2, true},
    [0x0c] = {'i', 4, true}, [0x0d] = {'f', 4, true}, [0x0e] = {'f', 8, true},
};

static bool is_idx(Head head) {
    const unsigned char *magic = (const unsigned char *)head.bytes;
    return head.size >= 4 && !magic[0] && !magic[1] && magic[2] < COUNT_OF(types) &&
           types[magic[2]].size && magic[3] >= 1 && magic[3] <= MAX_RANK;
}

bool idx_read_header(Stream *stream, Array *array, Error *error) {
    unsigned char magic[4], dims[MAX_RANK * 4];
    if (!stream_read_exactly(stream, magic, sizeof magic, error))
        return false;
    if (!is_idx((Head){(char *)magic, sizeof magic}))
        return FAIL(error, "it is not an IDX file");
    *array = (Array){.type = types[magic[2]], .shape.rank = magic[3]};
    if (!stream_read_exactly(stream, dims, (size_t)array->shape.rank * 4, error))
        return false;
    Array sizes = {.type = {'i', 4, true}, .data = (char *)dims};
    for (int axis = 0; axis < array->shape.rank; axis++)
        array->shape.dims[axis] = (int)array_number(&sizes, axis);
    return true;
}

// Returns the label file's path by MNIST's convention, or NULL: train-images-idx3-ubyte goes with
// train-labels-idx1-ubyte.
static char *sibling_labels(const char *path) {
    const char *slash = strrchr(path, '/'), *images = strstr(slash ? slash : path, "images");
    const char *rank = images ? strstr(images, "idx3") : NULL;
    if (!rank)
        return NULL;
    char *sibling =
        text_format("%.*slabels%s", (int)(images - path), path, images + strlen("images"));
    sibling[rank - path + 3] = '1';
    return sibling;
}

static bool read_idx(Reader *reader, Stream *stream, Error *error) {
    Array header;
    if (!idx_read_header(stream, &header, error))
        return false;
    reader_note(reader, "IDX %s", shape_phrase(header.shape).text);
    bool is_grey = header.shape.rank == 3 && reader->request.options.axes == AXES_AUTO;
    char *sibling = sibling_labels(reader->file->path);
    bool ok =
        array_check_size(&header, stream, error) && read_labels_beside(reader, sibling, error) &&
        read_array_cases(reader, stream, &header, is_grey ? AXES_NO_CHANNELS : AXES_AUTO, error);
    free(sibling);
    return ok;
}

const FileFormat format_idx = {is_idx, read_idx};
