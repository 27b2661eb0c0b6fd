// Gives recordings other times: even ones, or those of another recording.
#pragma once

#include "search/data/recording/pace.h"
#include "search/data/recording/recording.h"

// Replaces each unbroken stretch with steps that are `period` apart, from its first time on. A new
// step has the label and the row of the nearest old one.
bool resample_evenly(Recording *recording, Pace pace, double period, Error *error);

// Puts the channels of several recordings side by side, with their names. With times, the result
// has those of the fastest one, wherever all of them were recording. Release it also after a
// failure.
bool resample_join(Recording *joined, Recording *parts, int count, const ReadOptions *options,
                   Error *error);
