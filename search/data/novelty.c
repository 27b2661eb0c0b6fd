#include "search/data/novelty.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_WARNINGS = 5 };

// Values have shifted, as with other units or another offset, if this share of them lies outside
// the range by this part of its width.
#define SHIFTED_SHARE 0.2
#define SHIFTED_WIDTHS 0.25

#define STEP_TOLERANCE 1.08 // less than the ratio of 48 to 44.1 kHz

// The values of one channel or target that lie outside its range.
struct Strays {
    long seen, outside, far;
    double distance; // the farthest value's; then that value and its place
    float value;
    Origin origin;
    size_t index;
};

static int count_series(const Preprocessing *model) {
    return model->shape.dims[0] + model->targets.count;
}

Novelty novelty_create(const Preprocessing *model) {
    return (Novelty){.model = model, .strays = NEW(struct Strays, count_series(model))};
}

// Looks at `count` of a case's values, from `first` on.
static void add_values(struct Strays *strays, Range range, const float *values, size_t first,
                       size_t count, Origin origin) {
    double width = range.low < range.high ? (double)range.high - range.low : 1;
    strays->seen += (long)count;
    for (size_t i = first; i < first + count; i++) {
        if (values[i] >= range.low && values[i] <= range.high)
            continue;
        double distance = range_distance(range, values[i]);
        strays->outside += distance > SHIFTED_WIDTHS * width;
        strays->far += range_is_far(range, values[i]);
        if (distance > strays->distance) {
            strays->distance = distance;
            strays->value = values[i];
            strays->origin = origin;
            strays->index = i;
        }
    }
}

static void end_file(Novelty *novelty) {
    if (2 * novelty->pace.off > novelty->pace.timed && novelty->off_files++ == 0)
        novelty->off_pace = novelty->pace;
    novelty->pace = (struct Pace){0};
}

static void add_step(Novelty *novelty, float step, int file) {
    Range usual = novelty->model->time_steps;
    struct Pace *pace = &novelty->pace;
    if (file != pace->file)
        end_file(novelty);
    pace->file = file;
    pace->timed++;
    bool is_off = step * STEP_TOLERANCE < usual.low || step > usual.high * STEP_TOLERANCE;
    if (is_off && pace->off++ == 0)
        pace->step = step;
}

void novelty_add(Novelty *novelty, const float *values, const float *targets, float time_step,
                 Origin origin) {
    const Preprocessing *model = novelty->model;
    int channels = model->shape.dims[0];
    size_t length = shape_count_from(model->shape, 1);
    for (int c = 0; model->channel_ranges && c < channels; c++)
        add_values(&novelty->strays[c], model->channel_ranges[c], values, c * length, length,
                   origin);
    for (int k = 0; model->target_ranges && targets && k < model->targets.count; k++)
        add_values(&novelty->strays[channels + k], model->target_ranges[k], targets, k, 1, origin);
    if (time_step > 0 && model->time_steps.high > 0)
        add_step(novelty, time_step, origin.file);
}

static bool has_shifted(const struct Strays *strays) {
    return (double)strays->outside > SHIFTED_SHARE * (double)strays->seen;
}

static void warn_of_strays(const Novelty *novelty, int series, const Reader *reader,
                           Warnings *warnings) {
    const Preprocessing *model = novelty->model;
    const struct Strays *strays = &novelty->strays[series];
    int target = series - model->shape.dims[0];
    bool is_target = target >= 0;
    Range range = is_target ? model->target_ranges[target] : model->channel_ranges[series];
    Phrase place = is_target ? place_of_case(reader, strays->origin)
                             : place_of_value(reader, strays->origin, model->shape, strays->index);
    Phrase value = range_spell_value(strays->value);
    if (has_shifted(strays) && strays->outside > 1) {
        Phrase name = is_target ? phrase_format("the target '%.60s'", model->targets.items[target])
                                : place_of_channel(reader, model->shape, series);
        warnings_add(warnings,
                     "%.0f%% of the values of %s lie well outside the training range of %s, as "
                     "far as %s (%s); check their units and their offset",
                     100.0 * (double)strays->outside / (double)strays->seen, name.text,
                     range_phrase(range).text, value.text, place.text);
        return;
    }
    warnings_add(warnings, "the %s %s (%s) lies far outside the training range of %s%s; %s",
                 is_target ? "target" : "value", value.text, place.text, range_phrase(range).text,
                 strays->far > 1 ? phrase_format(", as with %ld more", strays->far - 1).text : "",
                 is_target ? "it counts in the score as it is"
                           : "the model gets it as it is, so write NaN if it is missing");
}

void novelty_warn(Novelty *novelty, const Reader *reader, Warnings *warnings) {
    int found = 0;
    for (int series = 0; series < count_series(novelty->model); series++) {
        const struct Strays *strays = &novelty->strays[series];
        if ((strays->far || (has_shifted(strays) && strays->outside > 1)) && found++ < MAX_WARNINGS)
            warn_of_strays(novelty, series, reader, warnings);
    }
    if (found > MAX_WARNINGS)
        warnings_add(warnings, "%d more channels or targets leave their training range too",
                     found - MAX_WARNINGS);
    end_file(novelty);
    if (!novelty->off_files)
        return;
    Range usual = novelty->model->time_steps;
    Phrase steps = usual.high > usual.low * STEP_TOLERANCE ? range_phrase(usual)
                                                           : phrase_format("%.3g", usual.high);
    warnings_add(
        warnings,
        "%s%s has another sample rate than the training data: its time advances by %.3g "
        "a row, not by %s; resample it by setting data.rate to the training data's rate in Hz",
        reader->files.items[novelty->off_pace.file].path,
        novelty->off_files > 1 ? phrase_format(", like %d more,", novelty->off_files - 1).text : "",
        novelty->off_pace.step, steps.text);
}

void novelty_free(Novelty *novelty) {
    free(novelty->strays);
    *novelty = (Novelty){0};
}
