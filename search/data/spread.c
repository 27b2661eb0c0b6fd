// Heavy tails thin out gradually, but wild values lie beyond an empty stretch that is many times as
// wide as the range of the others. So the values are counted in bands whose distance from the
// median doubles, and the bands are searched from the inside for such a stretch.
#include "search/data/spread.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLE_SIZE = 1024, BANDS = FLT_MAX_EXP - FLT_MIN_EXP + 3, SIDES = 2 };
enum { MIN_TAME_VALUES = 8, FEW_CASES = 5, MIN_CLASS_CASES = 2 };

// The empty stretch, in widths of the other values' range. One target has far more weight in
// training than one input value, so a shorter stretch is enough.
enum { MIN_WIDTHS = 10, MIN_INPUT_WIDTHS = 50, MAX_WIDTHS = 300 };

#define WIDTHS_PER_TAIL 2.5 // for each time that the range is wider than its middle half
#define MAX_WILD_SHARE 0.2  // of the values
#define MAX_PLACEHOLDER_SHARE 0.5
#define FEW_CASES_SHARE 0.02
#define MAX_CHANCE 0.005
#define LARGE_NUMBER 1e4F

Series series_of_channel(const Split *split, int channel) {
    Shape shape = split->cases->shape;
    size_t length = shape_count_from(shape, 1);
    return (Series){split, split->cases->values + channel * length, length, shape_count(shape)};
}

Series series_of_target(const Split *split, int target) {
    const Cases *cases = split->cases;
    return (Series){split, cases->targets + target, 1, cases->reader.targets.count, true};
}

typedef struct {
    double lower, median, upper;
} Quartiles;

typedef struct {
    double values[SAMPLE_SIZE]; // in rising order
    int count;
    Quartiles quartiles;
} Sample;

// The sample's steps are irrational, so that no period of the data can match them.
static void take_sample(Sample *sample, const Series *series) {
    const double golden_ratio = 0.6180339887498949;
    size_t total = series->split->count * series->length;
    double *values = sample->values;
    int count = 0;
    for (size_t i = 0; i < MIN(total, SAMPLE_SIZE); i++) {
        size_t at =
            total <= SAMPLE_SIZE ? i : (size_t)(fmod((double)i * golden_ratio, 1) * (double)total);
        float value = series_values(series, (int)(at / series->length))[at % series->length];
        if (!isnan(value))
            values[count++] = value;
    }
    qsort(values, count, sizeof(double), compare_doubles);
    sample->count = count;
    sample->quartiles =
        count ? (Quartiles){values[count / 4], values[count / 2], values[count * 3 / 4]}
              : (Quartiles){0};
}

static const Range no_values = {INFINITY, -INFINITY};

// Comparisons with NaN are false, so gaps change nothing.
static void widen(Range *range, float value) {
    range->low = value < range->low ? value : range->low;
    range->high = value > range->high ? value : range->high;
}

// Keeps several ranges side by side, which the compiler turns into vector instructions.
static Range find_extremes(const Series *series) {
    enum { LANES = 8 };
    float lows[LANES], highs[LANES];
    Range range = no_values;
    for (int lane = 0; lane < LANES; lane++) {
        lows[lane] = range.low;
        highs[lane] = range.high;
    }
    for (int n = 0; n < series->split->count; n++) {
        const float *values = series_values(series, n);
        size_t i = 0;
        for (; i + LANES <= series->length; i += LANES)
            for (int lane = 0; lane < LANES; lane++) {
                lows[lane] = values[i + lane] < lows[lane] ? values[i + lane] : lows[lane];
                highs[lane] = values[i + lane] > highs[lane] ? values[i + lane] : highs[lane];
            }
        for (; i < series->length; i++)
            widen(&range, values[i]);
    }
    for (int lane = 0; lane < LANES; lane++)
        range = (Range){fminf(range.low, lows[lane]), fmaxf(range.high, highs[lane])};
    return range.low <= range.high ? range : (Range){0};
}

