// Data sets saved with numpy.savez.
#include "base/numbers.h"
#include "search/data/formats/formats.h"
#include "search/data/io/npz.h"
#include "search/data/reader/matching.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HINTED_ARRAYS = 64 }; // the most entries of an archive that are tried as groups

typedef struct {
    Part part;        // PART_COUNT if the names serve any part
    const char *word; // that names the part in its arrays
    const char *values, *labels;
    bool needs_both; // the name of its values is too common to tell
} Pair;

static const Pair known_pairs[] = {
    {.part = PART_TRAIN, .word = "train", .values = "x_train", .labels = "y_train"},
    {.part = PART_TRAIN, .word = "train", .values = "train_images", .labels = "train_labels"},
    {.part = PART_VALID, .word = "valid", .values = "x_valid", .labels = "y_valid"},
    {.part = PART_VALID, .word = "val", .values = "x_val", .labels = "y_val"},
    {.part = PART_VALID, .word = "val", .values = "val_images", .labels = "val_labels"},
    {.part = PART_TEST, .word = "test", .values = "x_test", .labels = "y_test"},
    {.part = PART_TEST, .word = "test", .values = "test_images", .labels = "test_labels"},
    {.part = PART_COUNT, .word = "", .values = "x", .labels = "y"},
    {.part = PART_COUNT, .word = "", .values = "arr_0", .labels = "arr_1"},
    {.part = PART_COUNT, .word = "", .values = "data", .labels = "labels", .needs_both = true},
};

static bool is_npz(Head head) {
    return head_starts_with(head, "PK\3\4") || head_starts_with(head, "PK\5\6");
}

static const Pair *find_pair(zip_t *archive, Part part) {
    for (int i = 0; i < COUNT_OF(known_pairs); i++)
        if (known_pairs[i].part == part && npz_has_array(archive, known_pairs[i].values) &&
            (!known_pairs[i].needs_both || npz_has_array(archive, known_pairs[i].labels)))
            return &known_pairs[i];
    return NULL;
}

static bool offers(const char *path, Part part) {
    char bytes[HEAD_BYTES + 1];
    Error ignored;
    Stream stream;
    Head head;
    bool is_read =
        stream_open(&stream, path, &ignored) && head_read(&head, bytes, &stream, &ignored);
    bool is_archive = is_read && is_npz(head);
    zip_t *archive = is_archive ? npz_open_stream(&stream, path, &ignored)
                     : is_read && format_matlab.matches(head) ? matlab_open(path, &stream, &ignored)
                                                              : NULL;
    bool found = archive && find_pair(archive, part);
    if (archive)
        zip_discard(archive);
    stream_close(&stream);
    return found;
}

bool reader_offers(Names paths, Part part) {
    Files files;
    Error ignored;
    bool found = files_expand(&files, paths, true, &ignored) && files.count > 0 &&
                 offers(files.items[0].path, part);
    files_free(&files);
    return found;
}

static bool read_labels(Reader *reader, zip_t *archive, const Pair *pair, int cases, Error *error) {
    Stream stream;
    Array header;
    bool ok = npz_open_array(archive, pair->labels, &stream, &header, error) &&
              (header.shape.dims[0] == cases ||
               FAIL(error,
                    "there are %d cases but %d labels; the values' first axis must count the cases",
                    cases, header.shape.dims[0])) &&
              read_array_labels(reader, &stream, &header, error);
    stream_close(&stream);
    return ok || FAIL_IN(error, "array %s", pair->labels);
}

// Finds the array of groups that goes with a pair: the one that data.group names, with the word
// "train" in it replaced by the pair's own, or with that word added. Empty if there is none.
static Phrase find_groups(zip_t *archive, const Pair *pair, const char *name) {
    const char *train = strcasestr(name, "train"), *word = pair->word ?: "";
    Phrase choices[] = {
        train ? phrase_format("%.*s%s%s", (int)(train - name), name, word, train + strlen("train"))
              : phrase_format("%s_%s", name, word),
        phrase_format("%s_%s", word, name), phrase_format("%s", name)};
    bool takes_plain_name = pair->part == PART_TRAIN || !word[0];
    for (int i = 0; i < COUNT_OF(choices) - !takes_plain_name; i++)
        if (npz_has_array(archive, choices[i].text))
            return choices[i];
    return (Phrase){""};
}

