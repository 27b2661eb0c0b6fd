// One array saved with numpy.save, with its labels in a second file.
#include "base/file.h"
#include "search/data/formats/formats.h"
#include "search/data/io/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_npy(Head head) {
    return head_starts_with(head, NPY_MAGIC);
}

// Returns the label file's path, or NULL: X_train.npy goes with y_train.npy or Y_train.npy.
static char *sibling_labels(const char *path) {
    char *sibling = text_format("%s", path), *name = basename(sibling);
    if (tolower((unsigned char)name[0]) == 'x' && !isalpha((unsigned char)name[1]))
        for (const char *letter = "yY"; *letter; letter++) {
            name[0] = *letter;
            if (file_exists(sibling))
                return sibling;
        }
    free(sibling);
    return NULL;
}

static Glimpse peek_npy(const Reader *reader, Stream *stream) {
    char *sibling = sibling_labels(reader->file->path);
    Glimpse glimpse = {CONTENT_ARRAY, .has_labels = sibling != NULL};
    free(sibling);
    return glimpse;
}

static bool read_recording(Reader *reader, Stream *stream, Array array, Error *error) {
    NamedArray named = {.array = array};
    bool ok = array_read(&named.array, stream, error) && read_steps(reader, &named, 1, error);
    free(named.array.data);
    return ok;
}

static bool read_npy(Reader *reader, Stream *stream, Error *error) {
    Array header;
    if (!npy_read_header(stream, &header, error))
        return false;
    reader_note(reader, "NumPy array %s", shape_phrase(header.shape).text);
    char *sibling = sibling_labels(reader->file->path);
    const ReadOptions *options = &reader->request.options;
    bool is_cut = options->window && array_is_recording(reader, header.shape);
    if (!is_cut && !options->window && options->arrangement == FILES_ARE_RECORDINGS &&
        header.shape.rank < MAX_RANK &&
        !(reader->request.model && header.shape.rank > reader->request.model->shape.rank)) {
        header.shape = shape_join(SHAPE(1), header.shape); // the file is one case
        reader->has_any_lengths = true;
    }
    bool ok = (is_cut || reader_check_keys_for_cases(reader, false, error)) &&
              read_labels_beside(reader, sibling, error) &&
              (is_cut ? read_recording(reader, stream, header, error)
                      : read_array_cases(reader, stream, &header, AXES_AUTO, error));
    free(sibling);
    return ok;
}

const FileFormat format_npy = {is_npy, read_npy, peek_npy};
