#include "search/data/reader/emit.h"

#include "base/system.h"
#include "search/data/io/value.h"
#include "search/data/reader/gaps.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool reader_open_text(const Reader *reader, Stream *stream, const char *path, Error *error) {
    const char *encoding = reader->request.options.encoding;
    return stream_open(stream, path, error) &&
           (!encoding || stream_decode(stream, encoding, error));
}

bool reader_needs_labels(const Reader *reader) {
    return !reader->request.skips_labels && !reader->request.label_paths.count &&
           reader->labelling == LABELS_INSIDE;
}

bool reader_check_keys_for_cases(const Reader *reader, bool may_have_groups, Error *error) {
    const ReadOptions *options = &reader->request.options;
    may_have_groups |= reader->file && reader->file->listed_group;
    bool names_groups = options->group && !may_have_groups && !option_is(options->group, "file");
    const char *key = options->window           ? "window"
                      : options->id             ? "id"
                      : options->channels.count ? "channels"
                      : options->rate > 0       ? "rate"
                      : names_groups            ? "group"
                                                : NULL;
    return !key || reader->request.model ||
           FAIL(error,
                "data.%s applies to text tables and to recordings, and this holds finished cases",
                key);
}

bool reader_infer_targets(Reader *reader, const char *reason, Error *error) {
    if (reader->request.task)
        return true;
    reader->inferred_task = &task_regression;
    reader->task_reason = phrase_format("%s", reason);
    return FAIL(error, "%s", reason);
}

bool reader_check_label_columns(Reader *reader, Error *error) {
    return reader->request.options.label.count <= 1 || reader->task->has_targets ||
           (reader_infer_targets(reader, "data.label lists several columns", error) &&
            FAIL(error, "data.label lists several columns, but a case has only one class"));
}

bool reader_expect_targets(Reader *reader, size_t count, const char *const *names, Error *error) {
    Names *targets = &reader->targets;
    if (targets->count)
        return count == (size_t)targets->count ||
               FAIL(error, "it has %zu target%s for each case, but %s has %d", count,
                    count == 1 ? "" : "s",
                    reader->request.model ? "the training data" : "the first file", targets->count);
    if (count > MAX_TARGETS)
        return FAIL(error, "there are more than %d targets for each case", MAX_TARGETS);
    *targets = (Names){POOL_NEW(&reader->pool, const char *, count), (int)count};
    for (int k = 0; k < targets->count; k++) {
        const char *name = names ? names[k] : "";
        bool is_fit = name[0] && strlen(name) <= MAX_LABEL_BYTES && text_is_utf8(name);
        targets->items[k] =
            pool_adopt(&reader->pool, is_fit ? text_format("%s", name) : text_format("%d", k + 1));
    }
    return true;
}

bool target_read(const char *text, char mark, float *target, Error *error) {
    return value_read(text, mark, target, error) &&
           (!isnan(*target) || FAIL(error, "the target is missing"));
}

bool reader_add_label(Reader *reader, Labels *labels, const char *text, int *id, Error *error) {
    const Preprocessing *model = reader->request.model;
    double number;
    if (labels_add(labels, text, id, error))
        return true;
    if (!text_to_number(text, &number) || isnan(number) || number == floor(number))
        return false;
    Phrase name = text_of_number(number);
    if (model && labels_find(&model->classes, name.text) < 0)
        return FAIL(error, "the label %.40s has a fraction, and is none of the classes", text);
    return reader_infer_targets(reader, phrase_format("the label %.6g has a fraction", number).text,
                                error) &&
           labels_add_name(labels, name.text, id, error);
}

bool reader_label(Reader *reader, const char *text, bool verbatim, int *id, Error *error) {
    const Preprocessing *model = reader->request.model;
    if (verbatim || (model && labels_find(&model->classes, text) >= 0))
        return labels_add_name(&reader->labels, text, id, error);
    return reader_add_label(reader, &reader->labels, text, id, error);
}

static bool annotate_target(Reader *reader, Case *item, const char *text, Error *error) {
    item->targets = reader->case_targets;
    return reader_expect_targets(reader, 1, NULL, error) &&
           target_read(text, '.', reader->case_targets, error);
}

bool reader_annotate(Reader *reader, Case *item, const char *text, Error *error) {
    if (!reader_needs_labels(reader))
        return true;
    return reader->task->has_targets ? annotate_target(reader, item, text, error)
                                     : reader_label(reader, label_is_missing(text) ? "" : text,
                                                    false, &item->label, error);
}

