// One answer for a whole recording: the mean of the outputs for its windows.
#pragma once

// The windows of a recording must come one after the other. A zeroed one is empty.
typedef struct {
    int recording, windows; // the one that is being added up, and its windows so far
    int width;
    double *sums;
    float *outputs;
} Verdict;

void verdict_add(Verdict *verdict, int recording, const float *outputs, int width);

// Returns the outputs for the recording, which last until the next call, and empties the verdict.
const float *verdict_take(Verdict *verdict);

void verdict_free(Verdict *verdict);
