#include "search/data/reader/reader.h"

#include <stdlib.h>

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

static void add_count(Phrase *line, long count, const char *thing, const char *fate) {
    if (count)
        phrase_list(line,
                    phrase_format("%ld %s%s%s", count, thing, count == 1 ? "" : "s", fate).text);
}

Phrase reader_describe(const Reader *reader) {
    const Repairs *repairs = &reader->repairs;
    Phrase line = {0};
    add_count(&line, reader->files.count > 1 ? reader->files.count : 0, "file", "");
    phrase_list(&line, phrase_format("%.250s", reader->notes.text).text);
    add_count(&line, reader->files.passed_over, "other file", " left out");
    add_count(&line, repairs->title_lines, "line", " above the data left out");
    add_count(&line, repairs->time_gaps, "gap", " in time");
    add_count(&line, repairs->rows_outside_windows, "row", " in no window");
    add_count(&line, repairs->unlabelled_windows, "unlabelled window", " left out");
    add_count(&line, repairs->resized_images, "image", " resized");
    add_count(&line, repairs->missing_values, "missing value", " filled");
    add_count(&line, repairs->wild_values, "wild value", " filled");
    add_count(&line, repairs->wild_cases, "case", " with a wild target left out");
    add_count(&line, repairs->short_cases, "short case", " padded");
    add_count(&line, repairs->long_cases, "long case", " squeezed");
    return line;
}

void reader_free(Reader *reader) {
    files_free(&reader->files);
    warnings_free(&reader->warnings);
    labels_free(&reader->labels);
    labels_free(&reader->groups);
    free(reader->listed.ids);
    free(reader->listed.targets);
    free(reader->arranged.values);
    free(reader->fitted.values);
    pool_free(&reader->pool);
    *reader = (Reader){0};
}