// Returns how far outside the range a value must lie to be a stranger to it.
static double margin_of(Range range, Quartiles quartiles, int least_widths) {
    double width = (double)range.high - range.low;
    double widths = WIDTHS_PER_TAIL * width / (quartiles.upper - quartiles.lower);
    return width * fmin(fmax(widths, least_widths), MAX_WIDTHS);
}

// A few flat cases are taken for faults of the sensor.
static bool rests(const Series *series) {
    const double most_faults = 0.01;
    int flat = 0;
    for (int n = 0; n < series->split->count; n++) {
        const float *values = series_values(series, n);
        size_t same = 1;
        while (same < series->length && values[same] == values[0])
            same++;
        flat += same == series->length;
    }
    return !series->is_target && flat > most_faults * series->split->count;
}

// A constant is not scaled, so it gets the margin of a range of width 1.
Range series_range(const Series *series) {
    Range range = find_extremes(series);
    Sample sample;
    take_sample(&sample, series);
    double margin = margin_of(range, sample.quartiles, MIN_WIDTHS);
    range.margin = range.low < range.high ? (float)fmin(margin, FLT_MAX) : MIN_WIDTHS;
    range.rests = rests(series);
    return range;
}

typedef struct {
    Range sides[SIDES]; // the values below the median, and the others
    size_t count;
} Band;

// Returns the number of values.
static size_t fill_bands(const Series *series, double median, Band *bands) {
    size_t total = 0;
    for (int b = 0; b < BANDS; b++)
        bands[b] = (Band){{no_values, no_values}};
    for (int n = 0; n < series->split->count; n++) {
        const float *values = series_values(series, n);
        for (size_t i = 0; i < series->length; i++) {
            if (isnan(values[i]))
                continue;
            double offset = values[i] - median;
            Band *band = &bands[offset ? clamp(ilogb(offset) - FLT_MIN_EXP + 2, 1, BANDS - 1) : 0];
            widen(&band->sides[offset >= 0], values[i]);
            band->count++;
            total++;
        }
    }
    return total;
}

// Returns the band's value that is nearest to the range.
static float nearest_in(const Band *band, Range range) {
    float below = band->sides[0].high, above = band->sides[1].low;
    return range_distance(range, below) < range_distance(range, above) ? below : above;
}

static bool has_value_outside(const Series *series, int n, Range range) {
    const float *values = series_values(series, n);
    for (size_t i = 0; i < series->length; i++)
        if (values[i] < range.low || values[i] > range.high)
            return true;
    return false;
}

// The cases with a value outside a range. If those values belong to a class, they are what the
// model should learn.
typedef struct {
    int cases;
    bool marks_class; // most cases of one class have one, and another class has next to none
    bool is_confined; // they all lie in one class, and are too many for that to be chance
} Outside;

static Outside find_outside(const Series *series, Range range, int repeats) {
    const Split *split = series->split;
    int classes = split->cases->reader.labels.count;
    Outside outside = {0};
    struct {
        int all, outside;
    } *counts = memory_new(classes, sizeof *counts);
    for (int n = 0; n < split->count; n++) {
        bool is_outside = has_value_outside(series, n, range);
        outside.cases += is_outside;
        if (classes) {
            counts[split->cases->label_ids[split->places[n]]].all++;
            counts[split->cases->label_ids[split->places[n]]].outside += is_outside;
        }
    }
    double least_share = 1, most_share = 0;
    int events = divide_up(outside.cases, repeats);
    for (int k = 0; k < classes; k++) {
        double share = (double)counts[k].outside / MAX(counts[k].all, 1);
        least_share = counts[k].all >= MIN_CLASS_CASES ? fmin(least_share, share) : least_share;
        most_share = counts[k].outside >= MIN_CLASS_CASES ? fmax(most_share, share) : most_share;
        outside.is_confined |= counts[k].outside == outside.cases &&
                               pow((double)counts[k].all / split->count, events - 1) < MAX_CHANCE;
    }
    free(counts);
    outside.marks_class = most_share > 0.5 && least_share < 0.05;
    return outside;
}