// As a class, the name of a folder or file is taken exactly as it is spelled. A target may hold a
// dot, so it loses only the file's extension.
static bool annotate_by_path(Reader *reader, Case *item, Error *error) {
    Phrase name = reader->labelling != LABELS_BY_FILE ? phrase_format("%s", reader->file->folder)
                  : reader->task->has_targets         ? file_stem(reader->file)
                                                      : file_class(reader->file);
    return reader->task->has_targets ? annotate_target(reader, item, name.text, error)
                                     : reader_label(reader, name.text, true, &item->label, error);
}

bool reader_fail_with_hint(const Reader *reader, Error *error) {
    Error cause = *error;
    const char *hint = reader->label_hint.text;
    return FAIL(error, "%s%s%s", cause.message, hint[0] ? "; " : "", hint);
}

static bool add_group(Reader *reader, const char *name, int *id, Error *error) {
    const Labels *groups = &reader->groups;
    if (groups->count && text_equal(groups->names[reader->last_group], name)) {
        *id = reader->last_group;
        return true;
    }
    *id = reader->last_group = labels_intern(&reader->groups, name);
    return (groups->count <= MAX_GROUPS ||
            FAIL(error, "there are more than %d groups", MAX_GROUPS)) &&
           (text_is_utf8(name) ||
            FAIL(error, "the group's name is not UTF-8 text; " NAME_THE_ENCODING));
}

bool reader_group(Reader *reader, const char *text, int *id, Error *error) {
    if (label_is_missing(text) || strlen(text) > MAX_LABEL_BYTES)
        return FAIL(error, "the group is missing, or longer than %d bytes", MAX_LABEL_BYTES);
    return add_group(reader, labels_spell(text).text, id, error);
}

bool reader_expect(const Reader *reader, double count, Shape shape, Error *error) {
    if (!shape_is_valid(shape) || shape_count(shape) > MAX_CASE_VALUES)
        return FAIL(error, "a case has the shape %s, and must have 1 to %d values",
                    shape_phrase(shape).text, MAX_CASE_VALUES);
    double cases = (double)reader->count + count;
    // Asking for the free memory takes longer than reading a small file.
    return !reader->request.keeps_cases || (count <= 1 && reader->count > 0) ||
           system_check_memory(cases * (double)shape_count(shape) * sizeof(float), error) ||
           FAIL_IN(error, "%.0f cases of the shape %s", cases, shape_phrase(shape).text);
}

void reader_note(Reader *reader, const char *format, ...) {
    if (reader->is_described || reader->mutes_notes)
        return;
    Phrase note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    phrase_list(&reader->notes, note.text);
}

void reader_decide(Reader *reader, const char *format, ...) {
    if (reader->is_described || reader->mutes_notes)
        return;
    va_list arguments;
    va_start(arguments, format);
    APPEND(reader->decisions.items, reader->decisions.count, text_vformat(format, arguments));
    va_end(arguments);
}

Case case_of(float *values, Shape shape, Axes axes, long row) {
    return (Case){.shape = shape,
                  .axes = axes,
                  .values = values,
                  .label = NO_LABEL,
                  .group = NO_GROUP,
                  .row = row};
}

void reader_list_targets(Reader *reader) {
    LabelList *listed = &reader->listed;
    size_t width = reader->targets.count;
    listed->targets = memory_extend(listed->targets, listed->count, width * sizeof(float));
    memcpy(listed->targets + listed->count++ * width, reader->case_targets, width * sizeof(float));
}

bool reader_take_label(Reader *reader, const char *things, Case *item, Error *error) {
    LabelList *listed = &reader->listed;
    if (listed->taken == listed->count)
        return FAIL(error, "there are more %s than the %zu labels", things, listed->count);
    if (reader->task->has_targets)
        item->targets = listed->targets + listed->taken++ * reader->targets.count;
    else
        item->label = listed->ids[listed->taken++];
    return true;
}

// Gives a case the label and the group that all of its file's cases share, if any.
static bool take_from_file(Reader *reader, Case *item, Error *error) {
    if (reader->labelling != LABELS_INSIDE && !reader->request.skips_labels &&
        !annotate_by_path(reader, item, error))
        return false;
    if (reader->file && option_is(reader->request.options.group, "file") &&
        !add_group(reader, reader->file->group, &item->group, error))
        return false;
    return !reader->file || !reader->file->listed_group ||
           reader_group(reader, reader->file->listed_group, &item->group, error);
}

