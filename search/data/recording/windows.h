// Turns time steps, in their order, into cases. A stretch is a run of steps of one track and, for
// windows, without a break. It becomes one case, or is cut into windows.
#pragma once

#include "search/data/reader/emit.h"
#include "search/data/recording/recording.h"

// Whose steps they are.
typedef struct {
    int group;
    const char *id; // or NULL
} Track;

typedef struct {
    Reader *reader;
    int channels;
    size_t width;    // as in a Recording
    bool has_labels; // the steps bring their own
    bool has_times;
    double max_step;
    Track *tracks;
    Labels labels; // the steps' labels; some may never become a case's label

    // The current stretch.
    long length, covered; // its steps, and how many of them lie in a window
    Moment first, last;
    Floats steps; // [steps][width]; a ring buffer when cutting windows
    long *rows;   // the ring buffer of their rows
    Floats values;
    int *votes; // a count for each label
} Windows;

// A file of labels has one for each row if there are windows, and else one for each case.
static inline bool windows_take_listed_labels(const Reader *reader) {
    return reader->request.options.window && reader->listed.count;
}

bool windows_add(Windows *windows, const float *step, Moment moment, Error *error);

// Ends the current stretch.
bool windows_break(Windows *windows, Error *error);

void windows_free(Windows *windows);
