// The cases of one source, in memory.
#pragma once

#include "search/data/reader/place.h"

// What is known of a case apart from its values and its label.
typedef struct {
    Origin origin;
    int stored_length; // of a signal, with any gaps that pad it
    float time_step;   // as in a Case
} CaseRecord;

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
    long *starts; // each window's first row over all files; NULL unless they are split by stretches
    CaseRecord *records;
    Reader reader; // kept after reading, for its labels, groups and notes

    // While they are read, signals lie one after the other, each with its own length.
    int *lengths; // NULL as long as all are equal
    size_t size, capacity;
    int case_capacity;
} Cases;

// A request that fills `cases`, for its reader to run.
Request cases_request(Cases *cases, Request request);

// Pads all signals to the longest one's length. Call it once the reader has run.
bool cases_finish(Cases *cases, Error *error);

// Gives signals of unequal lengths a smaller common length. Those that are longer are squeezed.
void cases_shorten(Cases *cases, int length);

// Interpolates gaps if `means` is NULL. Otherwise it fills the channels that have no value at all.
// Returns false if the cases never had a gap.
bool cases_close_gaps(Cases *cases, const float *means);

// Adds cases from no file to a source that has its `classes`, and is only trained on from now on.
bool cases_append(Cases *cases, const float *values, const int *classes, int count, Error *error);

// Removes the chosen cases of a finished source that has no `classes` yet, and returns their
// number.
int cases_remove(Cases *cases, const bool *chosen);

// Forgets the labels and groups that no case has, and numbers the others in the order of the cases.
void cases_drop_unused_names(Cases *cases);

void cases_free(Cases *cases);
