// Time steps in memory, for when they cannot be cut into cases in the order in which they come.
#pragma once

#include "search/data/reader/labels.h"

// When and where a step was recorded.
typedef struct {
    double time;
    long row, line; // from 1; the line is 0 unless the file is text
    int track;      // the subject or id that it belongs to
    int piece;      // this changes where lines were left out
} Moment;

// It is empty if all but `channels` and `width` are zero.
typedef struct Recording {
    int channels;
    size_t width; // the floats of a step: its channels, then its label's id or its targets
    size_t count, capacity;
    float *steps; // [count][width]
    Moment *moments;
    bool has_times;
    double unit;  // of the times, in seconds; 0 if it is unknown
    Labels names; // of the channels, if the recording is to be joined with others
} Recording;

static inline float *recording_step(const Recording *recording, size_t index) {
    return recording->steps + index * recording->width;
}

// Appends a copy of `step`, or zeros if that is NULL.
bool recording_add(Recording *recording, const float *step, Moment moment, Error *error);

void recording_reverse(Recording *recording);

// Brings the steps of each track together, and keeps their order.
bool recording_sort_tracks(Recording *recording, Error *error);

void recording_free(Recording *recording);
