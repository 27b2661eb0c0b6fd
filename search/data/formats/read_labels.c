// Labels in a file of their own, in the order of the cases: a NumPy or IDX array, or text.
#include "search/data/formats/formats.h"
#include "search/data/io/npy.h"
#include "search/data/io/rows.h"
#include "search/data/io/value.h"
#include "search/data/table/names.h"
#include "search/data/table/read_targets.h"

#include <string.h>

static bool is_number(const char *text) {
    float value;
    return value_parse(text, '.', &value) == VALUE_NUMBER;
}

// A column before the labels must count the rows, or else it may stand for another order.
static bool check_row(const Rows *rows, long number, long *start, Error *error) {
    double index = -1;
    if (rows->count == 2 && text_to_number(rows->fields[0], &index) && number == 0)
        *start = index == 1;
    return rows->count == 1 || (rows->count == 2 && index == (double)(number + *start)) ||
           FAIL(error, "give one label on each line, in the order of the cases; for targets, set "
                       "data.task: regression");
}

// A word above numbers is a header too.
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
    bool ok = rows_begin(&rows, stream, delimiter, error) && rows_next(&rows, error);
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

static bool read_any(Reader *reader, Stream *stream, Error *error) {
    char bytes[HEAD_BYTES + 1];
    Head head;
    Array header;
    size_t before = reader->listed.count;
    if (!head_read(&head, bytes, stream, error))
        return false;
    bool ok = is_npy(head) || is_idx(head)
                  ? (is_npy(head) ? npy_read_header : idx_read_header)(stream, &header, error) &&
                        read_array_labels(reader, stream, &header, error)
              : reader->regresses ? read_target_table(reader, stream, error)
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
