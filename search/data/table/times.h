// The times in a log.
#pragma once

#include "base/error.h"

// Remembers the last date, which most rows repeat. A zeroed one is ready.
typedef struct {
    bool has_first_rules; // it refuses the forms that the first release did not read
    char date[16];
    double midnight;
    double readings[2]; // a date with slashes, read day first and month first; NaN if invalid
} Calendar;

// Reads a number as it is, and a date, a time of day or both as seconds.
bool time_parse(Calendar *calendar, const char *text, char mark, double *time);
