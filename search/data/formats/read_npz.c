// Data sets saved with numpy.savez.
#include "base/numbers.h"
#include "search/data/formats/formats.h"
#include "search/data/io/npz.h"

typedef struct {
    Part part; // PART_COUNT if the names serve any part
    const char *values, *labels;
} Pair;

static const Pair known_pairs[] = {
    {PART_TRAIN, "x_train", "y_train"},
    {PART_TRAIN, "train_images", "train_labels"},
    {PART_VALID, "x_valid", "y_valid"},
    {PART_VALID, "x_val", "y_val"},
    {PART_VALID, "val_images", "val_labels"},
    {PART_TEST, "x_test", "y_test"},
    {PART_TEST, "test_images", "test_labels"},
    {PART_COUNT, "x", "y"},
    {PART_COUNT, "arr_0", "arr_1"},
};

bool is_npz(Head head) {
    return head_starts_with(head, "PK\3\4") || head_starts_with(head, "PK\5\6");
}

static const Pair *find_pair(zip_t *archive, Part part) {
    for (int i = 0; i < COUNT_OF(known_pairs); i++)
        if (known_pairs[i].part == part && npz_has_array(archive, known_pairs[i].values))
            return &known_pairs[i];
    return NULL;
}

static bool offers(const char *path, Part part) {
    char bytes[HEAD_BYTES + 1];
    Error ignored;
    Stream stream;
    Head head;
    bool is_archive = stream_open(&stream, path, &ignored) &&
                      head_read(&head, bytes, &stream, &ignored) && is_npz(head);
    zip_t *archive = is_archive ? npz_open_stream(&stream, path, &ignored) : NULL;
    bool found = archive && find_pair(archive, part);
    if (archive)
        zip_discard(archive);
    stream_close(&stream);
    return found;
}

bool reader_offers(Names paths, Part part) {
    Files files;
    Error ignored;
    bool found = files_expand(&files, paths, &ignored) && files.count > 0 &&
                 offers(files.items[0].path, part);
    files_free(&files);
    return found;
}

static bool read_labels(Reader *reader, zip_t *archive, const Pair *pair, int cases, Error *error) {
    Stream stream;
    Array header;
    bool ok = npz_open_array(archive, pair->labels, &stream, &header, error) &&
              (header.shape.dims[0] == cases ||
               FAIL(error, "there are %d cases but %d labels", cases, header.shape.dims[0])) &&
              read_array_labels(reader, &stream, &header, error);
    stream_close(&stream);
    return ok || FAIL_IN(error, "array %s", pair->labels);
}

// Checks the values' size first, so that no time is spent on the labels of an unreadable array.
static bool read_pair(Reader *reader, zip_t *archive, const Pair *pair, Error *error) {
    Stream stream;
    Array header;
    bool ok = (npz_open_array(archive, pair->values, &stream, &header, error) &&
               array_check_size(&header, &stream, error) &&
               reader_expect(reader, header.shape.dims[0], shape_tail(header.shape, 1), error)) ||
              FAIL_IN(error, "array %s", pair->values);
    reader_note(reader, "%s %s", pair->values, shape_phrase(header.shape).text);
    ok = ok &&
         (!reader_needs_labels(reader) ||
          read_labels(reader, archive, pair, header.shape.dims[0], error)) &&
         (read_array_cases(reader, &stream, &header, AXES_AUTO, error) ||
          FAIL_IN(error, "array %s", pair->values));
    stream_close(&stream);
    return ok;
}

static bool read_archive(Reader *reader, zip_t *archive, Error *error) {
    Part part = reader->request.part;
    const Part choices[] = {part, PART_COUNT, PART_TRAIN};
    for (int i = 0; i < COUNT_OF(choices); i++)
        if (find_pair(archive, choices[i])) {
            reader->has_parts = i == 0;
            return read_pair(reader, archive, find_pair(archive, choices[i]), error);
        }
    if (zip_name_locate(archive, "[Content_Types].xml", 0) >= 0)
        return FAIL(error, "it is a spreadsheet; save it as CSV");
    Phrase arrays = npz_list_arrays(archive);
    if (zip_get_num_entries(archive, 0) == 1 && !reader_needs_labels(reader))
        return read_pair(reader, archive, &(Pair){.values = arrays.text}, error);
    return FAIL(error, "it needs the arrays x_%s and y_%s, or x and y, but holds: %s",
                part_names[part], part_names[part], arrays.text);
}

bool read_npz(Reader *reader, Stream *stream, Error *error) {
    zip_t *archive = npz_open_stream(stream, reader->file->path, error);
    if (!archive)
        return false;
    bool ok = read_archive(reader, archive, error);
    zip_discard(archive);
    return ok;
}
