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

typedef struct {
    bool (*matches)(Head head);
    bool (*read)(Reader *reader, Stream *stream, Error *error);
    // NULL if a file always holds cases, with their labels in it or beside it.
    Glimpse (*peek)(const Reader *reader, Stream *stream);
    bool is_text;
} FileFormat;

// Each X(name) stands for a read_name.c that defines format_name. The first match wins,
// and any other file is a table. CIFAR has no magic number, so it comes last.
#define FORMATS(X) X(npy) X(npz) X(idx) X(image) X(sound) X(matlab) X(json) X(arff) X(ts) X(cifar)

#define X(name) extern const FileFormat format_##name;
FORMATS(X)
#undef X

#define CONVERT_BY_PANDAS(function)                     \
    "python3 -c \"import pandas, sys; pandas." function \
    "(sys.argv[1]).to_csv(sys.argv[2], index=False)\" IN OUT.csv"
#define SPREADSHEET_COMPLAINT \
    "it is a spreadsheet; save it as CSV, as by " CONVERT_BY_PANDAS("read_excel")

// Reads the head into `bytes`, and rewinds.
bool head_read(Head *head, char bytes[HEAD_BYTES + 1], Stream *stream, Error *error);

bool head_starts_with(Head head, const char *magic);

// The first line that is neither empty nor a comment, and all that follows it.
const char *head_skip_comments(Head head);

// Chooses the shape for images from the reader's `image_sizes`: the median height and width, and
// colour if any image has it. `is_used` says which files count, and NULL means all.
Shape image_usual_shape(const Reader *reader, const bool *is_used);

// The same for clips of sound, from the reader's `clip_seconds`: a length that holds 95% of them.
Shape sound_usual_shape(const Reader *reader, const bool *is_used);

// Reads an IDX header into the array's type and shape, and leaves its data NULL.
bool idx_read_header(Stream *stream, Array *array, Error *error);

// Emits the cases of an array [cases, ...] whose header has been read.
bool read_array_cases(Reader *reader, Stream *stream, const Array *header, Axes axes, Error *error);

typedef struct {
    Phrase name;
    Array array;
    bool is_label; // whatever its name
} NamedArray;

// Returns the length of an array's time axis, which is its longest, or 0 if it has too many axes to
// be the channels of a recording.
int array_count_steps(Shape shape);

// True if an array of that name holds a recording's labels.
bool array_is_label(const ReadOptions *options, const char *name);

// Cuts a recording into cases. Its channels are the longest arrays, except for its times and
// labels.
bool read_steps(Reader *reader, const NamedArray *arrays, int count, Error *error);

// Returns the variables of a MATLAB file as an archive of arrays, or NULL.
zip_t *matlab_open(const char *path, Stream *stream, Error *error);

// These take an archive of arrays, which may be NULL after a failure, and discard it.
Glimpse archive_peek(const Reader *reader, zip_t *archive);
bool archive_read(Reader *reader, zip_t *archive, Error *error);

// True if an array of this shape is a recording, and not cases that a model can take as they are.
bool array_is_recording(const Reader *reader, Shape shape);

// Each appends to the reader's list of labels: an array whose header has been read, or a file.
bool read_array_labels(Reader *reader, Stream *stream, const Array *header, Error *error);
bool read_label_file(Reader *reader, const char *path, Error *error);

// Reads the labels from the file `sibling`, which may be NULL, unless the user named a label file.
// It serves the formats that hold no labels.
bool read_labels_beside(Reader *reader, const char *sibling, Error *error);
