// Labels in a file of their own, in the order of the cases: a NumPy or IDX array, or text.
#include "search/data/formats/formats.h"
#include "search/data/io/npy.h"
#include "search/data/io/rows.h"
#include "search/data/io/value.h"
#include "search/data/table/names.h"
#include "search/data/table/read_targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_number(const char *text) {
    float value;
    return value_parse(text, '.', &value) == VALUE_NUMBER;
}

// A column before the labels must be a row counter. Any other ids might imply a different order.
static bool check_row(const Rows *rows, long number, long *start, Error *error) {
    double index = -1;
    if (rows->count == 2 && text_to_number(rows->fields[0], &index) && number == 0)
        *start = index == 1;
    return rows->count == 1 || (rows->count == 2 && index == (double)(number + *start)) ||
           FAIL(error, "give one label on each line, in the order of the cases; for targets, set "
                       "data.task: regression");
}

// The first row is a header if it has a name such as "label", or is a word above numbers.
static bool is_header(const Rows *rows, Head head) {
    const char *name = rows->fields[rows->count - 1],
               *next = head.bytes + strcspn(head.bytes, "\r\n");
    next += strspn(next, "\r\n ");
    NameKind kind = name_kind(name);
    if (rows->count == 2)
        return !is_number(rows->fields[0]);
    if (kind == NAME_LABEL || kind == NAME_LIKELY_LABEL || text_equal(name, "y"))
        return !strstr(next, name);
    return !is_number(name) && *next && !next[strspn(next, "0123456789.+-e \r\n")];
}

static bool read_text(Reader *reader, Stream *stream, Head head, Error *error) {
    Rows rows = {0};
    char delimiter = strchr(head.bytes, '\t') ? '\t' : strchr(head.bytes, ';') ? ';' : ',';
    bool ok = rows_begin(&rows, stream, (Dialect){delimiter}, error) && rows_next(&rows, error);
    if (ok && rows.count && is_header(&rows, head))
        ok = rows_next(&rows, error);
    for (long number = 0, start = 0; ok && rows.count; number++) {
        int id;
        const char *text = rows.fields[rows.count - 1];
        ok = (check_row(&rows, number, &start, error) &&
              reader_label(reader, label_is_missing(text) ? "" : text, false, &id, error)) ||
             FAIL_IN(error, "line %ld", rows.line);
        if (ok)
            APPEND(reader->listed.ids, reader->listed.count, id);
        ok = ok && rows_next(&rows, error);
    }
    rows_free(&rows);
    return ok;
}

static bool read_target(const Array *array, size_t index, float *target, Error *error) {
    if (!array_is_text(array) && isfinite(*target = (float)array_number(array, index)))
        return true;
    return target_read(array_text(array, index).text, '.', target, error);
}

static bool read_array_targets(Reader *reader, Stream *stream, Array array, Error *error) {
    size_t width = shape_count_from(array.shape, 1);
    if (!reader_expect_targets(reader, width, NULL, error))
        return false;
    bool ok = array_read(&array, stream, error);
    for (int n = 0; ok && n < array.shape.dims[0]; n++) {
        for (size_t k = 0; ok && k < width; k++)
            ok = read_target(&array, n * width + k, &reader->case_targets[k], error) ||
                 FAIL_IN(error, "index %d", n);
        reader_list_targets(reader);
    }
    free(array.data);
    return ok;
}

// Handles labels with several columns. Zeros and ones are refused as one-hot classes, and other
// values are taken for regression targets.
static bool refuse_one_hot(Reader *reader, Stream *stream, Array array, Error *error) {
    bool ok = array_read(&array, stream, error), is_binary = true;
    for (size_t i = 0; ok && !array_is_text(&array) && i < shape_count(array.shape); i++)
        is_binary &= array_number(&array, i) == 0 || array_number(&array, i) == 1;
    free(array.data);
    Phrase shape = phrase_format("the labels have the shape %s", shape_phrase(array.shape).text);
    return ok && (is_binary || reader_infer_targets(reader, shape.text, error)) &&
           FAIL(error,
                "%s; give one class for each case, not one-hot rows, or set data.task: regression",
                shape.text);
}

bool read_array_labels(Reader *reader, Stream *stream, const Array *header, Error *error) {
    if (!array_check_size(header, stream, error))
        return false;
    if (header->shape.rank < 1)
        return FAIL(error, "the labels are a single value; give one for each case");
    if (reader->task->has_targets)
        return read_array_targets(reader, stream, *header, error);
    if (shape_count_from(header->shape, 1) != 1)
        return refuse_one_hot(reader, stream, *header, error);
    Array one = {header->type, .data = NEW(char, header->type.size)};
    bool ok = true;
    for (int n = 0, id; ok && n < header->shape.dims[0]; n++) {
        ok = stream_read_exactly(stream, one.data, one.type.size, error) &&
             (reader_label(reader, array_text(&one, 0).text, array_is_text(&one), &id, error) ||
              FAIL_IN(error, "index %d", n));
        if (ok)
            APPEND(reader->listed.ids, reader->listed.count, id);
    }
    free(one.data);
    return ok && stream_check_end(stream, error);
}

static bool read_any(Reader *reader, Stream *stream, Error *error) {
    char bytes[HEAD_BYTES + 1];
    Head head;
    Array header;
    size_t before = reader->listed.count;
    if (!head_read(&head, bytes, stream, error))
        return false;
    const char *encoding = reader->request.options.encoding;
    if (encoding && !format_npy.matches(head) && !format_idx.matches(head) &&
        !(stream_decode(stream, encoding, error) && head_read(&head, bytes, stream, error)))
        return false;
    bool ok = format_npy.matches(head) || format_idx.matches(head)
                  ? (format_npy.matches(head) ? npy_read_header : idx_read_header)(stream, &header,
                                                                                   error) &&
                        read_array_labels(reader, stream, &header, error)
              : reader->task->has_targets ? read_target_table(reader, stream, error)
                                          : infer_target_table(reader, stream, error) &&
                                                read_text(reader, stream, head, error);
    return ok && (reader->listed.count > before || FAIL(error, "it is empty: it holds no label"));
}

bool read_label_file(Reader *reader, const char *path, Error *error) {
    Stream stream;
    if (!stream_open(&stream, path, error))
        return false;
    bool ok = read_any(reader, &stream, error);
    stream_close(&stream);
    return ok || FAIL_IN(error, "%s", path);
}

bool read_labels_beside(Reader *reader, const char *sibling, Error *error) {
    if (!reader_needs_labels(reader))
        return true;
    if (!sibling)
        return FAIL(error, "it holds no labels; name their file in data.%s_labels",
                    part_names[reader->request.part]);
    reader_note(reader, "labels in %s", basename(sibling));
    return read_label_file(reader, sibling, error);
}