// True for a sentinel, and for any other large number that recurs exactly, far from a noisy signal.
static bool is_placeholder(const Band *band, float value, double widths) {
    Range side = band->sides[value >= band->sides[1].low];
    return (range_is_sentinel(value) && widths > SENTINEL_WIDTHS) ||
           (side.low == side.high && fabsf(value) >= LARGE_NUMBER && widths > MAX_WIDTHS);
}

// Judges all the values outside `tame`, which are that share of all, by the band of the nearest.
// Placeholders may be common, but other values are wild only in a few cases: in many, they are the
// spikes of a sparse signal. So is anything that often stands out from a constant.
static bool are_wild(const Series *series, Range tame, const Band *band, double share,
                     Quartiles quartiles, int repeats) {
    float nearest = nearest_in(band, tame);
    double distance = range_distance(tame, nearest), width = (double)tame.high - tame.low;
    int least_widths = series->is_target ? MIN_WIDTHS : MIN_INPUT_WIDTHS;
    bool may_be_common = width > 0 && is_placeholder(band, nearest, distance / width);
    bool is_far = width > 0 ? distance > margin_of(tame, quartiles, least_widths)
                            : range_is_sentinel(nearest);
    if (may_be_common ? share >= MAX_PLACEHOLDER_SHARE : !is_far || share > MAX_WILD_SHARE)
        return false;
    Outside outside = find_outside(series, tame, repeats);
    int all = series->split->count;
    double few = fmax(repeats * clamp(all / repeats / 10, 1, FEW_CASES), FEW_CASES_SHARE * all);
    return !outside.marks_class &&
           (may_be_common || (outside.cases <= few && !outside.is_confined));
}

// An empty stretch among all values is also one in the sample, which is far quicker to search. This
// walks outwards from the sample's median, and at last to the extremes of all values.
static bool may_have_empty_stretch(const Sample *sample, Range all) {
    const double *values = sample->values;
    bool may_hold_placeholder = fmaxf(-all.low, all.high) >= LEAST_SENTINEL;
    int widths = may_hold_placeholder ? SENTINEL_WIDTHS : MIN_WIDTHS, last = sample->count - 1;
    for (int low = last / 2, high = low; last >= 0;) {
        bool can_fall = low > 0, can_rise = high < last;
        double width = values[high] - values[low];
        if (!can_fall && !can_rise)
            return fmax(values[low] - all.low, all.high - values[high]) > widths * width;
        double fall = can_fall ? values[low] - values[low - 1] : INFINITY;
        double rise = can_rise ? values[high + 1] - values[high] : INFINITY;
        bool is_bulk = 3 * (high - low) > last && (width > 0 || may_hold_placeholder);
        if (is_bulk && fmin(fall, rise) > widths * width)
            return true;
        low -= fall < rise;
        high += fall >= rise;
    }
    return true;
}

bool series_find_wild(const Series *series, int repeats, Range *tame) {
    Sample sample;
    take_sample(&sample, series);
    if (!may_have_empty_stretch(&sample, find_extremes(series)))
        return false;
    Quartiles quartiles = sample.quartiles;
    Band bands[BANDS];
    size_t total = fill_bands(series, quartiles.median, bands), inside = 0;
    *tame = no_values;
    for (const Band *band = bands; band < bands + BANDS; band++) {
        if (!band->count)
            continue;
        double share = (double)(total - inside) / (double)total;
        if (inside >= MIN_TAME_VALUES && are_wild(series, *tame, band, share, quartiles, repeats))
            return true;
        for (int side = 0; side < SIDES; side++)
            *tame = (Range){fminf(tame->low, band->sides[side].low),
                            fmaxf(tame->high, band->sides[side].high)};
        inside += band->count;
    }
    return false;
}
