// Takes the time steps of one file, in any format, and passes them on to be cut into cases. It
// holds the first ones back to measure their pace, and all of them if they must be reordered or
// resampled, or are to get a prediction each.
#pragma once

#include "search/data/recording/pace.h"
#include "search/data/recording/timeline.h"

// What a format knows of its steps.
typedef struct {
    int channels;
    bool has_labels, has_times;
    double unit;       // of the times, in seconds; 0 if it is unknown
    bool is_at_rate;   // the steps have been brought to data.rate already
    bool mixes_tracks; // the steps of several tracks alternate
    int first_steps;   // how many decide the pace; 0 for PACE_STEPS
} LogForm;

typedef struct {
    LogForm form;
    Windows windows;
    Timeline timeline;
    float *step;    // for the format to fill: the channels, then any targets
    char label[32]; // the text of the step's label if it is short, since most steps repeat it
    int track_count;
    Recording held;
    int held_steps; // those among them that the reader does not pass over
    bool is_holding, holds_all;
} Log;

// Finish the log even if this fails.
bool log_begin(Log *log, Reader *reader, LogForm form, Error *error);

// Adds a track, whose id must last as long as the log, and returns its number. Track 0 has no group
// and no id.
int log_add_track(Log *log, Track track);

// Gives `step` a class. A missing one is fine.
bool log_label(Log *log, const char *text, Error *error);

// Takes `step`.
bool log_add(Log *log, Moment moment, Error *error);

// If `ok`, passes on what is held. It releases the log, and returns whether all went well.
bool log_finish(Log *log, bool ok, Error *error);

// Cuts the channels of a recording that the options name, or all, into cases.
bool log_cut_recording(Reader *reader, const Recording *recording, Error *error);