static bool list_groups(Reader *reader, const Array *groups, int cases, Error *error) {
    if (groups->shape.rank < 1 || groups->shape.dims[0] != cases ||
        shape_count(groups->shape) != (size_t)cases)
        return FAIL(error, "it has the shape %s, and needs one group for each of the %d cases",
                    shape_phrase(groups->shape).text, cases);
    reader->listed_groups = NEW(int, cases);
    reader->file_start = reader->count;
    for (int n = 0; n < cases; n++)
        if (!reader_group(reader, array_text(groups, n).text, &reader->listed_groups[n], error))
            return FAIL_IN(error, "index %d", n);
    return true;
}

// True for an array with one whole number or word for each case, in which most of them recur.
static bool looks_like_groups(zip_t *archive, const char *name, int cases) {
    Error ignored;
    Stream stream;
    Array array;
    bool fits = npz_open_array(archive, name, &stream, &array, &ignored) && array.shape.rank &&
                array.shape.dims[0] == cases && shape_count(array.shape) == (size_t)cases &&
                array.type.kind != 'b';
    array.data = NULL;
    fits = fits && array_read(&array, &stream, &ignored);
    stream_close(&stream);
    Labels groups = {0};
    for (int n = 0; fits && n < cases; n++) {
        labels_intern(&groups, array_text(&array, n).text);
        fits = groups.count <= MIN(cases / 2, MAX_GROUPS) &&
               (array_is_text(&array) || fmod(array_number(&array, n), 1) == 0);
    }
    fits = fits && groups.count > 1;
    labels_free(&groups);
    free(array.data);
    return fits;
}

static bool is_of_another_part(const char *name) {
    return strcasestr(name, "test") || strcasestr(name, "_val") || strncasecmp(name, "val", 3) == 0;
}

static void hint_at_groups(Reader *reader, zip_t *archive, const Pair *pair, int cases) {
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0) && i < MAX_HINTED_ARRAYS; i++) {
        Phrase name = npz_array_name(archive, i);
        if (name.text[0] && pair->labels && strcasecmp(name.text, pair->labels) != 0 &&
            !is_of_another_part(name.text) && looks_like_groups(archive, name.text, cases)) {
            reader->likely_groups = name;
            return;
        }
    }
}

// Only the training data must have groups. Other cases are scored by group if they have any.
static bool read_groups(Reader *reader, zip_t *archive, const Pair *pair, int cases, Error *error) {
    const char *wanted = reader->request.options.group;
    if (!wanted && !reader->request.model && reader->file == reader->files.items)
        hint_at_groups(reader, archive, pair, cases);
    if (!wanted || option_is(wanted, "file"))
        return true;
    Phrase name = find_groups(archive, pair, wanted);
    if (!name.text[0])
        return reader->request.model ||
               FAIL(error, "data.group names '%.60s', which is none of its arrays: %s", wanted,
                    npz_list_arrays(archive).text);
    Array groups;
    if (!npz_read_array(archive, name.text, &groups, error))
        return false;
    reader_note(reader, "groups in %s", name.text);
    bool ok = list_groups(reader, &groups, cases, error);
    free(groups.data);
    return ok || FAIL_IN(error, "array %s", name.text);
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
         read_groups(reader, archive, pair, header.shape.dims[0], error) &&
         (read_array_cases(reader, &stream, &header, AXES_AUTO, error) ||
          FAIL_IN(error, "array %s", pair->values));
    free(reader->listed_groups);
    reader->listed_groups = NULL;
    stream_close(&stream);
    return ok;
}

// True if the arrays are the channels of one recording. Those named x and y may be that too.
static bool holds_recording(const Reader *reader, zip_t *archive) {
    const Pair *pair = find_pair(archive, PART_COUNT);
    if (reader->request.options.has_first_rules || find_pair(archive, PART_TRAIN) ||
        find_pair(archive, reader->request.part) ||
        zip_name_locate(archive, "[Content_Types].xml", 0) >= 0)
        return false;
    Phrase name = pair ? phrase_format("%s", pair->values) : npz_array_name(archive, 0);
    if (!pair && zip_get_num_entries(archive, 0) > 1)
        return true;
    Error ignored;
    Stream stream;
    Array header;
    bool ok = npz_open_array(archive, name.text, &stream, &header, &ignored);
    stream_close(&stream);
    bool are_cases = pair && npz_has_array(archive, pair->labels) &&
                     !reader->request.options.window &&
                     shape_count(header.shape) != (size_t)array_count_steps(header.shape);
    return ok && !are_cases && array_is_recording(reader, header.shape);
}

