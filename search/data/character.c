#include "search/data/character.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLED_CASES = 256, MANY_CYCLES = 128, SHORTEST_TREND = 8 };
#define WIDE_RANGE 10 // of the cases' deviations, from the first decile to the last

typedef struct {
    double deviation, cycles;
} Motion;

static Motion motion_of(const float *values, int length) {
    double mean = 0, squares = 0;
    int rises = 0;
    for (int t = 0; t < length; t++)
        mean += (double)values[t] / length;
    for (int t = 0; t < length; t++) {
        squares += pow(values[t] - mean, 2);
        rises += t > 0 && values[t - 1] < mean && values[t] >= mean;
    }
    return (Motion){sqrt(squares / length), rises};
}

// The sums of squares of a channel's values, of their residuals from each case's least-squares
// line, and of the changes of those residuals from step to step.
typedef struct {
    double values, residuals, changes;
} Squares;

static void add_squares(Squares *squares, const float *values, int length, double centre) {
    double middle = (length - 1) / 2.0, mean = 0, slope = 0;
    for (int t = 0; t < length; t++) {
        mean += (double)values[t] / length;
        slope += 12 * (t - middle) * values[t] / (length * ((double)length * length - 1));
    }
    for (int t = 0; t < length; t++) {
        squares->values += pow(values[t] - centre, 2);
        squares->residuals += pow(values[t] - mean - slope * (t - middle), 2);
        squares->changes += t ? pow(values[t] - values[t - 1] - slope, 2) : 0;
    }
}

// True if the lines explain most of a channel's variance, and the rest is noise. The changes of
// white noise have twice its variance.
static bool is_line_in_noise(const Split *sample, int channel) {
    int length = sample->cases->shape.dims[1];
    size_t first = (size_t)channel * length;
    double centre = 0;
    for (int n = 0; n < sample->count; n++)
        for (int t = 0; t < length; t++)
            centre += (double)split_values(sample, n)[first + t] / length / sample->count;
    Squares squares = {0};
    for (int n = 0; n < sample->count; n++)
        add_squares(&squares, split_values(sample, n) + first, length, centre);
    return squares.residuals < squares.values / 2 && squares.changes > 1.5 * squares.residuals;
}

// A channel that is exactly constant in some cases, such as a switch, has no small motion to
// enlarge.
Character character_of(const Split *train) {
    Shape shape = train->cases->shape;
    Character character = {.is_sound = train->cases->reader.learnt.is_sound};
    Split sample = split_sample(train, SAMPLED_CASES);
    int count = sample.count, length = shape.dims[1], lines = 0;
    double *deviations = NEW(double, count), *cycles = NEW(double, count);
    for (int c = 0; shape.rank == 2 && c < shape.dims[0]; c++) {
        for (int n = 0; n < count; n++) {
            Motion motion = motion_of(split_values(&sample, n) + (size_t)c * length, length);
            deviations[n] = motion.deviation;
            cycles[n] = motion.cycles;
        }
        qsort(deviations, count, sizeof(double), compare_doubles);
        qsort(cycles, count, sizeof(double), compare_doubles);
        double low = deviations[count / 10], high = deviations[count - 1 - count / 10];
        character.vibrates |= cycles[count / 2] >= MANY_CYCLES;
        character.varies_in_level |= low > 1e-6 * high && high >= WIDE_RANGE * low;
        lines += length >= SHORTEST_TREND && is_line_in_noise(&sample, c);
    }
    character.trends = 2 * lines > shape.dims[0];
    free(deviations);
    free(cycles);
    split_free(&sample);
    return character;
}
