#include "search/model/verdict.h"

#include "base/memory.h"

#include <stdlib.h>

void verdict_add(Verdict *verdict, int recording, const float *outputs, int width) {
    if (!verdict->width) {
        verdict->width = width;
        verdict->sums = NEW(double, width);
        verdict->outputs = NEW(float, width);
    }
    verdict->recording = recording;
    verdict->windows++;
    for (int k = 0; k < width; k++)
        verdict->sums[k] += outputs[k];
}

const float *verdict_take(Verdict *verdict) {
    for (int k = 0; k < verdict->width; k++) {
        verdict->outputs[k] = (float)(verdict->sums[k] / verdict->windows);
        verdict->sums[k] = 0;
    }
    verdict->windows = 0;
    return verdict->outputs;
}

void verdict_free(Verdict *verdict) {
    free(verdict->sums);
    free(verdict->outputs);
}
