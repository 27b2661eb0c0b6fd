#include "search/data/settle.h"

#include "base/numbers.h"
#include "search/data/spread.h"
#include "search/data/wild.h"

#include <math.h>
#include <stdlib.h>

// Moves out of `rest`, which must hold the whole source, the cases of the parts from `first` to
// `last`.
static Split take_parts(Split *rest, const Split *splits, Part first, Part last) {
    bool *is_chosen = NEW(bool, rest->count);
    for (Part part = first; part <= last; part++)
        for (int n = 0; n < splits[part].count; n++)
            is_chosen[splits[part].places[n]] = true;
    Split taken = split_move(rest, is_chosen);
    free(is_chosen);
    return taken;
}

// Windows that were left out for their overlaps are mended too, since another draw may use them.
static void mend_values(Dataset *dataset, const Split *learning, const Split *splits,
                        bool only_warns) {
    Cases *cases = &dataset->sources[PART_TRAIN];
    Split rest = split_of_all(cases), test = take_parts(&rest, splits, PART_TEST, PART_TEST);
    wild_clear_values(cases, learning, &rest,
                      (Mending){only_warns, .warnings = &dataset->warnings});
    split_free(&rest);
    split_free(&test);
}

// Gives all signals the length of the longest one to learn from.
static void settle_length(Cases *cases, const Split *learning) {
    int first = cases->records[learning->places[0]].stored_length, longest = 0;
    cases->any_length = false;
    for (int n = 0; n < learning->count; n++) {
        int length = cases->lengths[learning->places[n]];
        cases->any_length |= length != first;
        longest = MAX(longest, length);
    }
    if (longest < cases->shape.dims[1])
        cases_shorten(cases, longest);
}

// Beside the clip, the RAM has to hold a frame, and then the view and the first cell, which come to
// about a third of the clip.
static double longest_clip(double ram, int channels, double rate) {
    const double frame_seconds = 0.06, share = 0.75, shortest_seconds = 0.05;
    return fmax(share * (ram / sizeof(float) - frame_seconds * rate) / channels,
                ceil(shortest_seconds * rate));
}

// Returns the shape that the images or clips would have got without the test cases.
static Shape usual_shape_for(const Split *learning) {
    const Cases *cases = learning->cases;
    bool *is_used = NEW(bool, cases->reader.files.count);
    for (int n = 0; n < learning->count; n++)
        is_used[cases->records[learning->places[n]].origin.file] = true;
    bool is_sound = cases->reader.clip_seconds;
    Shape shape = (is_sound ? sound_usual_shape : image_usual_shape)(&cases->reader, is_used);
    free(is_used);
    return shape;
}

static bool settle_shape(Dataset *dataset, const DataSettings *settings, const Split *learning,
                         Error *error) {
    Cases *cases = &dataset->sources[PART_TRAIN];
    if (cases->lengths)
        settle_length(cases, learning);
    Shape shape = cases->reader.image_sizes || cases->reader.clip_seconds
                      ? usual_shape_for(learning)
                      : cases->shape;
    int wanted = shape.dims[1];
    if (cases->reader.clip_seconds && settings->ram)
        shape.dims[1] =
            (int)fmin(wanted, longest_clip(settings->ram, shape.dims[0], cases->reader.sound_rate));
    if (!shape_equal(shape, cases->shape) &&
        !dataset_read_at_shape(dataset, settings, shape, error))
        return false;
    if (shape.dims[1] < 0.75 * wanted)
        warnings_add(&dataset->warnings,
                     "budget.ram leaves room for only %.2g s of clips that last %.2g s; a lower "
                     "data.rate leaves more, and 8000 is enough for speech%s",
                     shape.dims[1] / cases->reader.sound_rate, wanted / cases->reader.sound_rate,
                     shape.dims[0] > 1 ? "; data.shape: [1, SAMPLES] makes them mono" : "");
    dataset->shape = dataset->preprocessing.shape = cases->shape;
    dataset->preprocessing.any_length = cases->any_length;
    return true;
}

// Leaves out the twentieth of the cases at either end, which a stalled clock may have distorted.
static Range range_of_time_steps(const Split *learning) {
    double *steps = NEW(double, learning->count);
    int count = 0;
    for (int n = 0; n < learning->count; n++) {
        steps[count] = learning->cases->records[learning->places[n]].time_step;
        count += steps[count] > 0;
    }
    qsort(steps, count, sizeof(double), compare_doubles);
    Range range = {(float)steps[count / 20], (float)steps[MAX(count - 1, 0) - count / 20]};
    free(steps);
    return range;
}

static Range widen(Range range, Range other) {
    return (Range){fminf(range.low, other.low), fmaxf(range.high, other.high),
                   fmaxf(range.margin, other.margin), range.rests || other.rests};
}

// A model that is tuned still knows what it has seen before. `model` may be NULL.
static void note_ranges(Dataset *dataset, const Split *learning, const Preprocessing *model) {
    Preprocessing *preprocessing = &dataset->preprocessing;
    int channels = dataset->shape.dims[0], targets = preprocessing->targets.count;
    Range *ranges = POOL_NEW(&dataset->pool, Range, channels + targets);
    for (int i = 0; i < channels + targets; i++) {
        Series series = i < channels ? series_of_channel(learning, i)
                                     : series_of_target(learning, i - channels);
        ranges[i] = series_range(&series);
        const Range *old = !model         ? NULL
                           : i < channels ? model->channel_ranges
                                          : model->target_ranges;
        if (old)
            ranges[i] = widen(ranges[i], old[i < channels ? i : i - channels]);
    }
    preprocessing->channel_ranges = ranges;
    preprocessing->target_ranges = targets ? ranges + channels : NULL;
    preprocessing->time_steps = range_of_time_steps(learning);
    if (model && model->time_steps.high > 0)
        preprocessing->time_steps = preprocessing->time_steps.high > 0
                                        ? widen(preprocessing->time_steps, model->time_steps)
                                        : model->time_steps;
}

bool settle_training_source(Dataset *dataset, const DataSettings *settings, const Split *splits,
                            Scaling *scaling, Error *error) {
    Cases *cases = &dataset->sources[PART_TRAIN];
    bool is_as_first = settings->follows_first_release;
    Shape shape = cases->shape;
    Split rest = split_of_all(cases), learning = take_parts(&rest, splits, PART_TRAIN, PART_VALID);
    split_free(&rest);
    bool ok = is_as_first || settings->model || settle_shape(dataset, settings, &learning, error);
    if (ok) {
        if (!dataset->preprocessing.options.is_sound) // a click is no fault
            mend_values(dataset, &learning, splits, is_as_first);
        if (cases_close_gaps(cases, NULL) || !shape_equal(shape, cases->shape))
            scaling_fit_inputs(scaling, &splits[PART_TRAIN]);
        if (!is_as_first)
            note_ranges(dataset, &learning, settings->model);
    }
    split_free(&learning);
    return ok;
}
