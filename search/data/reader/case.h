// One case on its way from a file.
#pragma once

#include "search/data/reader/options.h"

enum { NO_LABEL = -1, NO_GROUP = -1, NO_RECORDING = 0 };

typedef struct {
    Shape shape;
    Axes axes;     // AXES_AUTO where the format does not say
    float *values; // NaN marks a gap; whoever gets the case may change them; see reader_skip_case
    int label;     // an id among the reader's labels, or NO_LABEL
    const float *targets; // replaces the label in regression; otherwise NULL
    int group;            // an id among the reader's groups, or NO_GROUP
    long row;             // the case's number in its file, or its first row's in a log; from 1
    long start;           // for a window, the number of rows before it in all files
    int recording;        // for a window, the number of its file, id or group; else NO_RECORDING
    float time_step;      // the mean time from row to row in a log; 0 if it is unknown
    const char *id;
} Case;

// Floats that grow on demand, up to the limit for a case. A zeroed one is empty.
typedef struct {
    float *values; // release with free()
    size_t capacity;
} Floats;

bool floats_reserve(Floats *floats, size_t count, Error *error);

// Brings a case to [channels, size...], in `room` if its values have to move. `expected` is the
// shape that a model takes, or of rank 0. Afterwards `axes` says how the case was stored.
bool case_arrange(Case *item, const ReadOptions *options, Shape expected, Floats *room,
                  Error *error);
