// The cases of one source, in memory.
#pragma once

#include "search/data/reader/reader.h"

// A zeroed Cases is empty.
typedef struct {
    int count;
    Shape shape;     // of one case: [channels, size...]
    bool any_length; // the signals had unequal lengths, and end in gaps up to the longest
    float *values;   // [count][shape]; NaN marks a gap, unless they were read for a model
    int *label_ids;  // among reader.labels
    float *targets;  // [count][reader.targets.count], in place of those if the task has targets
    int *classes;    // among the dataset's classes, or UNKNOWN_CLASS; 0 if there are targets
    int *group_ids;  // among reader.groups; NULL without groups
    long *starts;    // of windows that overlap: each one's first row, in all files; else NULL
    Reader reader;   // after its work

    // While they are read, signals lie one after the other, each with its own length.
    int *lengths; // NULL as long as all are equal
    size_t size, capacity;
    int case_capacity;
} Cases;

// A request that fills `cases`, for its reader to run.
Request cases_request(Cases *cases, Request request);

// Brings all to one length, once the reader has run.
bool cases_finish(Cases *cases, Error *error);

void cases_free(Cases *cases);
