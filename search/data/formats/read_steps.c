// A recording whose channels are arrays, whichever format holds them.
#include "base/numbers.h"
#include "search/data/formats/formats.h"
#include "search/data/reader/matching.h"
#include "search/data/recording/log.h"
#include "search/data/table/names.h"
#include "search/data/table/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// The values of one channel: every `stride`th element of an array, from `first` on.
typedef struct {
    const Array *array;
    size_t first, stride;
} Strand;

typedef struct {
    Reader *reader;
    int steps;
    const NamedArray *label, *group;
    Strand time; // its array is NULL if there is none
    double unit;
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

static double value_of(Strand strand, size_t step) {
    return array_number(strand.array, strand.first + step * strand.stride);
}

// True if an array has the same element at a step as at the one before.
static bool repeats(const Array *array, size_t step) {
    size_t size = array->type.size;
    return step > 0 &&
           (shape_count(array->shape) == 1 ||
            memcmp(array->data + step * size, array->data + (step - 1) * size, size) == 0);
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
    if (options->group && strcasecmp(name, options->group) == 0 &&
        (count == 1 || count == (size_t)steps->steps)) {
        steps->group = named;
    } else if (is_time && count == (size_t)steps->steps && is_series && !steps->time.array) {
        steps->time = (Strand){&named->array, 0, 1};
        steps->unit = name_time_unit(name);
        reader_decide(steps->reader, "time in %s", name);
    } else if (is_series && count / steps->steps > MAX_NAMES) {
        return FAIL(error, "array %s has more than %d channels", name, MAX_NAMES);
    } else if (is_series && name_kind(name) == NAME_PLAIN) {
        add_strands(steps, named);
    } else {
        reader_decide(steps->reader, "without the array %s %s", name,
                      shape_phrase(named->array.shape).text);
    }
    return true;
}

static bool read_label(const Steps *steps, Log *log, size_t step, Error *error) {
    const Array *labels = &steps->label->array;
    if (repeats(labels, step))
        return true;
    if (!steps->reader->task->has_targets)
        return log_label(log, array_text(labels, step).text, error);
    float *target = &log->step[log->form.channels];
    *target = array_is_text(labels) ? INFINITY : (float)array_number(labels, step);
    return !isinf(*target) || FAIL(error, "the target is text, or infinite");
}

static bool read_group(const Steps *steps, Log *log, size_t step, Moment *moment, Error *error) {
    Track track = {NO_GROUP};
    if (repeats(&steps->group->array, step))
        return true;
    bool ok = reader_group(steps->reader, array_text(&steps->group->array, step).text, &track.group,
                           error);
    moment->track = log_add_track(log, track);
    return ok;
}

// `moment` is that of the step before.
static bool add_step(const Steps *steps, Log *log, const int *places, Moment *moment,
                     Error *error) {
    size_t step = moment->row++;
    for (int c = 0; c < log->form.channels; c++)
        if (isinf(log->step[c] = (float)value_of(steps->strands[places[c]], step)))
            return FAIL(error, "index %zu: a value is infinite, or too large for float32", step);
    moment->time = steps->time.array ? value_of(steps->time, step) : 0;
    bool ok = (isfinite(moment->time) || FAIL(error, "the time is not a number")) &&
              (!steps->label || read_label(steps, log, step, error)) &&
              (!steps->group || read_group(steps, log, step, moment, error));
    return (ok || FAIL_IN(error, "index %zu", step)) && log_add(log, *moment, error);
}

static bool cut(Steps *steps, Error *error) {
    Reader *reader = steps->reader;
    if (!reader_needs_labels(reader))
        steps->label = NULL;
    LogForm form = {.has_labels = steps->label != NULL,
                    .has_times = steps->time.array != NULL,
                    .unit = steps->unit};
    if (!steps->names.count)
        return FAIL(error, "no array of numbers is left for the values");
    if (reader_needs_labels(reader) && !steps->label && !reader->listed.count)
        return FAIL(error, "it holds no labels; name their array in data.label, or set that to "
                           "folder or file if those are named after the classes");
    if (steps->label)
        reader_note(reader, "%s in %s", reader->task->label_noun, steps->label->name.text);
    if (form.has_labels && reader->task->has_targets &&
        !reader_expect_targets(reader, 1, NULL, error))
        return false;
    int *places = matching_place_channels(reader, &steps->names, &form.channels, error);
    if (!places)
        return false;
    Log log;
    bool ok = log_begin(&log, reader, form, error);
    for (Moment moment = {0}; ok && moment.row < steps->steps;)
        ok = add_step(steps, &log, places, &moment, error);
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

// Takes the first clock for the time, and leaves out other clocks and counters. Channels that are
// wanted stay.
static void leave_out_clocks(Steps *steps) {
    const ReadOptions *options = &steps->reader->request.options;
    int count = MIN(steps->steps, TREND_VALUES), left = steps->names.count;
    bool *is_wanted = NEW(bool, left + 1);
    for (int c = 0; c < options->channels.count; c++)
        is_wanted[matching_find(&steps->names, options->channels.items[c]) + 1] = true;
    Labels kept = {0};
    for (int c = 0; c < steps->names.count; c++) {
        const char *name = steps->names.names[c];
        double values[TREND_VALUES];
        for (int i = 0; i < count; i++)
            values[i] = value_of(steps->strands[c], i);
        bool has_clock = steps->time.array || options->time;
        Trend trend = is_wanted[c + 1] || left == 1 || name_is_channel(name)
                          ? TREND_NONE
                          : trend_of(values, count, (TrendClues){name, c == 0, has_clock});
        if (trend == TREND_NONE)
            steps->strands[labels_intern(&kept, name)] = steps->strands[c];
        else if (trend == TREND_CLOCK && !has_clock)
            steps->time = steps->strands[c];
        if (trend != TREND_NONE)
            reader_decide(steps->reader,
                          "%s %s, which runs like a clock or counts; data.channels overrules this",
                          trend == TREND_CLOCK && !has_clock ? "time in" : "without", name);
        left -= trend != TREND_NONE;
    }
    labels_free(&steps->names);
    steps->names = kept;
    free(is_wanted);
}

bool read_steps(Reader *reader, const NamedArray *arrays, int count, Error *error) {
    const ReadOptions *options = &reader->request.options;
    if (!reader->request.model && options->id)
        return FAIL(error, "data.id applies to text tables, and this is none");
    Steps steps = {reader, 1};
    for (int i = 0; i < count; i++)
        if (!array_is_text(&arrays[i].array))
            steps.steps = MAX(steps.steps, array_count_steps(arrays[i].array.shape));
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = sort_out(&steps, &arrays[i], error);
    if (count == 1 && steps.names.count)
        adopt_names(&steps);
    if (ok && !reader->request.model && options->group && !steps.group &&
        !option_is(options->group, "file"))
        ok = FAIL(error, "data.group names '%.60s', which is no array with a group for each step",
                  options->group);
    if (ok)
        leave_out_clocks(&steps);
    ok = ok && cut(&steps, error);
    free(steps.strands);
    labels_free(&steps.names);
    return ok;
}
