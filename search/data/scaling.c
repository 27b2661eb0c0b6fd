#include "search/data/scaling.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// Running sums of the differences from the first value, so that a large mean does not swamp the
// variance.
typedef struct {
    double origin, sum, squares, count;
} Sums;

static void add_value(Sums *sums, float value) {
    if (isnan(value))
        return;
    sums->origin = sums->count ? sums->origin : value;
    double difference = value - sums->origin;
    sums->sum += difference;
    sums->squares += difference * difference;
    sums->count++;
}

static double mean_of(Sums sums) {
    return sums.count ? sums.origin + sums.sum / sums.count : 0;
}

static double deviation_of(Sums sums) {
    double offset = sums.sum / sums.count;
    return sqrt(fmax(0, sums.squares / sums.count - offset * offset)); // 0 without any value
}

void scaling_fit_inputs(Scaling *scaling, const Split *train) {
    Shape shape = train->cases->shape;
    size_t positions = shape_count_from(shape, 1);
    free(scaling->mean);
    free(scaling->factor);
    scaling->mean = NEW(float, shape.dims[0]);
    scaling->factor = NEW(float, shape.dims[0]);
    for (int c = 0; c < shape.dims[0]; c++) {
        Sums sums = {0};
        for (int n = 0; n < train->count; n++) {
            const float *channel = split_values(train, n) + c * positions;
            for (size_t i = 0; i < positions; i++)
                add_value(&sums, channel[i]);
        }
        scaling->mean[c] = (float)mean_of(sums);
        scaling->factor[c] = deviation_of(sums) > FLT_MIN ? (float)(1 / deviation_of(sums)) : 1;
    }
}

bool scaling_fit_targets(Scaling *scaling, const Split *train, Error *error) {
    int count = train->cases->reader.targets.count;
    scaling->targets.mean = NEW(float, count);
    scaling->targets.deviation = NEW(float, count);
    bool varies = false;
    for (int k = 0; k < count; k++) {
        Sums sums = {0};
        for (int n = 0; n < train->count; n++)
            add_value(&sums, split_truth(train, n).targets[k]);
        scaling->targets.mean[k] = (float)mean_of(sums);
        scaling->targets.deviation[k] = (float)deviation_of(sums);
        varies |= scaling->targets.deviation[k] > 0;
    }
    return varies ||
           FAIL(error,
                "every case to train on has the target %.7g, to the 7 digits of float32, so there "
                "is nothing to learn; if the targets differ in later digits, subtract an offset",
                scaling->targets.mean[0]);
}

void scaling_free(Scaling *scaling) {
    free(scaling->mean);
    free(scaling->factor);
    free(scaling->targets.mean);
    free(scaling->targets.deviation);
}
