// Finds the windows that answer for each row of a log. It follows the rows as they are put in
// order, resampled and cut, and then hands them to the request's `row_sink` in the order of the
// file.
#pragma once

#include "search/data/recording/windows.h"

typedef struct TimelineRow TimelineRow;

// A zeroed one has no rows, and ignores the steps.
typedef struct {
    TimelineRow *rows;
    float *truths; // [rows][a label's id, or the targets]
    size_t count;
    size_t first, next; // the current stretch's first row, and the first that no step has reached
    long length;        // of that stretch, in steps
    long windows;       // the reader's cases before that stretch
} Timeline;

// Takes the rows of a log once they are in order, and before they are resampled. Release the
// timeline also after a failure.
bool timeline_begin(Timeline *timeline, const Recording *recording, const Reader *reader,
                    Error *error);

// Notes the step that the windows have just taken.
void timeline_follow(Timeline *timeline, const Windows *windows);

// Hands on the rows, once the windows have taken all the steps.
bool timeline_emit(Timeline *timeline, const Windows *windows, Error *error);

void timeline_free(Timeline *timeline);
