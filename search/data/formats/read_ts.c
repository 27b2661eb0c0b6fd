// The .ts format of aeon and sktime: @keywords, then a line for each case, with commas between
// values, colons between channels, and the label last.
#include "search/data/formats/formats.h"
#include "search/data/formats/series.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Reader *reader;
    bool has_labels, has_timestamps, has_equal_lengths;
    Labels declared;
    Shape first; // the first case's shape
    long count;
    Floats floats;
} Ts;

// A table's header may begin with @ too, as in "@timestamp,x,y".
static bool is_ts(Head head) {
    const char *text = head_skip_comments(head);
    return text[0] == '@' && (strcasestr(text, "@problemName") || strcasestr(text, "@classLabel") ||
                              strcasestr(text, "@data"));
}

static bool read_keyword(Ts *ts, char *line, bool *is_data, Error *error) {
    char *rest;
    const char *keyword = strtok_r(line, " \t", &rest), *value = strtok_r(NULL, " \t", &rest);
    bool is_true = value && strcasecmp(value, "true") == 0;
    if (keyword[0] != '@')
        return FAIL(error, "'%.40s' comes before @data, and is not a keyword", keyword);
    *is_data = strcasecmp(keyword, "@data") == 0;
    if (strcasecmp(keyword, "@timestamps") == 0)
        ts->has_timestamps = is_true;
    if (strcasecmp(keyword, "@equallength") == 0)
        ts->has_equal_lengths = is_true;
    if (strcasecmp(keyword, "@targetlabel") == 0 && is_true) {
        ts->has_labels = true;
        return !reader_needs_labels(ts->reader) ||
               reader_infer_targets(ts->reader, "the file says @targetLabel", error);
    }
    if (strcasecmp(keyword, "@classlabel") != 0 || !is_true)
        return true;
    ts->has_labels = true;
    for (const char *name; (name = strtok_r(NULL, " \t", &rest));) {
        int id;
        if (!labels_add_name(&ts->declared, labels_spell(name).text, &id, error))
            return false;
    }
    return true;
}

// Turns "(time,value),(time,value)" into "value,value" in place. A time may hold colons.
static bool drop_timestamps(char *line, Error *error) {
    char *to = line;
    for (char *from = line; *from; from++) {
        if (*from != '(') {
            *to++ = *from;
            continue;
        }
        char *close = strchr(from, ')'), *comma = close ? memrchr(from, ',', close - from) : NULL;
        if (!comma)
            return FAIL(error, "'%.40s' is not (time,value)", from);
        size_t length = close - comma - 1;
        to = (char *)memmove(to, comma + 1, length) + length;
        from = close;
    }
    *to = '\0';
    return true;
}

static bool check_shape(Ts *ts, Shape shape, Error *error) {
    if (!ts->first.rank)
        ts->first = shape;
    return (shape.dims[0] == ts->first.dims[0] &&
            (!ts->has_equal_lengths || shape.dims[1] == ts->first.dims[1])) ||
           FAIL(error, "the case has the shape %s, but the first has %s; is the file truncated?",
                shape_phrase(shape).text, shape_phrase(ts->first).text);
}

static bool read_case(Ts *ts, char *line, Error *error) {
    ts->count++;
    if (ts->has_timestamps && !drop_timestamps(line, error))
        return false;
    char *colon = ts->has_labels ? strrchr(line, ':') : NULL;
    if (ts->has_labels && !colon)
        return FAIL(error, "no label follows a colon; is the file truncated?");
    if (colon)
        *colon = '\0';
    const char *label = colon ? line_trim(colon + 1) : NULL;
    if (label && ts->declared.count && !label_is_missing(label) &&
        labels_find(&ts->declared, labels_spell(label).text) < 0)
        return FAIL(error, "the label '%.40s' is not among those of @classLabel", label);
    Case item = case_of(NULL, (Shape){0}, AXES_CHANNELS_FIRST, ts->count);
    return series_parse(&ts->floats, line, ':', &item, error) &&
           check_shape(ts, item.shape, error) &&
           (!label || reader_annotate(ts->reader, &item, label, error)) &&
           reader_emit(ts->reader, item, error);
}

static bool read_ts(Reader *reader, Stream *stream, Error *error) {
    Ts ts = {reader};
    Lines lines = {stream};
    bool ok = true, is_data = false;
    reader_note(reader, ".ts series");
    reader->has_any_lengths = true;
    for (char *line; ok && (ok = lines_next_content(&lines, &line, error)) && line;)
        ok = (is_data ? read_case(&ts, line, error) : read_keyword(&ts, line, &is_data, error)) ||
             FAIL_IN(error, "line %ld", lines.number) ||
             (ts.count && reader_skip_case(reader, ts.count, NULL, error));
    lines_free(&lines);
    labels_free(&ts.declared);
    free(ts.floats.values);
    return ok && (is_data || FAIL(error, "it has no @data line; is the file truncated?"));
}

const FileFormat format_ts = {is_ts, read_ts, .is_text = true};
