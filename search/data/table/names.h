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

// True for a unit, such as "mV", "m/s^2", "%" or "[counts]".
bool name_is_unit(const char *name);