static bool complete(Reader *reader, Case *item, Error *error) {
    if (reader->listed_groups)
        item->group = reader->listed_groups[reader->count - reader->file_start];
    if (!take_from_file(reader, item, error))
        return false;
    bool lacks_label = item->label == NO_LABEL && !item->targets && !reader->request.row_sink;
    if (lacks_label && reader->listed.count && !reader_take_label(reader, "cases", item, error))
        return false;
    if (lacks_label && !reader->listed.count && !reader->request.skips_labels)
        return FAIL(error, "it has no %s", reader->task->label_noun);
    return reader->count < INT_MAX || FAIL(error, "there are more than %d cases", INT_MAX);
}

static bool arrange(Reader *reader, Case *item, Error *error) {
    static const char *const readings[] = {[AXES_CHANNELS_FIRST] = "channels first",
                                           [AXES_CHANNELS_LAST] = "channels last",
                                           [AXES_NO_CHANNELS] = "one channel"};
    const Request *request = &reader->request;
    bool is_open = item->axes == AXES_AUTO && item->shape.rank > 1;
    if (!case_arrange(item, &request->options, request->model ? request->model->shape : (Shape){0},
                      &reader->arranged, error))
        return false;
    if (is_open && reader->count == 0)
        reader_note(reader, "%s", readings[item->axes]);
    return true;
}

// The gaps that end a signal are its padding, not missing values.
static bool count_repairs(Reader *reader, const Case *item, Error *error) {
    const Preprocessing *model = reader->request.model;
    size_t count = shape_count(item->shape), gaps = gaps_count(item->values, count);
    if (gaps == count && !reader->request.options.window)
        return FAIL(error, "all its values are missing");
    if (item->shape.rank == 2 && !reader->request.options.shape.rank) {
        int length = gaps_trimmed_length(item->values, item->shape);
        gaps -= (size_t)item->shape.dims[0] * (item->shape.dims[1] - length);
        reader->repairs.short_cases += model && length < model->shape.dims[1];
        reader->repairs.long_cases += model && length > model->shape.dims[1];
    }
    reader->repairs.missing_values += (long)gaps;
    return true;
}

static bool hand_over(Reader *reader, Case *item, Error *error) {
    const Request *request = &reader->request;
    if (item->group != NO_GROUP && reader_passes_over(reader, reader->groups.names[item->group]))
        return true;
    if (item->values &&
        !(arrange(reader, item, error) && count_repairs(reader, item, error) &&
          (!request->model || preprocessing_apply(request->model, item, &reader->fitted, error))))
        return false;
    reader->has_sink_failed = !request->sink(request->state, reader, item, error);
    return !reader->has_sink_failed;
}

bool reader_emit(Reader *reader, Case item, Error *error) {
    bool ok = complete(reader, &item, error) && hand_over(reader, &item, error);
    reader->count += ok;
    return ok;
}

bool reader_emit_row(Reader *reader, Case row, WindowRange nearest, Error *error) {
    const Request *request = &reader->request;
    if (!take_from_file(reader, &row, error))
        return false;
    reader->repairs.rows_without_answer += !nearest.count;
    reader->has_sink_failed = !request->row_sink(request->state, reader, &row, nearest, error);
    return !reader->has_sink_failed;
}

bool reader_check_usable(const Reader *reader, Error *error) {
    return 2 * reader->repairs.unusable_cases <= reader->count ||
           FAIL(error, "%s", reader->first_unusable.message);
}

static bool may_skip(const Reader *reader) {
    enum { ENOUGH_TO_JUDGE = 32 };
    return reader->request.skips_labels && !reader->has_sink_failed &&
           (reader->count < ENOUGH_TO_JUDGE || 2 * reader->repairs.unusable_cases <= reader->count);
}

static bool skip(Reader *reader, long row, const char *id, Error *error) {
    enum { MAX_WARNINGS = 5 };
    if (reader->repairs.unusable_cases++ == 0)
        reader->first_unusable = *error;
    if (reader->repairs.unusable_cases <= MAX_WARNINGS)
        warnings_add(&reader->warnings, "%s; its prediction is left empty", error->message);
    Case item = case_of(NULL, (Shape){0}, AXES_AUTO, row);
    item.id = id;
    reader->count++;
    return hand_over(reader, &item, error);
}

bool reader_skip_case(Reader *reader, long row, const char *id, Error *error) {
    if (!may_skip(reader))
        return false;
    error_prefix(error, "%s", reader->file->path);
    return skip(reader, row, id, error);
}

bool reader_skip_file(Reader *reader, Error *error) {
    return may_skip(reader) && skip(reader, 1, NULL, error);
}
