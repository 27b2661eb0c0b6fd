// Weka's ARFF: an @attribute for each column, then rows. A relational attribute holds a whole
// signal in one quoted field, with \n between its channels.
#include "search/data/formats/formats.h"
#include "search/data/formats/series.h"
#include "search/data/io/value.h"
#include "search/data/reader/matching.h"
#include "search/data/table/names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NONE = -1 };

typedef enum { TYPE_NUMERIC, TYPE_NOMINAL, TYPE_TEXT, TYPE_RELATIONAL } Type;

typedef struct {
    Type type;
    int target; // its index in data.label if that lists several, or NONE
    int place;  // among a case's values, or NONE
} Attribute;

typedef struct {
    Reader *reader;
    Attribute *attributes;
    Labels names; // of the attributes, unless there are too many
    int count, numeric_count;
    int label, relational;        // indices of attributes, or NONE
    int inner_count;              // the attributes nested in the relational one
    bool is_inner, is_label_sure; // state for reading the header
    long cases;
    Floats floats;
} Arff;

static bool starts_with_word(const char *text, const char *word) {
    return strncasecmp(text, word, strlen(word)) == 0 && strchr(" \t\r\n", text[strlen(word)]);
}

static bool is_arff(Head head) {
    return starts_with_word(head_skip_comments(head), "@relation");
}

// Resolves escapes in place, and returns what follows the closing mark, or NULL.
static char *unquote(char *text) {
    char mark = *text, *to = text;
    for (char *from = text + 1; *from; from++) {
        if (*from == mark) {
            *to = '\0';
            return from + 1;
        }
        bool is_escape = *from == '\\' && from[1];
        from += is_escape;
        *to++ = is_escape && *from == 'n' ? '\n' : *from;
    }
    return NULL;
}

// Cuts off the next field, which ends at a comma or, for a name, at a space. Then `rest` is NULL
// if nothing follows.
static bool next_field(char **rest, bool is_name, char **field, Error *error) {
    char *at = *rest;
    while (*at == ' ' || *at == '\t')
        at++;
    *field = at;
    bool is_quoted = *at == '\'' || *at == '"';
    if (is_quoted && !(at = unquote(at)))
        return FAIL(error, "a quotation is not closed; is the file truncated?");
    char *end = is_name ? at + strcspn(at, " \t") : strchrnul(at, ',');
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    if (is_quoted && line_trim(at)[0])
        return FAIL(error, "'%.40s' follows a quotation", at);
    if (end > at && (end[-1] == ' ' || end[-1] == '\t'))
        line_trim(at);
    return true;
}

static Type type_of(const char *text) {
    if (text[0] == '{')
        return TYPE_NOMINAL;
    if (starts_with_word(text, "string") || starts_with_word(text, "date"))
        return TYPE_TEXT;
    return starts_with_word(text, "relational") ? TYPE_RELATIONAL : TYPE_NUMERIC;
}

static bool read_attribute(Arff *arff, char *rest, Error *error) {
    char *name;
    if (!next_field(&rest, true, &name, error))
        return false;
    if (!rest)
        return FAIL(error, "the attribute '%.40s' has no type", name);
    if (arff->count == MAX_COLUMNS || arff->inner_count == MAX_COLUMNS)
        return FAIL(error, "there are more than %d attributes", MAX_COLUMNS);
    if (arff->is_inner) {
        arff->inner_count++;
        return true;
    }
    Type type = type_of(line_trim(rest));
    if (type == TYPE_RELATIONAL && arff->relational != NONE)
        return FAIL(error, "a second relational attribute is not supported");
    if ((arff->is_inner = type == TYPE_RELATIONAL))
        arff->relational = arff->count;
    Names wanted = arff->reader->request.options.label;
    int place = wanted.count - 1;
    while (place >= 0 && strcasecmp(name, wanted.items[place]) != 0)
        place--;
    if (wanted.count < 2 &&
        (place == 0 || (!arff->is_label_sure && name_kind(name) == NAME_LABEL))) {
        arff->label = arff->count;
        arff->is_label_sure = place == 0;
    }
    if (arff->count <= MAX_NAMES)
        matching_add(&arff->names, name);
    APPEND(arff->attributes, arff->count,
           ((Attribute){type, wanted.count > 1 ? place : NONE, NONE}));
    return true;
}

