// Keeps the outputs for the windows of one log, and averages those that answer for a row.
#pragma once

#include "search/data/reader/reader.h"
#include "search/model/verdict.h"

// It is empty if all but `width` is zero.
typedef struct {
    int width;
    float *outputs; // [kept.count][width]
    WindowRange kept;
    long capacity;
    bool is_read; // the rows have come, so the next window is of another log
    Verdict verdict;
    WindowRange averaged; // the windows whose mean the verdict holds
} Smoother;

// Takes the outputs for the reader's next case, which are NULL if that was unusable.
bool smoother_add(Smoother *smoother, const float *outputs, Error *error);

// The result lasts until the next call. It is NULL for an empty range.
const float *smoother_mean(Smoother *smoother, WindowRange range);

void smoother_free(Smoother *smoother);
