// One array saved with numpy.save, with its labels in a second file.
#include "base/file.h"
#include "search/data/formats/formats.h"
#include "search/data/io/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool is_npy(Head head) {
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

bool read_npy(Reader *reader, Stream *stream, Error *error) {
    Array header;
    if (!npy_read_header(stream, &header, error))
        return false;
    reader_note(reader, "NumPy array %s", shape_phrase(header.shape).text);
    char *sibling = sibling_labels(reader->file->path);
    bool ok = read_labels_beside(reader, sibling, error) &&
              read_array_cases(reader, stream, &header, AXES_AUTO, error);
    free(sibling);
    return ok;
}