static bool find_targets(Arff *arff, Error *error) {
    Names wanted = arff->reader->request.options.label;
    if (!reader_needs_labels(arff->reader))
        return true;
    for (int k = 0; k < wanted.count; k++) {
        int found = 0;
        for (int i = 0; i < arff->count; i++)
            found += arff->attributes[i].target == k && i != arff->relational;
        if (found != 1)
            return FAIL(error, "data.label names '%.60s', which is not one attribute",
                        wanted.items[k]);
    }
    return reader_expect_targets(arff->reader, wanted.count, wanted.items, error);
}

// Weka's class is the last attribute, and a target if it is numeric. New cases may lack it.
static bool choose_label(Arff *arff, Error *error) {
    const Request *request = &arff->reader->request;
    const ReadOptions *options = &request->options;
    const char *wanted = options->label.count ? options->label.items[0] : NULL;
    bool is_placed = label_is_at_end(options);
    if (wanted && !is_placed && !label_is(options, "none") && !arff->is_label_sure &&
        !request->model)
        return FAIL(error, "data.label names '%.60s', which is not an attribute", wanted);
    if (arff->label == NONE || (is_placed && !request->model)) {
        int end = label_is(options, "first") ? 0 : arff->count - 1;
        if (!wanted && !arff->reader->task->has_targets &&
            arff->attributes[0].type == TYPE_NOMINAL && arff->attributes[end].type == TYPE_NUMERIC)
            end = 0;
        bool is_value =
            arff->attributes[end].type == TYPE_NUMERIC &&
            (request->label_paths.count ||
             (request->model && shape_count(request->model->shape) == (size_t)arff->count));
        arff->label = is_value || end == arff->relational ? NONE : end;
    }
    return arff->label == NONE || arff->attributes[arff->label].type != TYPE_NUMERIC ||
           !reader_needs_labels(arff->reader) ||
           reader_infer_targets(arff->reader, "the class attribute is numeric", error);
}

// Later files and new cases have their values in the order of the first file's attributes.
static void follow_names(Arff *arff) {
    Reader *reader = arff->reader;
    Labels inputs = {0};
    for (int i = 0; i < arff->count; i++)
        if (arff->attributes[i].place != NONE)
            labels_intern(&inputs, arff->names.names[i]);
    if (!reader->request.model && !reader->is_described)
        matching_learn_columns(reader, (const char *const *)inputs.names, inputs.count);
    int count = inputs.count, *places = matching_place_columns(reader, &inputs, &count);
    if (places && inputs.count) {
        for (int i = 0; i < arff->count; i++)
            arff->attributes[i].place = NONE;
        for (int k = 0; k < count; k++)
            arff->attributes[labels_find(&arff->names, inputs.names[places[k]])].place = k;
        arff->numeric_count = count;
    }
    free(places);
    labels_free(&inputs);
}

static bool settle_attributes(Arff *arff, Error *error) {
    if (arff->count == 0 || arff->is_inner)
        return FAIL(error, "it needs @attribute lines, and an @end after a relational one");
    if (!(arff->reader->request.options.label.count > 1 ? find_targets : choose_label)(arff, error))
        return false;
    int texts = 0;
    for (int i = 0; i < arff->count; i++) {
        bool is_input = i != arff->label && arff->attributes[i].target == NONE;
        texts += is_input && arff->attributes[i].type == TYPE_TEXT;
        if (is_input && arff->attributes[i].type <= TYPE_NOMINAL)
            arff->attributes[i].place = arff->numeric_count++;
    }
    if (arff->numeric_count && arff->count <= MAX_NAMES &&
        !arff->reader->request.options.has_first_rules)
        follow_names(arff);
    if ((arff->numeric_count > 0) == (arff->relational != NONE) ||
        (arff->label != NONE && arff->label == arff->relational))
        return FAIL(error, "beside the class, it needs numeric attributes or one relational one");
    reader_note(arff->reader, "ARFF");
    if (arff->label != NONE)
        reader_note(arff->reader, "%s in attribute %d", arff->reader->task->label_noun,
                    arff->label + 1);
    if (texts)
        reader_decide(arff->reader, "without %d of text or dates", texts);
    return floats_reserve(&arff->floats, arff->numeric_count, error);
}

