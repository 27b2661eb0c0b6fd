#include "search/data/flat.h"

#include "base/numbers.h"
#include "search/data/spread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS = 5, FEW_STEPS = 32 }; // a span of so few float32 steps has lost its shape

#define REMEDY "the model takes float32, so subtract an offset from the data to keep its digits"

static float step_at(float value) {
    return fabsf(value - nextafterf(value, 0));
}

static bool has_few_steps(float low, float high) {
    return (double)high - low <= (double)FEW_STEPS * step_at(fmaxf(fabsf(low), fabsf(high)));
}

// True if a constant may be all that rounding has left of a signal: float32 cannot even count in
// ones there, or the constant fills all of its digits.
static bool looks_rounded(float value) {
    return step_at(value) > 1 ||
           (fabsf(value) > 1 && strtof(phrase_format("%.6g", value).text, NULL) != value);
}

// The cases of a channel, by how much their values vary.
typedef struct {
    int constant, coarse; // not at all, or by a few steps
    bool is_one_value;    // all cases have the same constant
    float example;        // a value of a case of either kind
} Variation;

static Variation measure(const Series *series) {
    Variation variation = {.is_one_value = true};
    float first = series_values(series, 0)[0];
    for (int n = 0; n < series->split->count; n++) {
        const float *values = series_values(series, n);
        // A case with one value in each channel is compared with the first case.
        float low = series->length > 1 ? values[0] : first, high = low;
        bool is_narrow = true;
        for (size_t i = 0; is_narrow && i < series->length; i++)
            if (values[i] < low || values[i] > high) {
                low = fminf(low, values[i]);
                high = fmaxf(high, values[i]);
                is_narrow = has_few_steps(low, high);
            }
        variation.constant += low == high;
        variation.coarse += is_narrow && low < high;
        variation.is_one_value &= low == first && high == first;
        variation.example = is_narrow && !variation.example ? low : variation.example;
    }
    return variation;
}

static bool is_flattened(Variation variation, int cases) {
    if (variation.is_one_value)
        return looks_rounded(variation.example);
    return 2 * (variation.constant + variation.coarse) > cases &&
           (10 * variation.coarse > cases || step_at(variation.example) > 1);
}

static bool are_all_alike(const Split *train) {
    size_t bytes = shape_count(train->cases->shape) * sizeof(float);
    for (int n = 1; n < train->count; n++)
        if (memcmp(split_values(train, n), split_values(train, 0), bytes) != 0)
            return false;
    return true;
}

void flat_warn(const Split *train, Warnings *warnings) {
    const Cases *cases = train->cases;
    int flattened = 0, ids = 0;
    for (int c = 0; c < cases->shape.dims[0]; c++) {
        Series series = series_of_channel(train, c);
        Variation variation = measure(&series);
        if (cases->reader.log_rows && cases->shape.dims[0] > 1 && series.length > 1 &&
            variation.constant == train->count && !variation.is_one_value && ids++ < MAX_WARNINGS)
            warnings_add(warnings,
                         "%s of data.train never changes within a case; if it is an id, name it in "
                         "data.group, or list the other columns in data.channels",
                         place_of_channel(&cases->reader, cases->shape, c).text);
        if (is_flattened(variation, train->count) && flattened++ < MAX_WARNINGS)
            warnings_add(warnings,
                         "%s of data.train %s %.9g, where float32 has steps of %.3g, so any finer "
                         "variation is lost; " REMEDY,
                         place_of_channel(&cases->reader, cases->shape, c).text,
                         variation.is_one_value ? "is constant at" : "hardly varies around",
                         variation.example, step_at(variation.example));
    }
    if (flattened > MAX_WARNINGS)
        warnings_add(warnings, "float32 flattens %d more of the channels",
                     flattened - MAX_WARNINGS);
    if (!flattened && train->count > 1 && are_all_alike(train))
        warnings_add(warnings,
                     "the data is constant: every case to train on has the same values, such as "
                     "%.7g, so there is nothing to learn; if they differ beyond the 7 digits of "
                     "float32, subtract an offset",
                     split_values(train, 0)[0]);
}
