// The file formats. Each reads a stream from its first byte and emits its cases. Its messages give
// the line or entry, and reader_run adds the file.
#pragma once

#include "search/data/io/array.h"
#include "search/data/reader/emit.h"

// Reads all the files of a request, and tells each one's format from its first bytes. Release the
// reader also after a failure. Messages name the file.
bool reader_run(Reader *reader, const Request *request, Error *error);

// The UCI optical digits, which are compiled in.
bool reader_run_digits(Reader *reader, const Request *request, Error *error);

typedef struct {
    Shape shape; // of rank 0 if no synthetic data is asked for
    int classes, cases;
} Synthetic;

// Noisy waves whose frequency gives their class, or is their target.
bool reader_run_synthetic(Reader *reader, const Request *request, Synthetic synthetic, int seed,
                          Error *error);

// True if the paths lead to archives with arrays named for that part.
bool reader_offers(Names paths, Part part);

// The first bytes of a file, with a NUL after them.
typedef struct {
    const char *bytes;
    size_t size;
} Head;

enum { HEAD_BYTES = 1 << 16 };

// Each X(name) stands for a read_name.c that defines is_name and read_name. The first match wins,
// and any other file is a table. CIFAR has no magic number, so it comes last.
#define FORMATS(X) X(npy) X(npz) X(idx) X(image) X(arff) X(ts) X(cifar)

#define X(name) \
    bool is_##name(Head head), read_##name(Reader *reader, Stream *stream, Error *error);
FORMATS(X)
#undef X

// Reads the head into `bytes`, and rewinds.
bool head_read(Head *head, char bytes[HEAD_BYTES + 1], Stream *stream, Error *error);

bool head_starts_with(Head head, const char *magic);

// The first line that is neither empty nor a comment, and all that follows it.
const char *head_skip_comments(Head head);

// Chooses the shape for images from the reader's `image_sizes`: the median height and width, and
// colour if any image has it. `is_used` says which files count, and NULL means all.
Shape image_usual_shape(const Reader *reader, const bool *is_used);

// Reads an IDX header into the array's type and shape, and leaves its data NULL.
bool idx_read_header(Stream *stream, Array *array, Error *error);

// Emits the cases of an array [cases, ...] whose header has been read.
bool read_array_cases(Reader *reader, Stream *stream, const Array *header, Axes axes, Error *error);

// Each appends to the reader's list of labels: an array whose header has been read, or a file.
bool read_array_labels(Reader *reader, Stream *stream, const Array *header, Error *error);
bool read_label_file(Reader *reader, const char *path, Error *error);

// Reads the labels from the file `sibling`, which may be NULL, unless the user named a label file.
// It serves the formats that hold no labels.
bool read_labels_beside(Reader *reader, const char *sibling, Error *error);