// In a recording, y is the label only if x holds all the channels.
static bool is_label_of_steps(const Reader *reader, zip_t *archive, const char *name) {
    if (strcasecmp(name, "y") != 0 || reader->request.options.label.count)
        return array_is_label(&reader->request.options, name);
    Error ignored;
    Stream stream;
    Array x;
    bool is_matrix = npz_open_array(archive, "x", &stream, &x, &ignored) &&
                     shape_count(x.shape) > (size_t)array_count_steps(x.shape);
    stream_close(&stream);
    return is_matrix;
}

static bool read_recording(Reader *reader, zip_t *archive, Error *error) {
    if (zip_get_num_entries(archive, 0) > MAX_NAMES)
        return FAIL(error, "it has more than %d arrays", MAX_NAMES);
    NamedArray *arrays = NEW(NamedArray, zip_get_num_entries(archive, 0));
    int count = 0;
    bool ok = true;
    for (zip_int64_t i = 0; ok && i < zip_get_num_entries(archive, 0); i++) {
        NamedArray *named = &arrays[count];
        named->name = npz_array_name(archive, i);
        named->is_label = is_label_of_steps(reader, archive, named->name.text);
        count += named->name.text[0] != '\0';
        ok =
            !named->name.text[0] || npz_read_array(archive, named->name.text, &named->array, error);
    }
    reader_note(reader, "a recording in arrays");
    ok = ok && read_steps(reader, arrays, count, error);
    for (int i = 0; i < count; i++)
        free(arrays[i].array.data);
    free(arrays);
    return ok;
}

static bool read_archive(Reader *reader, zip_t *archive, Error *error) {
    Part part = reader->request.part;
    if (options_cut_logs(&reader->request.options) && holds_recording(reader, archive))
        return read_recording(reader, archive, error);
    if (zip_name_locate(archive, "[Content_Types].xml", 0) >= 0)
        return FAIL(error, SPREADSHEET_COMPLAINT);
    if (!reader_check_keys_for_cases(reader, true, error))
        return false;
    const Part choices[] = {part, PART_COUNT, PART_TRAIN};
    for (int i = 0; i < COUNT_OF(choices); i++)
        if (find_pair(archive, choices[i])) {
            reader->has_parts = i == 0;
            return read_pair(reader, archive, find_pair(archive, choices[i]), error);
        }
    Phrase arrays = npz_list_arrays(archive);
    if (zip_get_num_entries(archive, 0) == 1 && !reader_needs_labels(reader))
        return read_pair(reader, archive, &(Pair){.values = arrays.text}, error);
    return FAIL(error,
                "it needs the arrays x_%s and y_%s, or x and y, but holds: %.400s; if those are "
                "the channels of a recording, set data.window",
                part_names[part], part_names[part], arrays.text);
}

Glimpse archive_peek(const Reader *reader, zip_t *archive) {
    Glimpse glimpse = {.has_labels = true};
    if (archive && holds_recording(reader, archive))
        glimpse = (Glimpse){CONTENT_RECORDING};
    for (zip_int64_t i = 0;
         glimpse.kind == CONTENT_RECORDING && i < MIN(zip_get_num_entries(archive, 0), MAX_NAMES);
         i++)
        glimpse.has_labels |= is_label_of_steps(reader, archive, npz_array_name(archive, i).text);
    if (archive)
        zip_discard(archive);
    return glimpse;
}

bool archive_read(Reader *reader, zip_t *archive, Error *error) {
    if (!archive)
        return false;
    bool ok = read_archive(reader, archive, error);
    zip_discard(archive);
    return ok;
}

static Glimpse peek_npz(const Reader *reader, Stream *stream) {
    Error ignored;
    return archive_peek(reader, npz_open_stream(stream, reader->file->path, &ignored));
}

static bool read_npz(Reader *reader, Stream *stream, Error *error) {
    return archive_read(reader, npz_open_stream(stream, reader->file->path, error), error);
}

const FileFormat format_npz = {is_npz, read_npz, peek_npz};
