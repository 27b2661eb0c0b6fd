// Finds the end of a preamble that is too long for a sample to see past.
#pragma once

#include "search/data/io/lines.h"

// Gives the number of lines to skip so that the sample starts shortly above the data, and 0 if the
// data starts early enough.
bool preamble_measure(Stream *stream, int *skipped_lines, Error *error);
