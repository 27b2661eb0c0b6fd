#include "search/data/reader/reader.h"

#include <stdlib.h>

Shape request_case_shape(const Request *request) {
    return request->model             ? request->model->shape
           : request->case_shape.rank ? request->case_shape
                                      : request->options.shape;
}

void reader_begin(Reader *reader, const Request *request) {
    *reader = (Reader){.request = *request, .learnt = request->options};
    if (request->model) {
        reader->targets = request->model->targets;
        reader->request.task = request->model->task;
    }
    reader->task = reader->request.task ?: tasks[0];
    reader->case_targets = POOL_NEW(&reader->pool, float, MAX_TARGETS);
}

bool reader_passes_over(const Reader *reader, const char *group) {
    const Request *request = &reader->request;
    return request->withheld &&
           (labels_find(request->withheld, group) >= 0) != request->takes_withheld;
}

Phrase reader_headline(const Reader *reader) {
    Phrase line = {0};
    if (reader->files.count > 1)
        line = phrase_format("%d files", reader->files.count);
    phrase_list(&line, reader->notes.text);
    if (reader->labelling != LABELS_INSIDE)
        phrase_list(&line, reader->labelling == LABELS_BY_FILE   ? "labelled by their names"
                           : reader->labelling == LABELS_BY_LIST ? "labelled by a list"
                                                                 : "labelled by their folders");
    return line;
}

static void add_count(Warnings *lines, long count, const char *thing, const char *fate) {
    if (count)
        warnings_add(lines, "%ld %s%s%s", count, thing, count == 1 ? "" : "s", fate);
}

Warnings reader_account(const Reader *reader) {
    const Repairs *repairs = &reader->repairs;
    Warnings lines = {0};
    for (int i = 0; i < reader->decisions.count; i++)
        warnings_add(&lines, "%s", reader->decisions.items[i]);
    add_count(&lines, reader->files.passed_over, "other file", " left out");
    add_count(&lines, repairs->title_lines, "line", " above the data left out");
    add_count(&lines, repairs->repeated_headers, "repeated header", " left out");
    add_count(&lines, repairs->stray_lines, "stray line",
              phrase_format(" left out, such as %s", repairs->first_stray.text).text);
    add_count(&lines, repairs->reversed_logs, "log",
              " with the newest row first, read oldest first");
    add_count(&lines, repairs->time_gaps, "gap", " in time");
    add_count(&lines, repairs->rows_outside_windows, "row", " in no window");
    add_count(&lines, repairs->short_files, "file", " without a whole window");
    add_count(&lines, repairs->unlabelled_windows, "unlabelled window", " left out");
    add_count(&lines, repairs->resized_images, "image", " resized");
    add_count(&lines, repairs->resampled_files, "file", " resampled");
    add_count(&lines, repairs->remixed_files, "file", " brought to the usual number of channels");
    add_count(&lines, repairs->cropped_clips, "long case", " cut to the loudest stretch");
    add_count(&lines, repairs->missing_values, "missing value", " filled");
    add_count(&lines, repairs->wild_values, "wild value", " filled");
    add_count(&lines, repairs->wild_cases, "case", " with a wild target left out");
    add_count(&lines, repairs->short_cases, "short case", " padded");
    add_count(&lines, repairs->long_cases, "long case", " squeezed");
    add_count(&lines, repairs->unusable_cases, "case", " without a prediction");
    return lines;
}

char *reader_describe(const Reader *reader) {
    Warnings lines = reader_account(reader);
    char *rest = text_join((const char *const *)lines.items, lines.count, ", ");
    char *text = text_format("%s%s%s", reader_headline(reader).text, lines.count ? ", " : "", rest);
    free(rest);
    warnings_free(&lines);
    return text;
}

void reader_free(Reader *reader) {
    files_free(&reader->files);
    warnings_free(&reader->warnings);
    warnings_free(&reader->decisions);
    labels_free(&reader->labels);
    labels_free(&reader->groups);
    free(reader->listed.ids);
    free(reader->listed.targets);
    free(reader->arranged.values);
    free(reader->fitted.values);
    pool_free(&reader->pool);
    *reader = (Reader){0};
}
