// The cases of one source, in memory.
#pragma once

#include "search/data/reader/reader.h"

// A zeroed Cases is empty.
typedef struct {
    int count;
    Shape shape;     // of one case: [channels, size...]
    bool any_length; // the signals had unequal lengths, and end in gaps up to the longest
    float *values;   // [count][shape]; NaN marks a gap, unless they were read for a model
    int *label_ids;  // indices into reader.labels
    float *targets;  // [count][reader.targets.count]; replaces labels in regression
    int *classes;    // the dataset's class indices, or UNKNOWN_CLASS; 0 in regression
    int *group_ids;  // indices into reader.groups; NULL without groups
    int *recordings; // as in Case; NULL unless the cases are windows
    long *starts;    // each window's first row, counted over all files; NULL unless windows overlap
    Reader reader;   // kept after reading, for its labels, groups and notes

    // While they are read, signals lie one after the other, each with its own length.
    int *lengths; // NULL as long as all are equal
    size_t size, capacity;
    int case_capacity;
} Cases;

// A request that fills `cases`, for its reader to run.
Request cases_request(Cases *cases, Request request);

// Pads all signals to the longest one's length. Call it once the reader has run.
bool cases_finish(Cases *cases, Error *error);

void cases_free(Cases *cases);