static bool read_signal(Arff *arff, char *field, Case *item, Error *error) {
    item->axes = AXES_CHANNELS_FIRST;
    long line_length = 0; // each line must have a value for each inner attribute
    for (const char *at = field;; at++) {
        line_length += *at == ',';
        if (*at && *at != '\n')
            continue;
        if (line_length + 1 != arff->inner_count)
            return FAIL(error, "a channel has %ld values, but %d are declared", line_length + 1,
                        arff->inner_count);
        line_length = 0;
        if (!*at)
            return series_parse(&arff->floats, field, '\n', item, error);
    }
}

static bool read_target(Reader *reader, const char *field, int place, Case *item, Error *error) {
    if (!reader_needs_labels(reader))
        return true;
    item->targets = reader->case_targets;
    return target_read(field, '.', &reader->case_targets[place], error);
}

static bool read_case(Arff *arff, char *rest, Error *error) {
    arff->cases++;
    if (rest[0] == '{')
        return FAIL(error, "sparse rows are not supported; save the data as dense ARFF");
    float *values = arff->floats.values;
    Case item = case_of(values, SHAPE(arff->numeric_count), AXES_AUTO, arff->cases);
    for (int i = 0; i < arff->count; i++) {
        Attribute attribute = arff->attributes[i];
        char *field;
        if (!rest)
            return FAIL(error, "it has %d of the %d attributes; is the file truncated?", i,
                        arff->count);
        bool ok = next_field(&rest, false, &field, error) &&
                  (i == arff->label        ? reader_annotate(arff->reader, &item, field, error)
                   : i == arff->relational ? read_signal(arff, field, &item, error)
                   : attribute.target != NONE
                       ? read_target(arff->reader, field, attribute.target, &item, error)
                       : attribute.place == NONE ||
                             value_read(field, '.', &values[attribute.place], error));
        if (!ok)
            return FAIL_IN(error, "attribute %d", i + 1);
    }
    if (rest && rest[0])
        return FAIL(error, "it has more fields than the %d attributes", arff->count);
    return reader_emit(arff->reader, item, error);
}

static bool read_keyword(Arff *arff, char *line, bool *is_data, Error *error) {
    if (starts_with_word(line, "@attribute"))
        return read_attribute(arff, line + strlen("@attribute"), error);
    if ((*is_data = starts_with_word(line, "@data")))
        return settle_attributes(arff, error);
    arff->is_inner = false;
    return starts_with_word(line, "@relation") || starts_with_word(line, "@end") ||
           FAIL(error, "'%.40s' comes before @data, and is not a keyword", line);
}

static bool read_arff(Reader *reader, Stream *stream, Error *error) {
    Arff arff = {reader, .label = NONE, .relational = NONE};
    Lines lines = {stream};
    bool ok = true, is_data = false;
    for (char *line; ok && (ok = lines_next_content(&lines, &line, error)) && line;)
        ok = (is_data ? read_case(&arff, line, error)
                      : read_keyword(&arff, line, &is_data, error)) ||
             FAIL_IN(error, "line %ld", lines.number) ||
             (arff.cases && reader_skip_case(reader, arff.cases, NULL, error));
    lines_free(&lines);
    free(arff.attributes);
    labels_free(&arff.names);
    free(arff.floats.values);
    return ok && (is_data || FAIL(error, "it has no @data line; is the file truncated?"));
}

const FileFormat format_arff = {is_arff, read_arff, .is_text = true};
