#include "search/model/smoother.h"

#include <stdlib.h>
#include <string.h>

bool smoother_add(Smoother *smoother, const float *outputs, Error *error) {
    WindowRange *kept = &smoother->kept;
    size_t bytes = smoother->width * sizeof(float);
    if (smoother->is_read)
        *kept = (WindowRange){kept->first + kept->count};
    smoother->is_read = false;
    if (kept->count == smoother->capacity) {
        long capacity = smoother->capacity * 3 / 2 + 16;
        float *more = reallocarray(smoother->outputs, capacity, bytes);
        if (!more)
            return FAIL(error, "not enough memory for the outputs of %ld windows", capacity);
        smoother->outputs = more;
        smoother->capacity = capacity;
    }
    if (outputs)
        memcpy(smoother->outputs + kept->count * smoother->width, outputs, bytes);
    kept->count++;
    return true;
}

const float *smoother_mean(Smoother *smoother, WindowRange range) {
    smoother->is_read = true;
    if (!range.count)
        return NULL;
    if (range.first == smoother->averaged.first && range.count == smoother->averaged.count)
        return smoother->verdict.outputs;
    smoother->averaged = range;
    const float *first = smoother->outputs + (range.first - smoother->kept.first) * smoother->width;
    for (long i = 0; i < range.count; i++)
        verdict_add(&smoother->verdict, NO_RECORDING, first + i * smoother->width, smoother->width);
    return verdict_take(&smoother->verdict);
}

void smoother_free(Smoother *smoother) {
    free(smoother->outputs);
    verdict_free(&smoother->verdict);
}
