// Guesses a column's use from its name, ignoring case.
#pragma once

#include <stdbool.h>

typedef enum {
    NAME_PLAIN,
    NAME_LABEL,
    NAME_LIKELY_LABEL, // unless another is a NAME_LABEL
    NAME_TIME,
    NAME_DATE, // the time, unless another is a NAME_TIME
    NAME_KEY   // it tells cases, subjects or recordings apart, and measures nothing
} NameKind;

NameKind name_kind(const char *name);

// These are true for names such as "subject", "packet" and "comment".
bool name_is_subject(const char *name);
bool name_is_counter(const char *name);
bool name_is_remark(const char *name);

// These are true for names such as "ts" or "GPS_Time", and such as "hour".
bool name_resembles_time(const char *name);
bool name_is_calendar(const char *name);

// True for a name such as "ax" or "ch2", whose column is a channel whatever its values do.
bool name_is_channel(const char *name);

// Returns the seconds in the unit that a name such as "time (ms)" gives, or 0.
double name_time_unit(const char *name);

// True for a unit, such as "mV", "m/s^2", "%" or "[counts]".
bool name_is_unit(const char *name);
