// A recording whose channels are arrays, whichever format holds them.
#include "base/numbers.h"
#include "search/data/formats/formats.h"
#include "search/data/reader/matching.h"
#include "search/data/recording/log.h"
#include "search/data/table/names.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

// The values of one channel: every `stride`th element of an array, from `first` on.
typedef struct {
    const Array *array;
    size_t first, stride;
} Strand;

typedef struct {
    Reader *reader;
    int steps;
    const NamedArray *time, *label;
    Strand *strands;
    Labels names; // of the strands
} Steps;

int array_count_steps(Shape shape) {
    int longest = 1, long_axes = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        longest = MAX(longest, shape.dims[axis]);
        long_axes += shape.dims[axis] > 1;
    }
    return shape.rank <= 2 || long_axes <= 1 ? longest : 0;
}

bool array_is_recording(const Reader *reader, Shape shape) {
    const Request *request = &reader->request;
    bool is_flattened = request->model && shape.rank == 2 &&
                        (size_t)shape.dims[1] == shape_count(request->model->shape) &&
                        shape.dims[0] != request->model->shape.dims[0];
    return !request->options.has_first_rules && array_count_steps(shape) && !is_flattened;
}

bool array_is_label(const ReadOptions *options, const char *name) {
    return options->label.count
               ? strcasecmp(name, options->label.items[0]) == 0
               : name_kind(name) == NAME_LABEL || name_kind(name) == NAME_LIKELY_LABEL;
}

static void add_strands(Steps *steps, const NamedArray *named) {
    const Array *array = &named->array;
    size_t count = shape_count(array->shape) / steps->steps;
    bool is_time_first = array->shape.rank < 2 || array->shape.dims[0] == steps->steps;
    for (size_t c = 0; c < count; c++) {
        int known = steps->names.count;
        APPEND(steps->strands, known,
               (is_time_first ? (Strand){array, c, count} : (Strand){array, c * steps->steps, 1}));
        const char *name = named->name.text;
        matching_add(&steps->names,
                     count == 1 && name[0]
                         ? name
                         : phrase_format("%s%s%zu", name, name[0] ? "." : "", c + 1).text);
    }
}

static bool sort_out(Steps *steps, const NamedArray *named, Error *error) {
    const ReadOptions *options = &steps->reader->request.options;
    const char *name = named->name.text;
    size_t count = shape_count(named->array.shape);
    bool is_series =
        array_count_steps(named->array.shape) == steps->steps && !array_is_text(&named->array);
    bool is_time = options->time ? strcasecmp(name, options->time) == 0
                                 : name_kind(name) == NAME_TIME || text_equal(name, "t");
    if ((named->is_label || array_is_label(options, name)) && !steps->label) {
        steps->label = named;
        return count == 1 || count == (size_t)steps->steps || !reader_needs_labels(steps->reader) ||
               FAIL(error, "array %s has %zu labels for %d steps", name, count, steps->steps);
    }
    if (is_time && count == (size_t)steps->steps && is_series && !steps->time)
        steps->time = named;
    else if (is_series && count / steps->steps > MAX_NAMES)
        return FAIL(error, "array %s has more than %d channels", name, MAX_NAMES);
    else if (is_series && name_kind(name) == NAME_PLAIN)
        add_strands(steps, named);
    else
        reader_decide(steps->reader, "without the array %s %s", name,
                      shape_phrase(named->array.shape).text);
    return true;
}

static bool read_label(const Steps *steps, Log *log, size_t step, Error *error) {
    const Array *labels = &steps->label->array;
    size_t index = shape_count(labels->shape) == 1 ? 0 : step;
    if (!steps->reader->task->has_targets)
        return (step > 0 &&
                (index == 0 || (!array_is_text(labels) &&
                                array_number(labels, index) == array_number(labels, index - 1)))) ||
               log_label(log, array_text(labels, index).text, error);
    float *target = &log->step[log->form.channels];
    *target = array_is_text(labels) ? INFINITY : (float)array_number(labels, index);
    return !isinf(*target) || FAIL(error, "the target is text, or infinite");
}

static bool add_step(const Steps *steps, Log *log, const int *places, size_t step, Error *error) {
    for (int c = 0; c < log->form.channels; c++) {
        Strand strand = steps->strands[places[c]];
        log->step[c] = (float)array_number(strand.array, strand.first + step * strand.stride);
        if (isinf(log->step[c]))
            return FAIL(error, "index %zu: a value is infinite, or too large for float32", step);
    }
    Moment moment = {steps->time ? array_number(&steps->time->array, step) : 0, (long)step + 1};
    return ((isfinite(moment.time) || FAIL(error, "the time is not a number")) &&
            (!log->form.has_labels || read_label(steps, log, step, error)))
               ? log_add(log, moment, error)
               : FAIL_IN(error, "index %zu", step);
}

static bool cut(Steps *steps, Error *error) {
    Reader *reader = steps->reader;
    LogForm form = {.has_labels = steps->label && reader_needs_labels(reader),
                    .has_times = steps->time != NULL,
                    .unit = steps->time ? name_time_unit(steps->time->name.text) : 0};
    if (!steps->names.count)
        return FAIL(error, "no array of numbers is left for the values");
    if (reader_needs_labels(reader) && !steps->label && !reader->listed.count)
        return FAIL(error, "it holds no labels; name their array in data.label, or set that to "
                           "folder or file if those are named after the classes");
    if (form.has_labels)
        reader_note(reader, "%s in %s", reader->task->label_noun, steps->label->name.text);
    if (form.has_labels && reader->task->has_targets &&
        !reader_expect_targets(reader, 1, NULL, error))
        return false;
    int *places = matching_place_channels(reader, &steps->names, &form.channels, error);
    if (!places)
        return false;
    Log log;
    bool ok = log_begin(&log, reader, form, error);
    for (int step = 0; ok && step < steps->steps; step++)
        ok = add_step(steps, &log, places, step, error);
    free(places);
    return log_finish(&log, ok, error);
}

// A lone array has no names, so it takes those of the training data if it has as many channels.
static void adopt_names(Steps *steps) {
    Names wanted = steps->reader->request.options.channels;
    if (wanted.count != steps->names.count || labels_find(&steps->names, wanted.items[0]) >= 0)
        return;
    labels_free(&steps->names);
    for (int c = 0; c < wanted.count; c++)
        matching_add(&steps->names, wanted.items[c]);
}

bool read_steps(Reader *reader, const NamedArray *arrays, int count, Error *error) {
    const ReadOptions *options = &reader->request.options;
    if (!reader->request.model &&
        (options->id || (options->group && !option_is(options->group, "file"))))
        return FAIL(error, "data.%s names a column, and a recording in arrays has none",
                    options->id ? "id" : "group");
    Steps steps = {reader, 1};
    for (int i = 0; i < count; i++)
        if (!array_is_text(&arrays[i].array))
            steps.steps = MAX(steps.steps, array_count_steps(arrays[i].array.shape));
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = sort_out(&steps, &arrays[i], error);
    if (count == 1 && steps.names.count)
        adopt_names(&steps);
    ok = ok && cut(&steps, error);
    free(steps.strands);
    labels_free(&steps.names);
    return ok;
}
